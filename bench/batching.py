"""Repeats the Trojan Horse paper's experiment: batches against one launch a task, on many matrices.

    cmake --build build/release --target superlu_real superlu_complex
    python3 bench/batching.py results.jsonl --files ../shared/matrices --families '*'
    python3 bench/batching.py results.jsonl --plot batching.svg

Each matrix is refactored with the schedules batch and single in three hosts: the layouts fronts and
blocks, and SuperLU_DIST. Ilium on the CPU and SuperLU_DIST's own phase are timed beside them. The
results file gains a line for each matrix that it lacks, so a sweep can be resumed. The tables cover
all of it. It needs NumPy, SciPy and MPI, CuPy on a GPU, and Matplotlib for the plot.
"""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import scipy.sparse as sp

import schedules
from families import FAMILIES
from gpu import problems
from gpu.memory import Gpu, Host
from gpu.method import Clock, Record, SolverError
from gpu.problems import Problem
from superlu.runs import Launch, shaped, time_phase

HOSTS = {"fronts": "Fronts", "blocks": "Blocks", "superlu": "In SuperLU_DIST"}
ON_CPU = {"cpu": "Ilium on the CPU", "own": "SuperLU_DIST's own"}
SCHEDULES = ("batch", "single")
PUBLISHED = {"SuperLU_DIST": 5.47, "PanguLU": 2.84}


def family(name: str) -> Problem:
    return problems.with_sides(
        name, "auto", sp.csr_matrix(FAMILIES[name].build(FAMILIES[name].unknowns)) * 1.0
    )


def chosen(options: argparse.Namespace) -> Iterator[tuple[str, Callable[[], Problem]]]:
    for given in options.files:
        for path in sorted(given.glob("*.mtx*")) if given.is_dir() else [given]:
            name = path.name.split(".")[0]
            yield name, partial(problems.read, name, "auto", path)
    for name in FAMILIES:
        if any(fnmatch(name, pattern) for pattern in options.families):
            yield name, partial(family, name)


def in_ilium(
    problem: Problem, memory: Host, layout: str, names: tuple[str, ...], options: argparse.Namespace
) -> list[Record]:
    settings = argparse.Namespace(
        library=options.build / "lib/libilium.so",
        variants=",".join(f"schedule={name}" for name in names),
        set=["singular=solve", f"layout={layout}"],
        jobs=1,
    )
    try:
        figures = schedules.measure(problem, Clock(memory, options.repeat, 1.0), settings)
    except SolverError as failure:
        return [{"failure": str(failure)}] * len(names)
    return [dict(zip(("seconds", "launches", "operations"), own, strict=True)) for own in figures]


def measure(problem: Problem, options: argparse.Namespace) -> Record:
    def in_superlu(shape: str, settings: list[str]) -> list[Record]:
        launch = Launch(options.build, *shaped(shape), with_ilium=any(settings))
        return time_phase(launch, problem.matrix, settings, options.repeat, options.timeout)

    memory = Gpu() if options.device == "gpu" else Host()
    found: Record = {"name": problem.name, "n": problem.matrix.shape[0], "device": memory.name()}
    for layout in ("fronts", "blocks"):
        found[layout] = in_ilium(problem, memory, layout, SCHEDULES, options)
    found["cpu"] = in_ilium(problem, Host(), "auto", ("batch",), options)
    if (options.build / "bin/superlu_real").exists():
        settings = [f"device={options.device},schedule={name}" for name in SCHEDULES]
        found["superlu"] = in_superlu(options.ilium, settings)
        found["own"] = in_superlu(options.own, [""])
    return found


def solved(record: Record, host: str) -> bool:
    return host in record and not any("failure" in run for run in record[host])


def ratios(records: list[Record], host: str, key: str) -> dict[str, float]:
    """Of single to batch, by matrix."""
    return {r["name"]: r[host][1][key] / r[host][0][key] for r in records if solved(r, host)}


def print_row(cells: list[str], is_head: bool = False) -> None:
    print(f"| {' | '.join(cells)} |" + (f"\n{'|---' * len(cells)}|" if is_head else ""))


