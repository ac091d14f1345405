"""Sets Ilium's refactorization rate on the CPU beside the machine's dgemm rate, which is NumPy's.

The rate counts the operations that the ordering needs, without padding. `Busy` is the part of the
threads' time that the replay spends in units of work, and the last columns divide that up.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.io import mmwrite

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from workloads import ALL

PHASES = ("update", "panel", "small_front")


def dgemm_rate(order: int) -> float:
    a = np.random.default_rng(0).random((order, order))
    b, product, seconds = a.copy(), a.copy(), []
    for _ in range(2):
        start = time.perf_counter()
        np.matmul(a, b, out=product)
        seconds.append(time.perf_counter() - start)
    return 2e-9 * order**3 / min(seconds)


def best_dgemm_rate(order: int) -> float:
    """Where two processors share a core, half as many threads may be faster. The BLAS reads their
    number when it is loaded, so each count gets a process of its own."""
    processors, rates = len(os.sched_getaffinity(0)), []
    for threads in sorted({processors, (processors + 1) // 2}):
        os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(threads)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            rates.append(pool.apply(dgemm_rate, (order,)))
        print(f"dgemm of order {order} on {threads} threads: {rates[-1]:.0f} GFlop/s", flush=True)
    return max(rates)


def shares(trace: Path) -> list[float]:
    """The busy part of the threads' time, and then each phase's part of that."""
    record = json.loads(trace.read_text())
    batches = [event for event in record["traceEvents"] if event["ph"] == "X"]
    span = 1e3 * max(batch["ts"] + batch["dur"] for batch in batches)
    spent = [sum(batch["args"][f"{phase}_ns"] for batch in batches) for phase in PHASES]
    busy = sum(spent) / span / record["otherData"]["slots"]
    return [busy, *(part / sum(spent) for part in spent)]


def print_rows(problem: str, options: argparse.Namespace, peak: float, folder: Path) -> None:
    name, _, size = problem.partition(":")
    matrix, trace = folder / "matrix.mtx", folder / "trace.json"
    symmetry = "general" if ALL[name].method == "lu" else "symmetric"
    mmwrite(matrix, ALL[name].build(float(size or 1)), symmetry=symmetry)
    for threads in options.threads:
        command = [options.build / "bin/ilium", "solve", matrix, "--json", "--device", "cpu"]
        command += ["--threads", threads, "--repeat", str(options.repeat), "--trace", trace]
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        rate = 1e-9 * report["flops"] / report["refactor_s"]
        cells = [problem, f"{report['n']:,}", str(report["threads"]), f"{report['refactor_s']:.3f}"]
        cells += [f"{rate:.0f}", *(f"{part:.0%}" for part in (rate / peak, *shares(trace)))]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=["flow:0.8", "solid:0.6"], help="NAME:SIZE")
    parser.add_argument("--build", type=Path, default=Path("build/release"), help="of Ilium")
    parser.add_argument("--threads", nargs="+", default=["auto"])
    parser.add_argument("--repeat", type=int, default=3, help="refactorizations")
    parser.add_argument("--order", type=int, default=5000, help="of the dense product")
    options = parser.parse_args()
    peak = best_dgemm_rate(options.order)
    print("\n| Problem | n | Threads | Seconds | GFlop/s | Of dgemm | Busy ", end="")
    print("| Updates | Panels | Subtrees |\n" + "|---" * 10 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for problem in options.problems:
            print_rows(problem, options, peak, Path(folder))


if __name__ == "__main__":
    main()
