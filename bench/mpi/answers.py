"""Solves the benchmark's problems on ranks, and judges the answers outside the solver.

    python3 bench/mpi/answers.py --scale 0.25 --ranks 3 4 -- --device cpu --threads 1

SciPy gives the backward error. The inertia must be that of one process, which up to DENSE_ORDER
must be that of LAPACK's LDLᵀ. What follows `--` goes to the command. A miss makes the exit code 1.
"""

from __future__ import annotations

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.linalg
import scipy.sparse as sp

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from applications import GENERATED
from mpi.ranks import report_of

TOLERANCE = 1e-14
DENSE_ORDER = 6000


def dense_inertia(a: sp.csr_matrix) -> list[int]:
    """A 2x2 pivot of Bunch and Kaufman's has an eigenvalue of each sign."""
    blocks = scipy.linalg.ldl(a.toarray(), overwrite_a=True)[1]
    couplings = np.diag(blocks, -1) != 0
    singles = np.diag(blocks)[~(np.r_[couplings, False] | np.r_[False, couplings])]
    pairs = int(couplings.sum())
    return [pairs + int(sum(singles > 0)), pairs + int(sum(singles < 0)), int(sum(singles == 0))]


def backward_error(a: sp.csr_matrix, x: np.ndarray, b: np.ndarray) -> float:
    size = abs(a).sum(axis=1).max() * abs(x).max() + abs(b).max()
    return float(abs(b - a @ x).max() / size)


def judge(name: str, options: argparse.Namespace, flags: list[str], folder: Path) -> bool:
    a = sp.csr_matrix(GENERATED[name].build(options.scale))
    b = (a @ np.random.default_rng(0).standard_normal(a.shape[0])).astype(a.dtype)
    sp.save_npz(folder / "a.npz", a, compressed=False)
    np.save(folder / "b.npy", b)
    files = [str(folder / "a.npz"), "-b", str(folder / "b.npy"), "-o", str(folder / "x.npy")]
    inertia = report_of([str(options.bin / "ilium"), "solve", *files, *flags]).get("inertia")
    right = not inertia or a.shape[0] > DENSE_ORDER or inertia == dense_inertia(a)
    for ranks in options.ranks:
        launch = [*shlex.split(options.launcher), "-n", ranks, str(options.bin / "ilium-mpi")]
        report = report_of([*launch, "solve", *files, *flags])
        error = backward_error(a, np.load(folder / "x.npy").ravel(), b)
        right &= error <= TOLERANCE and report.get("inertia") == inertia
        cells = [name, a.shape[0], ranks, f"{error:.1e}", report["delayed_pivots"]]
        print(*cells, report.get("inertia", "-"), "ok" if right else "WRONG", sep="\t", flush=True)
    return right


def main(arguments: list[str]) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(GENERATED))
    parser.add_argument("--scale", type=float, default=0.25)
    parser.add_argument("--ranks", nargs="+", default=["3", "4"])
    parser.add_argument("--bin", type=Path, default=Path("build/release/bin"))
    parser.add_argument("--launcher", default="mpiexec", help="with its own flags")
    options = parser.parse_args(arguments[:end])
    print("problem", "order", "ranks", "error", "delayed", "inertia", "verdict", sep="\t")
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [
            judge(name, options, arguments[end + 1 :], Path(folder)) for name in options.problems
        ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
