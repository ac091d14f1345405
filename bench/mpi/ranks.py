"""Times `ilium-mpi` on workloads, beside the forecast of `ilium analyze --ranks`.

    python3 bench/mpi/ranks.py flow:0.6 --ranks 1 2 4 -- --device cpu --threads 1

A problem is WORKLOAD:SCALE or a file. What follows `--` goes to both commands.
"""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import workloads

COLUMNS = {
    "refactor_s": 1.0,
    "simulated_refactor_s": 1.0,
    "solve_s": 1.0,
    "backward_error": 1.0,
    "sent_bytes": 1e-9,
    "simulated_sent_bytes": 1e-9,
    "factor_bytes": 1e-9,
    "peak_host_bytes": 1e-9,
    "peak_device_bytes": 1e-9,
    "simulated_largest_rank_bytes": 1e-9,
    "launches": 1.0,
}


def report_of(command: list[str]) -> dict[str, Any]:
    run = subprocess.run([*command, "--json"], capture_output=True, text=True, check=False)
    if run.returncode != 0:
        sys.exit(f"{shlex.join(command)}: {run.stderr.strip()}")
    report: dict[str, Any] = json.loads(run.stdout)
    return report


def file_of(problem: str, folder: str) -> str:
    name, _, scale = problem.partition(":")
    if name not in workloads.ALL:
        return problem
    path = str(Path(folder, "matrix.mtx"))
    workloads.main([name, path, scale or "1"])
    return path


def main(arguments: list[str]) -> None:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    flags = arguments[end + 1 :]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="+")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--repeat", default="3")
    parser.add_argument("--bin", type=Path, default=Path("build/release/bin"))
    parser.add_argument("--launcher", default="mpiexec", help="with its own flags")
    parser.add_argument("--only", choices=["run", "forecast"])
    options = parser.parse_args(arguments[:end])
    print("problem", "ranks", *(name.replace("bytes", "gb") for name in COLUMNS), sep="\t")
    for problem in options.problems:
        with tempfile.TemporaryDirectory() as folder:
            path = file_of(problem, folder)
            for ranks in map(str, options.ranks):
                report = {}
                if options.only != "run":
                    analyze = [str(options.bin / "ilium"), "analyze", path, "--ranks", ranks]
                    forecast = report_of(analyze + flags)
                    report = {key: forecast[key] for key in forecast if key.startswith("simulated")}
                if options.only != "forecast":
                    launch = [*shlex.split(options.launcher), "-n", ranks]
                    solve = [str(options.bin / "ilium-mpi"), "solve", path]
                    report |= report_of([*launch, *solve, "--repeat", options.repeat, *flags])
                cells = [
                    f"{report[key] * unit:.4g}" if key in report else "-"
                    for key, unit in COLUMNS.items()
                ]
                print(problem, ranks, *cells, sep="\t", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
