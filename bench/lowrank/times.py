"""Times compressed factors beside exact ones, in Ilium and on request in MUMPS.

A run is `exact` or a tolerance. For Ilium `:mixed` may follow it. For MUMPS `mumps:` precedes it,
and `:contributions` may follow to compress those too. MUMPS comes from conda-forge, as in ../cpu.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp
from runs import ROOT, Report, common_options, matrix_file, solve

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


def run_ilium(options: argparse.Namespace, matrix: Path, words: list[str]) -> Report:
    flags = ["--repeat", str(options.repeat)] + ["--precision", "mixed"] * ("mixed" in words)
    if words[0] != "exact":
        flags += ["--compression", "blr", "--compression-tolerance", words[0]]
    return solve(options, matrix, flags)


def build_mumps(work: Path, is_complex: bool) -> Path:
    sys.path.insert(0, str(ROOT / "bench/cpu"))
    from solvers import install_peers

    peers, program = work.resolve() / "peers", work / "mumps_lowrank"
    install_peers(peers)
    command = ["cc", "-O1", "-fopenmp", "-o", str(program), f"{ROOT}/bench/lowrank/mumps.c"]
    command += ["-DCOMPLEX_VALUES"] * is_complex + [f"-I{peers}/include", f"-L{peers}/lib"]
    command += [f"-Wl,-rpath,{peers}/lib", "-ldmumps_seq", "-lzmumps_seq"]
    subprocess.run([*command, "-Wl,--allow-shlib-undefined"], check=True)
    return program


def run_mumps(options: argparse.Namespace, path: Path, words: list[str]) -> Report:
    """It has the command's right-hand side, and its backward error is measured here."""
    matrix = sp.csr_matrix(scipy.io.mmread(path))
    triangle, b = sp.tril(matrix), matrix @ np.ones(matrix.shape[0])
    program, exchange = build_mumps(options.work, np.iscomplexobj(b)), options.work / "exchange"
    with exchange.open("wb") as file:
        for array in (np.int32(triangle.row + 1), np.int32(triangle.col + 1), triangle.data, b):
            file.write(array.tobytes())
    tolerance = "0" if words[0] == "exact" else words[0]
    command = [str(program), str(exchange), str(len(b)), tolerance, str(len(words) - 1)]
    output = subprocess.check_output(command, env=os.environ | {"OMP_PROC_BIND": "true"})
    report: Report = json.loads(next(line for line in output.splitlines() if line[:1] == b"{"))
    x = np.fromfile(exchange, b.dtype)
    scale = abs(matrix).sum(axis=1).max() * abs(x).max() + abs(b).max()
    return report | {"backward_error": abs(b - matrix @ x).max() / scale}


def main() -> None:
    parser = common_options(__doc__)
    parser.add_argument("kind", choices=["poisson3d", "helmholtz3d"])
    parser.add_argument("side", type=int)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--repeat", type=int, default=3, help="Ilium's times are the medians")
    options = parser.parse_args()
    matrix = matrix_file(options, options.kind, options.side)
    print(f"| Run | {' | '.join(COLUMNS)} |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for run in options.runs:
        words = run.split(":")
        if words[0] == "mumps":
            report = run_mumps(options, matrix, words[1:])
        else:
            report = run_ilium(options, matrix, words)
        report["both_s"] = report["refactor_s"] + report["solve_s"]
        cells = [format(report[key] * unit, form) for key, unit, form in COLUMNS.values()]
        print(f"| {run} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
