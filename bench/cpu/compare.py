"""Times Ilium on the CPU beside MKL PARDISO, MUMPS, CHOLMOD, UMFPACK, KLU and SuperLU_DIST.

The peers come from conda-forge, through micromamba, into the work folder. A problem is a
workload's name, NAME:SIZE, or a Matrix Market file. The tables go to standard output.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
sys.path.insert(0, str(HERE.parent))
from workloads import ALL  # noqa: E402

PACKAGES = ["mkl-devel", "mumps-seq", "suitesparse", "superlu_dist"]

# At these sizes the fastest peer refactors in a little over a second on two cores.
SIZES = {
    "slab": 0.72, "device": 0.72, "lattice5d": 0.7, "flow": 0.45, "orbital": 0.45, "solid-lu": 0.38,
    "solid": 0.43, "kkt": 0.4, "wave": 0.45, "plane": 0.6, "sheet": 2.6, "rf": 0.2,
}  # fmt: skip

GENERAL, DEFINITE, INDEFINITE = range(3)
KINDS = {"lu": GENERAL, "cholesky": DEFINITE, "ldlt": INDEFINITE}
MEASURES = {
    "refactor": "Refactorization",
    "total": "Analysis, first factorization and solve",
    "solve1": "Substitution, 1 vector",
    "solve64": "Substitution, 64 vectors",
}

# Ilium must reach its tolerance. The peers run without refinement, so far less is asked of them.
ILIUM_ERROR, PEER_ERROR = 1e-14, 1e-8

# A peer is stopped when its first solution takes this many times the quickest peer's, or a second.
PATIENCE = 2.5


@dataclass(frozen=True)
class Solver:
    flags: tuple[str, ...]
    form: str = "triangle"  # or the whole matrix, by "rows" or by "columns"
    orderings: tuple[str, ...] = ("dissection", "degree")


OPENBLAS = (str(HERE / "openblas.c"), "-lopenblas")
SOLVERS = {
    "ilium": Solver(("-lilium",), orderings=("dissection",)),
    "pardiso": Solver(("-lmkl_intel_lp64", "-lmkl_intel_thread", "-lmkl_core", "-liomp5", "-lm")),
    "mumps": Solver(("-ldmumps_seq", "-lzmumps_seq", *OPENBLAS)),
    "cholmod": Solver(("-lcholmod", *OPENBLAS)),
    "umfpack": Solver(("-lumfpack", *OPENBLAS), "columns"),
    "superlu_dist": Solver(("-lsuperlu_dist", "-lmpi", *OPENBLAS), "rows"),
    "klu": Solver(("-lklu",), "columns", ("degree",)),
}


@dataclass(frozen=True)
class Problem:
    name: str
    matrix: sp.csr_matrix
    kind: int
    generated: bool  # then it is large, and minimum degree is not worth trying


def install_peers(prefix: Path) -> None:
    if (prefix / "conda-meta").exists():
        return
    if not shutil.which("micromamba"):
        sys.exit("the peers are installed by micromamba, which is not on the PATH")
    command = ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *PACKAGES]
    subprocess.run(command, check=True, stdout=sys.stderr)


def build_program(name: str, is_complex: bool, options: argparse.Namespace) -> Path:
    program = options.work / (name + "_complex" * is_complex)
    if name == "ilium":
        includes, libraries = [ROOT / "include"], options.build / "lib"
    else:
        includes = [options.peers / "include", options.peers / "include/superlu-dist"]
        libraries = options.peers / "lib"
    command = ["cc", "-O2", "-o", program, HERE / "driver.c", HERE / f"{name}.c"]
    command += ["-DCOMPLEX_VALUES"] * is_complex + [f"-I{folder}" for folder in includes]
    command += [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-Wl,--no-as-needed"]
    subprocess.run([*command, *SOLVERS[name].flags, "-Wl,--allow-shlib-undefined"], check=True)
    return program


def classify(matrix: sp.csr_matrix) -> int:
    """A symmetric matrix is definite if elimination down its diagonal meets only positive pivots."""
    if (matrix != matrix.T).nnz:
        return GENERAL
    if np.iscomplexobj(matrix) or (matrix.diagonal() <= 0).any():
        return INDEFINITE
    factors = scipy.sparse.linalg.splu(
        matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
    )
    return DEFINITE if (factors.U.diagonal() > 0).all() else INDEFINITE


def load_problem(text: str) -> Problem:
    name, _, size = text.partition(":")
    if name in ALL:
        matrix = ALL[name].build(float(size or SIZES.get(name, 0.5)))
        return Problem(name, sp.csr_matrix(matrix), KINDS[ALL[name].method], True)
    matrix = sp.csr_matrix(scipy.io.mmread(text)) * 1.0
    return Problem(Path(text).name.split(".")[0], matrix, classify(matrix), False)


def write_problem(path: Path, problem: Problem, form: str, b: np.ndarray) -> None:
    kind = problem.kind if form == "triangle" else GENERAL
    part = sp.coo_matrix(problem.matrix.T if form == "columns" else problem.matrix)
    if kind != GENERAL:
        part, every = sp.triu(part), np.arange(part.shape[0])
        places = np.append(part.row, every), np.append(part.col, every)
        part = sp.coo_matrix((np.append(part.data, 0 * every), places), part.shape)
    rows = part.tocsr()
    rows.sort_indices()
    with path.open("wb") as file:
        for integers in ([len(b), rows.nnz, kind], rows.indptr, rows.indices):
            np.asarray(integers, np.int32).tofile(file)
        rows.data.tofile(file)
        b.tofile(file)


def backward_error(matrix: sp.csr_matrix, b: np.ndarray, x: np.ndarray) -> float:
    scale = abs(matrix).sum(axis=1).max() * abs(x).max() + abs(b).max()
    return float(abs(b - matrix @ x).max() / scale)


def time_solver(name: str, problem: Problem, limit: int, options: argparse.Namespace) -> list[dict]:
    """The figures of each of the solver's orderings that solves the problem."""
    b = problem.matrix @ np.random.default_rng(0).uniform(0.5, 1.5, problem.matrix.shape[0])
    program = build_program(name, np.iscomplexobj(b), options)
    given, solution = options.work / "problem", options.work / "solution"
    write_problem(given, problem, SOLVERS[name].form, b)
    environment = os.environ | {"OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1"}
    results = []
    for ordering in SOLVERS[name].orderings[: 1 if problem.generated else None]:
        command = [program, given, solution, ordering, str(limit)]
        run = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        record = {"problem": problem.name, "solver": name, "ordering": ordering}
        if run.returncode == 0:
            record |= json.loads(run.stdout.splitlines()[-1])
            record["error"] = backward_error(problem.matrix, b, np.fromfile(solution, b.dtype))
            if record["error"] <= (ILIUM_ERROR if name == "ilium" else PEER_ERROR):
                results.append(record)
        else:
            record["failure"] = run.stderr.strip()[-200:] or f"signal {-run.returncode}"
        print(json.dumps(record), file=sys.stderr, flush=True)
    return results


