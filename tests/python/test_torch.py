"""PyTorch's tensors and gradients, on the CPU and on a card where there is one."""

import numpy as np
import pytest

import ilium
from samples import assert_close, numbers, unsymmetric

torch = pytest.importorskip("torch")
pytestmark = [
    pytest.mark.filterwarnings("ignore:Sparse"),
    pytest.mark.parametrize("device", ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]),
]


def system(dtype, device):
    A = torch.tensor(unsymmetric(5, dtype) / 40, device=device)
    return A, torch.tensor(numbers((5, 2), dtype), device=device, requires_grad=True)


@pytest.mark.parametrize("layout", ["to_dense", "to_sparse", "to_sparse_csr", "to_sparse_csc"])
def test_every_layout_solves_and_has_the_dense_gradient(device, layout):
    A, b = system(float, device)
    A.requires_grad_()
    x, expected = ilium.spsolve(getattr(A, layout)(), b), torch.linalg.solve(A, b)
    torch.testing.assert_close(x, expected)
    ours, theirs = (torch.autograd.grad(each.square().sum(), (A, b)) for each in (x, expected))
    torch.testing.assert_close(ours, (theirs[0] * (A != 0), theirs[1]))


@pytest.mark.parametrize("trans", "NTH")
@pytest.mark.parametrize("dtypes", [(float, float), (complex, complex), (float, complex)])
def test_gradcheck(device, trans, dtypes):
    A, b = system(dtypes[0], device)[0].to_sparse_csr(), system(dtypes[1], device)[1]
    solver = ilium.Solver(A)

    def solve(values, side):
        solver.refactor(values)
        return solver.solve(side, trans)

    inputs = A.values().clone().requires_grad_(), b
    assert torch.autograd.gradcheck(solve, inputs)
    assert torch.autograd.gradgradcheck(solve, inputs, fast_mode=True)


def test_the_backward_pass_reuses_the_factors(device, monkeypatch):
    A, b = system(float, device)
    x = ilium.spsolve(A.requires_grad_(), b)
    monkeypatch.setattr(ilium._library.library, "ilium_factor", None)
    x.sum().backward()
    torch.testing.assert_close(A.T @ b.grad, torch.ones_like(b))


def test_a_gradient_belongs_to_the_values_that_were_factored(device):
    A, b = system(float, device)
    sparse = A.to_sparse_csr()
    solver = ilium.Solver(sparse)
    sparse.values().mul_(2)
    x = solver.solve(b)
    solver.refactor(sparse)
    x.sum().backward()
    torch.testing.assert_close(A.T @ b.grad, torch.ones_like(b))


def test_a_numpy_matrix_takes_a_tensor(device):
    A, b = unsymmetric(5), system(float, device)[1]
    solver = ilium.Solver(A)
    x = solver.solve(b)
    assert_close(x.detach().cpu().numpy(), np.linalg.solve(A, numbers((5, 2), float)))
    solver.refactor(2 * A)
    with pytest.raises(ValueError, match="refactored"):
        x.sum().backward()


def test_a_batch_and_a_complement_take_tensors_without_gradients(device):
    A, b = system(float, device)
    A += 2 * torch.eye(5, device=device)
    schur, batch = ilium.Schur(A, [4, 1]), ilium.BatchSolver([A, A])
    with pytest.raises(TypeError, match="differentiable"):
        schur.condense(b)
    b = b.detach()
    y = torch.linalg.solve(schur.complement(), schur.condense(b))
    torch.testing.assert_close(A @ schur.expand(b, y), b)
    torch.testing.assert_close(A @ batch.solve(b.T).T, b)
