"""Times Ilium on the CPU beside MKL PARDISO, MUMPS, CHOLMOD, UMFPACK, KLU and SuperLU_DIST.

The peers come from conda-forge, through micromamba, into the work folder. A problem is a
workload's name, NAME:SIZE, a Matrix Market file, or the name of one of the usual twenty files. Each
solver's figures are kept when it ends, so a run that is stopped goes on from there. The tables go
to standard output.
"""

from __future__ import annotations

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from problems import DEFINITE, FILES, SIZES, Problem, name_problem, store_problem
from solvers import ROOT, SOLVERS, Folders, Record, build_program, time_solver

MEASURES = {
    "refactor": "Refactorization",
    "total": "Whole run",
    "solve1": "Solve, 1 vector",
    "solve64": "Solve, 64 vectors",
}
CHECKED = {
    "call1": "Solve, 1 vector, with Ilium's check and refinement",
    "call64": "Solve, 64 vectors, with Ilium's check and refinement",
}

# A peer is stopped when its first solution takes this many times the quickest peer's, plus the
# grace in seconds, which lets one that is slow only to start show its refactorization. Any other
# step that takes this many times the quickest peer's is timed only once.
PATIENCE, GRACE = 2, 0.3


@dataclass(frozen=True)
class Turns:
    names: list[str]
    again: bool
    rounds: int


def solvers_for(problem: Problem, names: list[str]) -> list[str]:
    """KLU has no dense kernels, and takes many times the others' time on a workload's fronts."""
    unfit = {"cholmod": problem.header()[1] != DEFINITE, "klu": problem.name in SIZES}
    return [name for name in names if not unfit.get(name)]


def solved(records: list[Record]) -> list[Record]:
    return [record for record in records if "failure" not in record]


def limits_for(name: str, problem: Problem, records: list[Record]) -> list[float]:
    """The limits that driver.c takes. Ilium has none, and neither has the first peer."""
    peers = [record for record in solved(records) if record["solver"] != "ilium"]
    if name == "ilium" or not peers:
        return [0] * len(MEASURES)
    total, *steps = (
        PATIENCE * min(peer[measure] for peer in peers)
        for measure in ("total", "refactor", "solve1", "solve64")
    )
    # MUMPS gives the memory to compare with, and CHOLMOD may win after a slow analysis.
    must_finish = name in ("mumps", "cholmod") and problem.generated
    return [0 if must_finish else total + GRACE, *steps]


def least_of(tries: list[Record]) -> Record:
    """The least of each figure over the tries that solved the problem, or else the last failure."""
    good = solved(tries)
    return {key: min(record[key] for record in good) for key in good[0]} if good else tries[-1]


def time_problem(problem: Problem, turns: Turns, folders: Folders) -> list[Record]:
    """Runs the solvers that have no figures yet, or all of them `again`, in turn."""
    path = problem.folder / "figures.json"
    records: list[Record] = json.loads(path.read_text()) if path.exists() else []
    records = [
        record for record in records if not (turns.again and record["solver"] in turns.names)
    ]
    done = {record["solver"] for record in records}
    for name in [
        name for name in solvers_for(problem, turns.names) if name not in done
    ] * turns.rounds:
        rivals = [record for record in records if record["solver"] != name]
        tries = [record for record in records if record["solver"] == name]
        tries += time_solver(name, problem, limits_for(name, problem, rivals), folders)
        orderings = dict.fromkeys(record["ordering"] for record in tries)
        records = rivals + [
            least_of([record for record in tries if record["ordering"] == ordering])
            for ordering in orderings
        ]
        path.write_text(json.dumps(records))
    return solved(records)


def compare(records: list[Record], generated: bool) -> tuple[list[str], dict[str, float]]:
    """A row of the table, and the ratios in it."""
    own = next((record for record in records if record["solver"] == "ilium"), None)
    peers = [record for record in records if record is not own]
    if not own or not peers:
        return ["no peer solved it" if own else "Ilium did not solve it"], {}
    cells, ratios = [], {}
    for measure in MEASURES | CHECKED:
        seconds, best = min((peer[measure], peer["solver"]) for peer in peers)
        ratios[measure] = seconds / own[measure]
        if measure in MEASURES:
            cells.append(f"{1e3 * own[measure]:.4g}, **{ratios[measure]:.2f}x** {best}")
    mumps = [peer["memory"] for peer in peers if peer["solver"] == "mumps" and generated]
    if mumps:
        ratios["memory"] = own["memory"] / min(mumps)
    cells.append(f"{own['memory'] / 1e6:.0f}" + (f", {ratios['memory']:.2f}x" if mumps else ""))
    return cells, ratios


def print_summary(all_ratios: dict[Problem, dict[str, float]]) -> None:
    print("\n| Measure | Geometric mean | Workloads | Files | Worst |\n" + "|---" * 5 + "|")
    for measure, title in (MEASURES | CHECKED | {"memory": "Peak memory over MUMPS's"}).items():
        found = {problem: row[measure] for problem, row in all_ratios.items() if measure in row}
        workloads = [ratio for problem, ratio in found.items() if problem.generated]
        files = [ratio for problem, ratio in found.items() if not problem.generated]
        means = [
            f"{geometric_mean(part):.2f}x" if part else ""
            for part in (workloads + files, workloads, files)
        ]
        if found:
            worst = (max if measure == "memory" else min)(found, key=found.__getitem__)
            print(f"| {title} | {' | '.join(means)} | {found[worst]:.2f}x ({worst.name}) |")


def print_tables(problems: list[Problem], turns: Turns, folders: Folders) -> None:
    titles = " | ".join(f"{title}, ms" for title in MEASURES.values())
    print(f"| Problem | n | {titles} | Peak MB |\n" + "|---" * 7 + "|")
    all_ratios = {}
    kernels: dict[str, str] = {}
    for problem in problems:
        records = time_problem(problem, turns, folders)
        cells, all_ratios[problem] = compare(records, problem.generated)
        kernels |= {record["solver"]: record["kernel"] for record in records}
        print(f"| {problem.name} | {problem.header()[0]:,} | {' | '.join(cells)} |", flush=True)
    print_summary(all_ratios)
    print("\n| Solver | Dense kernels |\n|---|---|")
    for name, kernel in kernels.items():
        print(f"| {name} | {kernel} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=[*SIZES, *FILES])
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", help="Ilium's build")
    parser.add_argument("--work", type=Path, default=ROOT / "build/cpu-bench", help="for all files")
    parser.add_argument("--matrices", type=Path, default=ROOT.parent / "shared/matrices")
    parser.add_argument("--solvers", nargs="+", choices=SOLVERS, default=list(SOLVERS))
    parser.add_argument("--again", action="store_true", help="replace these solvers' figures")
    parser.add_argument("--rounds", type=int, default=1, help="keep the least of so many runs")
    parser.add_argument("--prepare", action="store_true", help="install and generate; time nothing")
    options = parser.parse_args()
    work = options.work.resolve()
    folders = Folders(options.build.resolve() / "lib", work, work / "peers")
    problems = [name_problem(text, work, options.matrices) for text in options.problems]
    for problem in problems:
        store_problem(problem)
        for name in solvers_for(problem, options.solvers) if options.prepare else []:
            build_program(name, problem, folders)
    if not options.prepare:
        print_tables(problems, Turns(options.solvers, options.again, options.rounds), folders)


if __name__ == "__main__":
    main()
