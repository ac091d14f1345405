"""Times compressed factors beside exact ones, in Ilium and on request in MUMPS.

    python3 bench/compression.py poisson3d 70 exact 1e-4 1e-4:mixed mumps:1e-4

A run is `exact` or a tolerance. For Ilium `:mixed` may follow it. For MUMPS `mumps:` precedes it,
and `:contributions` may follow to compress those too. MUMPS needs micromamba, NumPy and SciPy.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from lowrank.mumps import run_mumps
from lowrank.runs import Report, common_options, matrix_file, run_command

COLUMNS = {
    "Factors, MB": ("factor_bytes", 1e-6, ",.0f"),
    "Peak, MB": ("peak_bytes", 1e-6, ",.0f"),
    "GFlop": ("performed_flops", 1e-9, ",.0f"),
    "Refactor, s": ("refactor_s", 1, ".2f"),
    "Solve, s": ("solve_s", 1, ".3f"),
    "Both, s": ("both_s", 1, ".2f"),
    "Iterations": ("refinement_steps", 1, ".0f"),
    "Backward error": ("backward_error", 1, ".0e"),
}


def measure(options: argparse.Namespace, matrix: Path, run: str) -> Report:
    words = run.removeprefix("mumps:").split(":")
    tolerance = 0 if words[0] == "exact" else float(words[0])
    if run.startswith("mumps:"):
        return run_mumps(options.work, matrix, tolerance, "contributions" in words, options.repeat)
    flags = ["--repeat", str(options.repeat)] + ["--precision", "mixed"] * ("mixed" in words)
    if tolerance > 0:
        flags += ["--compression", "blr", "--compression-tolerance", words[0]]
    return run_command(options, "solve", matrix, *flags)


def main() -> None:
    parser = common_options(__doc__)
    parser.add_argument("kind", choices=["poisson3d", "helmholtz3d"])
    parser.add_argument("side", type=int)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--repeat", type=int, default=3, help="times are the medians of so many")
    options = parser.parse_args()
    matrix = matrix_file(options, options.kind, options.side)
    print(f"| Run | {' | '.join(COLUMNS)} |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for run in options.runs:
        report = measure(options, matrix, run)
        report["both_s"] = report["refactor_s"] + report["solve_s"]
        cells = [format(report[key] * unit, form) for key, unit, form in COLUMNS.values()]
        print(f"| {run} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