def print_summary(records: list[Record]) -> None:
    titles = ["Host", "Matrices", "Speed of batch over single", "At worst", "Its launches"]
    print_row([*titles, *(f"Speed over {title}" for title in ON_CPU.values())], True)
    for host, title in HOSTS.items():
        if not (gains := ratios(records, host, "seconds")):
            continue
        worst = min(gains, key=gains.__getitem__)
        cells = [title, f"{len(gains)} of {len(records)}", f"{geometric_mean(gains.values()):.2f}x"]
        cells += [f"{gains[worst]:.2f}x, {worst}"]
        cells += [f"{100 / geometric_mean(ratios(records, host, 'launches').values()):.2f}%"]
        for other in ON_CPU:
            both = [r for r in records if solved(r, host) and solved(r, other)]
            speeds = [r[other][0]["seconds"] / r[host][0]["seconds"] for r in both]
            cells.append(f"{geometric_mean(speeds):.2f}x" if speeds else "")
        print_row(cells)
    for title, gain in PUBLISHED.items():
        print_row([f"Published, in {title}", "200", f"{gain}x", "", "1.1-1.5%", "", ""])


def print_details(records: list[Record]) -> None:
    def cell(record: Record, host: str) -> str:
        if not solved(record, host):
            return "failed" if host in record else ""
        runs = record[host]
        times = " / ".join(f"{1000 * run['seconds']:.2f}" for run in runs)
        launches = " / ".join(f"{run['launches']:.0f}" for run in runs if host in HOSTS)
        rates = " / ".join(f"{1e-9 * run['operations'] / run['seconds']:.1f}" for run in runs)
        return "; ".join(filter(None, (times, launches, rates)))

    print("\nCells have milliseconds; launches; GFlop/s. Pairs are batch / single.\n")
    print_row(["Matrix", "n", *HOSTS.values(), *ON_CPU.values()], True)
    for record in records:
        print_row([record["name"], f"{record['n']:,}", *(cell(record, h) for h in HOSTS | ON_CPU)])


def draw(records: list[Record], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ilium", "font.size": 8})
    figure, grid = plt.subplots(1, len(HOSTS), figsize=(9, 3), sharey=True, layout="constrained")
    for axes, (host, title) in zip(grid, HOSTS.items(), strict=True):
        work = [r[host][0]["operations"] for r in records if solved(r, host)]
        axes.scatter(work, list(ratios(records, host, "seconds").values()), s=9)
        for (name, gain), style in zip(PUBLISHED.items(), ("--", ":"), strict=True):
            axes.axhline(gain, color="gray", linestyle=style, label=f"Published, in {name}")
        axes.set(title=title, xscale="log", yscale="log", xlabel="Operations")
    grid[0].set_ylabel("Speed of batch over single")
    grid[0].legend()
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    cores, add = len(os.sched_getaffinity(0)), parser.add_argument
    add("results", type=Path)
    add("--files", nargs="+", type=Path, default=[], help="Matrix Market files, or their folders")
    add("--families", nargs="+", default=[], metavar="PATTERN", help="of families.py")
    add("--plot", type=Path, metavar="FILE")
    add("--device", choices=("gpu", "cpu"), default="gpu")
    add("--own", default=f"{cores}x1", help="RANKSxTHREADS for SuperLU_DIST's own phase")
    add("--ilium", default=f"1x{cores}", help="and for Ilium's inside it")
    add("--build", type=Path, default=schedules.ROOT / "build/release")
    add("--repeat", type=int, default=3, help="refactorizations of which the median counts")
    add("--timeout", type=float, default=120, metavar="S", help="for each start of SuperLU_DIST")
    options = parser.parse_args()
    options.build = options.build.resolve()
    options.results.touch()
    records = [json.loads(line) for line in options.results.read_text().splitlines()]
    for name, load in chosen(options):
        if all(record["name"] != name for record in records):
            records.append(measure(load(), options))
            with options.results.open("a") as file:
                print(json.dumps(records[-1]), file=file)
    print_summary(records)
    print_details(records)
    if options.plot:
        draw(records, options.plot)


if __name__ == "__main__":
    main()
