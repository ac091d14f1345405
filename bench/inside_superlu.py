"""Times SuperLU_DIST's numeric phase against Ilium's inside it. Needs NumPy, SciPy and MPI.

    cmake --build build/release --target superlu_real superlu_complex
    python3 bench/inside_superlu.py cube48 flow A.mtx.gz --own 16x1,4x4 --ilium 1x16,16x1

A matrix is cubeN for convection on N³ points, a workload's name, or a Matrix Market file. A shape
is RANKSxTHREADS. Times are SuperLU's for the phase, in milliseconds, so they hold all of Ilium's
planning and copies. Ratios are to the fastest of SuperLU's shapes.
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

import scipy.sparse as sp

from applications import transport
from schedules import ROOT, load
from superlu.runs import Launch, Record, shaped, time_phase

PARTS = ("read", "plan", "factor", "store")


def matrix_of(name: str, options: argparse.Namespace) -> sp.csr_matrix:
    if name.startswith("cube") and name[4:].isdigit():
        return sp.csr_matrix(transport([int(name[4:])] * 3, 0.5))
    return load(name, options.size, ROOT / "build/workloads").matrix


def measure(a: sp.csr_matrix, options: argparse.Namespace) -> dict[str, Record]:
    def run(shape: str, with_ilium: bool, settings: list[str]) -> list[Record]:
        launch = Launch(options.build, *shaped(shape), with_ilium)
        return time_phase(launch, a, settings, options.repeat, options.timeout)

    found = {f"own {shape}": run(shape, False, [""])[0] for shape in options.own.split(",")}
    for k, shape in enumerate(options.ilium.split(",")):
        schedules = ["batch"] if k else ["batch", "single"]
        records = run(shape, True, [f"device={options.device},schedule={s}" for s in schedules])
        found |= {f"{s} {shape}": record for s, record in zip(schedules, records, strict=True)}
    return found


def cells(record: Record, own: list[Record]) -> list[str]:
    if "failure" in record:
        return [record["failure"]]
    times = [
        f"{1000 * record[key]:.0f}"
        + (f" ({min(other[key] for other in own) / record[key]:.1f}x)" if own else "")
        for key in ("first", "seconds")
    ]
    if "device" not in record:
        return [*times, "", "", ""]
    parts = ", ".join(f"{1000 * record[part]:.0f}" for part in PARTS)
    return [*times, parts, f"{1000 * record['first_plan']:.0f}", f"{record['launches']:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    cores, add = len(os.sched_getaffinity(0)), parser.add_argument
    add("names", nargs="+", metavar="MATRIX")
    add("--own", default=f"{cores}x1,1x{cores}", help="shapes for SuperLU's own phase")
    add("--ilium", default=f"1x{cores}", help="shapes for Ilium's. The first has `single` too")
    add("--device", choices=("gpu", "cpu"), default="gpu")
    add("--build", type=Path, default=ROOT / "build/release")
    add("--size", type=float, default=1.0, help="scales each workload's edges")
    add("--repeat", type=int, default=3, help="refactorizations of which the median counts")
    add("--timeout", type=float, default=600, metavar="S", help="for each start of the program")
    options = parser.parse_intermixed_args()
    options.build = options.build.resolve()
    titles = ["Matrix", "Phase", "First", "Again", ", ".join(PARTS), "First plan", "Launches"]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for name in options.names:
        found = measure(matrix_of(name, options), options)
        own = [r for title, r in found.items() if title.startswith("own") and "failure" not in r]
        for title, record in found.items():
            row = [Path(name).name.split(".")[0], title, *cells(record, own)]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