def time_problem(problem: Problem, options: argparse.Namespace) -> list[dict]:
    results: list[dict] = []
    for name in options.solvers:
        if name == "cholmod" and problem.kind != DEFINITE:
            continue
        totals = [result["total"] for result in results if result["solver"] != "ilium"]
        results += time_solver(name, problem, math.ceil(PATIENCE * min(totals, default=0)), options)
    return results


def compare(results: list[dict]) -> tuple[list[str], dict[str, float]]:
    """A row of the table, and the ratios in it."""
    own = next((result for result in results if result["solver"] == "ilium"), None)
    peers = [result for result in results if result is not own]
    if not own or not peers:
        return ["no peer solved it" if own else "Ilium did not solve it"], {}
    cells, ratios = [], {}
    for measure in MEASURES:
        best = min(peers, key=lambda result, measure=measure: result[measure])
        ratios[measure] = best[measure] / own[measure]
        cells.append(f"{own[measure]:.3g}, **{ratios[measure]:.2f}x** {best['solver']}")
    mumps = [result["memory"] for result in peers if result["solver"] == "mumps"]
    if mumps:
        ratios["memory"] = own["memory"] / min(mumps)
    cells.append(f"{own['memory'] / 1e6:.0f}" + (f", {ratios['memory']:.2f}x" if mumps else ""))
    return cells, ratios


def print_summary(all_ratios: dict[str, dict[str, float]]) -> None:
    print("\n| Measure | Problems | Geometric mean | Worst |\n|---|---|---|---|")
    for measure, title in (MEASURES | {"memory": "Peak memory over MUMPS's"}).items():
        found = {name: ratios[measure] for name, ratios in all_ratios.items() if measure in ratios}
        if found:
            worst = (max if measure == "memory" else min)(found, key=found.get)
            mean = geometric_mean(found.values())
            print(f"| {title} | {len(found)} | {mean:.2f}x | {found[worst]:.2f}x ({worst}) |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(SIZES))
    folder = {"type": lambda text: Path(text).resolve(), "metavar": "FOLDER"}
    parser.add_argument("--build", default=ROOT / "build/release", help="Ilium's build", **folder)
    parser.add_argument("--work", default=ROOT / "build/cpu-bench", help="for programs", **folder)
    parser.add_argument("--peers", help="the peers' environment (default WORK/peers)", **folder)
    parser.add_argument("--solvers", nargs="+", choices=SOLVERS, default=list(SOLVERS))
    options = parser.parse_args()
    options.peers = options.peers or options.work / "peers"
    options.work.mkdir(parents=True, exist_ok=True)
    install_peers(options.peers)

    print("| Problem | n | " + " | ".join(MEASURES.values()) + " | Peak MB |\n" + "|---" * 7 + "|")
    all_ratios, kernels = {}, {}
    for text in options.problems:
        problem = load_problem(text)
        results = time_problem(problem, options)
        cells, all_ratios[problem.name] = compare(results)
        kernels |= {result["solver"]: result["kernel"] for result in results}
        print(f"| {problem.name} | {problem.matrix.shape[0]:,} | {' | '.join(cells)} |", flush=True)
    print_summary(all_ratios)
    print("\n| Solver | Dense kernels |\n|---|---|")
    for name, kernel in kernels.items():
        print(f"| {name} | {kernel} |")


if __name__ == "__main__":
    main()
