"""Stand-ins for the functions of scipy.sparse.linalg.

SuperLU's tuning arguments are accepted and have no effect, except that `permc_spec="NATURAL"`
keeps the columns in their order. Further keywords are Ilium's options.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy.sparse

from . import _arrays as arrays
from ._arrays import Array
from ._errors import InvalidError
from ._factors import Factors
from ._solver import Solver, Trans, solve_with
from ._sparse import take_apart
from ._vectors import as_vectors

ORDERINGS = {"NATURAL": "natural", "MMD_ATA": "auto", "MMD_AT_PLUS_A": "auto", "COLAMD": "auto"}

# A sparse right-hand side is made dense this many columns at a time.
COLUMNS_AT_ONCE = 64


def with_ordering(permc_spec: object, options: dict[str, object]) -> dict[str, object]:
    if permc_spec is None:
        return options
    if (name := str(permc_spec).upper()) not in ORDERINGS:
        raise InvalidError(f"permc_spec is {permc_spec!r}; use one of {', '.join(ORDERINGS)}")
    return {"ordering": ORDERINGS[name], **options}


def solve_sparse(factors: Factors, b: Any, result_type: Any) -> Any:
    b = b.tocsc()
    blocks = [
        scipy.sparse.csc_array(solve_with(factors, b[:, first : first + COLUMNS_AT_ONCE]))
        for first in range(0, max(b.shape[1], 1), COLUMNS_AT_ONCE)
    ]
    return result_type(scipy.sparse.hstack(blocks))


def spsolve(
    A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True, **options: object
) -> Array:
    """Solves A x = b, as scipy.sparse.linalg.spsolve does. A singular A raises SingularError."""
    pattern, values = take_apart(A)
    stays_sparse = scipy.sparse.issparse(b) and b.shape[0] == pattern.n and b.shape[1:] > (1,)
    if not stays_sparse:
        b = as_vectors(b, pattern.n)
    dtype = arrays.scalar_for(arrays.scalar_for(arrays.dtype_of(values)), arrays.dtype_of(b))
    if arrays.dtype_of(values).kind != "c":
        dtype = np.finfo(dtype).dtype  # real factors serve a complex b at a quarter of the work

    factors = Factors(with_ordering(permc_spec, options))
    factors.load(pattern, arrays.packed(values, dtype))
    if stays_sparse:
        is_compressed = scipy.sparse.issparse(A) and A.format in ("csr", "csc")
        return solve_sparse(factors, b, type(A) if is_compressed else scipy.sparse.csc_array)
    return solve_with(factors, b[:, 0] if b.shape[1:] == (1,) else b)


class LU(Solver):
    """What `splu` returns: a Solver with the `solve`, `shape` and `nnz` of SciPy's SuperLU."""

    def solve(self, rhs: Any, trans: Trans = "N") -> Array:
        return super().solve(rhs, trans)

    @property
    def nnz(self) -> int:
        """The entries of the factors."""
        return int(self._factors.handle.get("factor_nnz"))

    def _refuse(self) -> Any:
        raise AttributeError(
            "Ilium keeps its factors scaled and in tiles, so there is no L, U, perm_r or perm_c; "
            "use solve, slogdet or inertia"
        )

    L = U = perm_r = perm_c = property(_refuse)


def splu(
    A: Any,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: Mapping[str, object] | None = None,
    **ilium_options: object,
) -> LU:
    """Factors A, as scipy.sparse.linalg.splu does."""
    return LU(A, **with_ordering((options or {}).get("ColPerm", permc_spec), ilium_options))


def factorized(A: Any, **options: object) -> Callable[..., Array]:
    """Factors A and returns a function that solves with it, as SciPy's factorized does."""
    return LU(A, **options).solve
