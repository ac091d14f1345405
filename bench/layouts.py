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
from dataclasses import dataclass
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
CLOCK = Clock(Host(), repeat=25, budget=0.02)


@dataclass(frozen=True)
class Outcome:
    seconds: float  # infinite for a failure
    text: str  # the layout and the device, or the failure


def read(path: Path) -> Problem:
    a = sp.csr_matrix(scipy.io.mmread(path)) * 1.0
    a.sort_indices()
    b = a @ np.random.default_rng(0).uniform(-1, 1, a.shape[0])
    return Problem(path.name.split(".")[0], "", a, abs(a).sum(axis=1).max(), b[np.newaxis])


def measure(library: ctypes.CDLL, problem: Problem, options: dict[str, str]) -> Outcome:
    a, x = problem.matrix, np.zeros_like(problem.side(0))
    arrays = (a.indptr.astype(np.int32), a.indices.astype(np.int32), a.data, problem.side(0), x)
    at = Addresses(*map(CLOCK.memory.address, arrays))
    solver = ilium.Ilium(library, False, options, None, problem, at)

    def step() -> None:
        solver.factor()
        solver.solve()

    try:
        solver.analyze()
        solver.bind(1, at.b, at.x)
        step()
        seconds = min(median(CLOCK.several(step)) for _ in range(2))
        taken = solver.statistics()
    except SolverError as failure:
        return Outcome(math.inf, str(failure))
    finally:
        solver.close()
    if not (error := problem.backward_error(0, x)) <= TOLERANCE:
        return Outcome(math.inf, f"backward error {error:.0e}")
    return Outcome(seconds, f"{taken['layout']}, {taken['device']}")


def cell(outcome: Outcome) -> str:
    return f"{1e3 * outcome.seconds:.3g}" if math.isfinite(outcome.seconds) else outcome.text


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
        outcomes = [
            measure(library, problem, shared | {"layout": layout, "device": device})
            for layout, device in (*choices, automatic)
        ]
        own = outcomes[-1]
        failures += sum(math.isinf(outcome.seconds) for outcome in outcomes)
        ratio = ratios[problem.name] = own.seconds / min(outcome.seconds for outcome in outcomes)
        cells = " | ".join(map(cell, outcomes))
        print(f"| {problem.name} | {cells} | {own.text} | {ratio:.2f}x |", flush=True)
    worst, near = max(ratios, key=ratios.__getitem__), sum(r <= NEAR for r in ratios.values())
    print(
        f"\nauto is within {NEAR}x of the best on {near} of {len(ratios)}. The geometric mean is "
        f"{geometric_mean(ratios.values()):.2f}x, and the worst {ratios[worst]:.2f}x ({worst}). "
        f"{failures} runs failed."
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
