"""Times Ilium beside cuDSS on a GPU. Needs NumPy, SciPy and CuPy.

    python3 bench/compare.py [--cudss DIR] [--out results.json] [WORKLOAD]...

A line is printed as each workload ends: the milliseconds to analyze, factor, refactor, solve and
solve for many right-hand sides, and the backward errors of the two solves. Tables follow. The exit
code is 1 if a solver failed or Ilium missed the tolerance.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
from pathlib import Path

from gpu import problems, recorded, tables
from gpu.figures import TOLERANCE, Pair, number, pairs
from gpu.method import Record
from gpu.worker import Worker
from workloads import ALL

BUILD = Path(__file__).resolve().parent.parent / "build"


def option(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(ALL)}; all by default")
    add(
        "--library",
        type=Path,
        default=BUILD / "release/lib/libilium.so",
        help="Ilium's shared library",
    )
    add(
        "--device",
        choices=("gpu", "cpu"),
        default="gpu",
        help="where Ilium runs and the arrays lie",
    )
    add(
        "--set",
        type=option,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of Ilium's",
    )
    add(
        "--cudss", type=Path, metavar="DIR", help="measure the cuDSS 0.7 whose libraries are in DIR"
    )
    add("--cudss-only", action="store_true", help="leave Ilium out")
    add(
        "--recorded",
        type=Path,
        default=recorded.DEFAULT,
        metavar="TSV",
        help="cuDSS's figures, without --cudss",
    )
    add("--size", type=float, default=1.0, help="scales each grid's edge")
    add("--repeat", type=int, default=5, help="runs of a phase, of which the median counts")
    add(
        "--budget",
        type=float,
        default=3.0,
        metavar="S",
        help="seconds after which a phase is not repeated",
    )
    add(
        "--timeout",
        type=float,
        default=60.0,
        metavar="S",
        help="seconds that a solver has for a workload",
    )
    add(
        "--cache",
        type=Path,
        default=BUILD / "workloads",
        metavar="DIR",
        help="keeps the generated matrices",
    )
    add(
        "--trace",
        type=Path,
        metavar="DIR",
        help="trace one more refactorization of each workload into DIR",
    )
    add(
        "--out",
        type=Path,
        metavar="FILE",
        help="the results as JSON; with --cudss, its figures go beside as TSV",
    )
    settings = parser.parse_intermixed_args()
    settings.names = list(dict.fromkeys(settings.names or ALL))
    if unknown := [name for name in settings.names if name not in ALL]:
        parser.error(f"there is no workload {unknown[0]}; there are {', '.join(ALL)}")
    if settings.repeat < 1:
        parser.error("--repeat must be at least 1")
    if not settings.cudss_only and not settings.library.exists():
        parser.error(f"{settings.library} does not exist; run make, or give --library")
    if settings.cudss_only and not settings.cudss:
        parser.error("--cudss-only needs --cudss")
    if settings.cudss and (
        settings.device != "gpu" or not (settings.cudss / "libcudss.so.0").exists()
    ):
        parser.error("--cudss needs the GPU, and a folder that holds libcudss.so.0")
    return settings


def save(results: Record, settings: argparse.Namespace) -> None:
    settings.out.parent.mkdir(parents=True, exist_ok=True)
    settings.out.write_text(json.dumps(results, indent=1) + "\n")
    if settings.cudss:
        records = {name: pair.cudss for name, pair in pairs(results).items()}
        recorded.write(settings.out.with_suffix(".cudss.tsv"), records)


def succeeded(pair: Pair) -> bool:
    accurate = not pair.ilium or all(
        number(pair.ilium, key) <= TOLERANCE for key in ("error", "many_error")
    )
    return accurate and "failure" not in pair.ilium and "failure" not in pair.cudss


def main() -> int:
    settings, start = parse(), time.monotonic()
    known = recorded.read(settings.recorded)
    solvers = ["ilium"] * (not settings.cudss_only) + ["cudss"] * bool(settings.cudss)
    results: Record = {
        "command": sys.argv,
        "cores": len(os.sched_getaffinity(0)),
        "peer": "the same run" if settings.cudss else settings.recorded.name,
        "workloads": {},
    }
    problems.generate_missing(settings.cache, settings.names, settings.size)
    print(f"Workloads ready after {time.monotonic() - start:.0f} s", flush=True)
    worker = Worker(settings)
    for name in settings.names:
        both = results["workloads"][name] = {
            solver: worker.measure(solver, name) for solver in solvers
        }
        if not settings.cudss and name in known and known[name].get("n") == both["ilium"].get("n"):
            both["cudss"] = known[name]
        print(tables.progress_line(name, pairs(results)[name]), flush=True)
        if settings.out:
            save(results, settings)
    worker.stop()
    for table in tables.tables(pairs(results)):
        if settings.cudss or not table.title.startswith("cuDSS"):
            print(table.text())
    print(
        f"Done after {time.monotonic() - start:.0f} s; cuDSS's figures are from {results['peer']}"
    )
    return 0 if all(map(succeeded, pairs(results).values())) else 1


if __name__ == "__main__":
    sys.exit(main())
