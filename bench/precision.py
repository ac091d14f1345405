"""Times mixed precision beside double. Needs NumPy and SciPy.

    python3 bench/precision.py flow:0.5 solid:0.45 [--device cpu] [--repeat 3]

ILIUM_LIBRARY names the library. Each argument is a workload and its size.
The backward error is computed here, from the solution.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from statistics import median

import numpy as np
import scipy.sparse as sp

from workloads import ALL

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))
import ilium


def measure(a: sp.csr_matrix, precision: str, device: str, repeat: int) -> str:
    b = a @ np.random.default_rng(1).uniform(-1, 1, a.shape[0])
    with ilium.Solver(a, precision=precision, device=device) as solver:
        runs = []
        for _ in range(repeat):
            solver.refactor(a.data)
            x = solver.solve(b)
            runs.append(solver.statistics)
    error = abs(b - a @ x).max() / (abs(a).sum(axis=1).max() * abs(x).max() + abs(b).max())
    refactor, solve = (median(float(run[key]) for run in runs) for key in ("factor_s", "solve_s"))
    last = runs[-1]
    return (
        f"{last['factors']} | {float(last['factor_bytes']) / 1e9:.3f} | {refactor:.3f} | "
        f"{solve:.3f} | {last['refinement_steps']} | {error:.0e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="+", metavar="WORKLOAD[:SIZE]")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--repeat", type=int, default=3)
    arguments = parser.parse_args()
    print("Workload | Order | Factors | GB | Refactor s | Solve s | Steps | Backward error")
    for text in arguments.workloads:
        name, _, size = text.partition(":")
        a = ALL[name].build(float(size or 1))
        for precision in ("auto", "mixed"):
            figures = measure(a, precision, arguments.device, arguments.repeat)
            print(f"{text} | {a.shape[0]:,} | {figures}", flush=True)


if __name__ == "__main__":
    main()
