"""Times every layout on every device, and tells how near the automatic choice comes to the best.

    python3 bench/layouts.py [--devices cpu gpu] [--set NAME=VALUE]... FILE...

A time is that of a refactorization and one solve, from and to host memory, in milliseconds. A
choice counts only if its backward error is at most 1e-14. The exit code is 1 if any missed that.
"""

from __future__ import annotations

import argparse
import ctypes
import math
import sys
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import scipy.io
import scipy.sparse as sp

from gpu import ilium
from gpu.memory import Host
from gpu.method import Addresses, Clock, SolverError
from gpu.problems import Problem

ROOT = Path(__file__).resolve().parent.parent
TOLERANCE, NEAR = 1e-14, 1.25

# The choices take turns, so that a slow moment of the machine does not fall on one of them alone.
# Each keeps its best round's median. One that is this many times slower than another has one round.
CLOCK, ROUNDS, HOPELESS = Clock(Host(), repeat=15, budget=0.005), 4, 3


def read(path: Path) -> Problem:
    a = sp.csr_matrix(scipy.io.mmread(path)) * 1.0
    a.sort_indices()
    b = a @ np.random.default_rng(0).uniform(-1, 1, a.shape[0])
    return Problem(path.name.split(".")[0], "", a, abs(a).sum(axis=1).max(), b[np.newaxis])


class Trial:
    """A solver with its own copy of the vectors. After a failure its time is infinite."""

    def __init__(self, library: ctypes.CDLL, problem: Problem, options: dict[str, str]) -> None:
        a, b = problem.matrix, problem.side(0)
        self.x, self.seconds, self.failure = 0 * b, math.inf, ""
        self.arrays = (a.indptr.astype(np.int32), a.indices.astype(np.int32), a.data, b, self.x)
        at = Addresses(*map(CLOCK.memory.address, self.arrays))
        self.solver = ilium.Ilium(library, False, options, None, problem, at)
        self.solver.bind(1, at.b, at.x)
        try:
            self.solver.analyze()
            self.step()
        except SolverError as failure:
            self.failure = str(failure)
        if not self.failure and not (error := problem.backward_error(0, self.x)) <= TOLERANCE:
            self.failure = f"backward error {error:.0e}"

    def step(self) -> None:
        self.solver.factor()
        self.solver.solve()

    def time_round(self) -> None:
        self.seconds = min(self.seconds, median(CLOCK.several(self.step)))

    def taken(self) -> str:
        statistics = self.solver.statistics()
        return f"{statistics.get('layout')}, {statistics.get('device')}"


def race(trials: list[Trial]) -> float:
    """Gives the best time."""
    best = math.inf
    for _ in range(ROUNDS):
        for trial in trials:
            if not trial.failure and trial.seconds <= HOPELESS * best:
                trial.time_round()
        best = min(trial.seconds for trial in trials)
    return best


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="Matrix Market files")
    add("--library", type=Path, default=ROOT / "build/release/lib/libilium.so")
    add("--devices", nargs="+", choices=("cpu", "gpu"), default=["cpu", "gpu"])
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="an option for all")
    return parser.parse_args()


def main() -> int:
    settings = parse()
    library, shared = ilium.load(settings.library), dict(s.split("=", 1) for s in settings.set)
    choices = [(layout, device) for device in settings.devices for layout in ("fronts", "blocks")]
    automatic = ("auto", "auto" if len(settings.devices) > 1 else settings.devices[0])
    titles = " | ".join(", ".join(choice) for choice in choices)
    print(
        f"| Matrix | {titles} | auto | Takes | Over the best |\n"
        + "|---" * (len(choices) + 4)
        + "|"
    )
    ratios, failures = {}, 0
    for problem in map(read, settings.files):
        trials = [
            Trial(library, problem, shared | {"layout": layout, "device": device})
            for layout, device in (*choices, automatic)
        ]
        best, own = race(trials), trials[-1]
        ratios[problem.name] = own.seconds / best
        failures += sum(bool(trial.failure) for trial in trials)
        cells = " | ".join(trial.failure or f"{1e3 * trial.seconds:.3g}" for trial in trials)
        print(
            f"| {problem.name} | {cells} | {own.taken()} | {own.seconds / best:.2f}x |", flush=True
        )
        for trial in trials:
            trial.solver.close()
    worst, near = max(ratios, key=ratios.__getitem__), sum(r <= NEAR for r in ratios.values())
    print(
        f"\nauto is within {NEAR}x of the best on {near} of {len(ratios)}. The geometric mean is "
        f"{geometric_mean(ratios.values()):.2f}x, and the worst {ratios[worst]:.2f}x ({worst}). "
        f"{failures} runs failed."
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
