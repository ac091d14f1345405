"""Right-hand sides as users hold them, and as the library takes them."""

from collections.abc import Callable
from typing import Any

from . import _arrays as arrays
from ._arrays import Array, DType
from ._errors import InvalidError
from ._sparse import is_sparse


def as_vectors(b: Any, rows: int, name: str = "b") -> Array:
    """A dense array of one vector, or of one in each column."""
    b = arrays.as_array(b.toarray() if is_sparse(b) else b)
    if arrays.is_tensor(b):
        b = b.to_dense()
    arrays.scalar_for(arrays.dtype_of(b))
    if b.ndim not in (1, 2) or b.shape[0] != rows:
        raise InvalidError(f"{name} has shape {tuple(b.shape)}, not ({rows},) or ({rows}, k)")
    return b


def map_columns(operator: Callable[[Array], Array], b: Array, dtype: DType) -> Array:
    """Applies a linear operator that takes and gives a packed array with a vector in each row.

    A real operator takes a complex vector as two real ones.
    """
    if b.ndim == 1:
        return map_columns(operator, b[:, None], dtype)[:, 0]
    if dtype.kind != "c" and arrays.dtype_of(b).kind == "c":
        count = b.shape[1]
        parts = operator(arrays.packed(arrays.concatenate([b.real.T, b.imag.T]), dtype))
        return (parts[:count] + 1j * parts[count:]).T
    return operator(arrays.packed(b.T, dtype)).T
