"""The Schur complement and its partial solves, against dense algebra."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import ilium
from samples import assert_close, laplacian, numbers, unsymmetric


def dense_complement(A, kept):
    rest = np.setdiff1d(np.arange(len(A)), kept)
    Q, R = np.linalg.qr(A[np.ix_(rest, rest)])  # LAPACK's LU fails on matching_growth
    solved = np.linalg.solve(R, Q.conj().T @ A[np.ix_(rest, kept)])
    return A[np.ix_(kept, kept)] - A[np.ix_(kept, rest)] @ solved


@pytest.mark.parametrize("trans", "NTH")
@pytest.mark.parametrize("dtypes", [(float, float), (complex, complex), (float, complex)])
@pytest.mark.parametrize("shape", [(30,), (30, 2)])
def test_the_three_steps_solve_the_system(trans, dtypes, shape):
    A, b = np.roll(unsymmetric(30, dtypes[0]), -1, axis=0), numbers(shape, dtypes[1])
    turn = {"N": np.asarray, "T": np.transpose, "H": lambda M: M.conj().T}[trans]
    schur = ilium.Schur(sp.csc_array(2 * A), [7, 3, 29])
    schur.refactor(sp.csc_array(A))
    S = schur.complement()
    assert_close(S, dense_complement(A, [7, 3, 29]))
    y = np.linalg.solve(turn(S), schur.condense(b, trans))
    assert_close(schur.expand(b, y, trans), np.linalg.solve(turn(A), b))


def test_a_floating_subdomain_has_a_singular_complement():
    A = laplacian(12)
    A -= sp.diags(A.sum(axis=1))
    schur = ilium.Schur(A, range(24))
    S = schur.complement()
    assert_close(S, dense_complement(A.toarray(), range(24)))
    assert (S == S.T).all()
    assert (schur.inertia, schur.statistics["schur_solves"]) == ((120, 0, 0), 1)


def test_an_interior_that_defeats_partial_pivoting():
    interior = scipy.io.mmread(Path(__file__).parents[1] / "cases/matching_growth.mtx")
    border = np.random.default_rng(0).normal(size=(2, interior.shape[0], 20))
    A = sp.bmat([[interior, sp.coo_array(border[0])], [sp.coo_array(border[1].T), None]])
    kept = range(interior.shape[0], A.shape[0])
    schur = ilium.Schur(A, kept)
    assert_close(schur.complement(), dense_complement(A.toarray(), kept))


def test_bad_input_is_named():
    for kept, error in ([0.5], TypeError), ([True], TypeError), ([-1], ValueError):
        with pytest.raises(error, match="kept unknowns"):
            ilium.Schur(sp.eye(3), kept)
    with pytest.raises(ValueError, match="y has shape"):
        ilium.Schur(sp.eye(3), [0]).expand(np.ones(3), np.ones(2))
    assert ilium.Schur(sp.eye(3), []).complement().shape == (0, 0)
