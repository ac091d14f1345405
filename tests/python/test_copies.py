"""What crosses the bus during a refactorization and a solve, as CUDA's profiler records it."""

import json

import pytest
import scipy.sparse as sp

import ilium
from samples import laplacian

cupy = pytest.importorskip("cupy")
sparse = pytest.importorskip("cupyx.scipy.sparse")
torch = pytest.importorskip("torch")


def bytes_through_host(work, trace):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
    profile.export_chrome_trace(str(trace))
    copies = [
        e for e in json.loads(trace.read_text())["traceEvents"] if e.get("cat") == "gpu_memcpy"
    ]
    return sum(copy["args"]["bytes"] for copy in copies if "DtoD" not in copy["name"])


@pytest.mark.parametrize("drift", [0, 0.3])
def test_no_matrix_or_vector_reaches_the_host(drift, tmp_path):
    host = sp.csr_matrix(laplacian(300) + drift * sp.eye(90000, k=300))
    A, b = sparse.csr_matrix(host), cupy.ones(90000)
    solver = ilium.Solver(A)
    solver.solve(b)
    assert bytes_through_host(b.get, tmp_path / "control.json") == b.nbytes

    def step():
        solver.refactor(A * 1.5)
        solver.solve(b)

    moved = bytes_through_host(step, tmp_path / "step.json")
    print(f"{solver.statistics['method']}: {moved} bytes, where a vector has {b.nbytes}")
    assert moved < 4096
