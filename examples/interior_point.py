"""Finds a local minimum of xᵀQx / 2 + cᵀx subject to A x = b and x ≥ 0, for an indefinite Q.

A Newton step leads downhill only if its matrix [H Aᵀ; A 0] has n positive and m negative
eigenvalues. The factorization gives those counts, and H is shifted until they are right.
"""

import numpy as np
import scipy.sparse as sp

import ilium

m, n = 50, 200
Q = sp.diags([-1.0, 1.0, -1.0], [-1, 0, 1], shape=(n, n))
c = np.random.default_rng(0).normal(size=n)
A, b = sp.kron(sp.eye(m), np.ones((1, n // m))), np.ones(m)  # each group of unknowns sums to 1


def newton_matrix(diagonal: np.ndarray) -> sp.csr_matrix:
    return sp.bmat([[Q + sp.diags(diagonal), A.T], [A, None]], format="csr")


def factor_with_right_inertia(solver: ilium.Solver, diagonal: np.ndarray) -> float:
    """Returns the shift that it took."""
    shift = 0.0
    while True:
        solver.refactor(newton_matrix(diagonal + shift))
        if solver.inertia == (n, m, 0):
            return shift
        shift = max(4 * shift, 1e-3)


def step_length(point: np.ndarray, step: np.ndarray) -> float:
    """Stops short of the boundary."""
    return 0.99 / max(0.99, float(np.max(-step / point)))


if __name__ == "__main__":
    x, y, z, barrier = np.full(n, m / n), np.zeros(m), np.ones(n), 0.1
    solver = ilium.Solver(newton_matrix(z / x), singular="solve")
    for iteration in range(200):
        gradient = Q @ x + c + A.T @ y
        error = np.abs(np.concatenate([gradient - z, A @ x - b, x * z - barrier])).max()
        if error < barrier:
            barrier /= 5
        shift = factor_with_right_inertia(solver, z / x)
        print(f"{iteration:3} cost {x @ (Q @ x / 2 + c):10.6f} error {error:.0e} shift {shift:g}")
        if barrier < 1e-9:
            break
        dx, dy = np.split(solver.solve(np.concatenate([barrier / x - gradient, b - A @ x])), [n])
        dz = (barrier - z * (x + dx)) / x
        length = step_length(x, dx)
        x, y, z = x + length * dx, y + length * dy, z + step_length(z, dz) * dz
    assert error < 1e-8 and shift == 0  # stationary, and a minimum rather than a saddle
