"""A handle with the pattern that it analyzed and the values that it factored."""

import ctypes
from typing import Any

from . import _arrays as arrays
from ._arrays import Array
from ._errors import InvalidError
from ._handle import Handle
from ._library import OPERATIONS
from ._sparse import Pattern, is_sparse, take_apart


class Factors:
    def __init__(self, options: dict[str, object]) -> None:
        self.handle = Handle()
        self.options: dict[str, object] = {}
        self.pattern: Pattern | None = None
        self.dtype = arrays.scalar_for()
        self.tensor: Array | None = None  # a copy of the values, if they are PyTorch's
        self.generation = 0  # counts factorizations
        self.set(options)

    def set(self, options: dict[str, object]) -> None:
        for name, value in options.items():
            self.handle.set(name, value)
            self.options[name] = value

    @property
    def analyzed(self) -> Pattern:
        if self.pattern is None:
            raise InvalidError("the latest analysis failed; refactor with a whole matrix")
        return self.pattern

    @property
    def entries(self) -> int:
        return self.analyzed.entries

    def call_analysis(self, stream: int, view: Any) -> None:
        self.handle.work(stream, "analyze", view)

    def work(self, stream: int, name: str, *arguments: Any) -> None:
        """A factorization or a solve."""
        self.handle.work(stream, name, *arguments)

    def load(self, pattern: Pattern, values: Array) -> None:
        """Factors a matrix, after analyzing it if its pattern or its type is new."""
        dtype = arrays.scalar_for(arrays.dtype_of(values))
        with self.handle.lock, arrays.on_device_of(values) as stream:
            values = arrays.packed(values, dtype)
            if not (self.pattern and dtype == self.dtype and self.pattern.matches(pattern)):
                self.pattern = None
                self.generation += 1
                self.call_analysis(stream, ctypes.byref(pattern.view(values)))
                self.pattern, self.dtype = pattern.copy(), dtype
            self.factor(values)

    def factor(self, values: Array) -> None:
        given, entries = arrays.dtype_of(values), self.entries
        if len(values) != entries:
            raise InvalidError(f"there are {len(values)} values for {entries} stored entries")
        if arrays.scalar_for(given).kind == "c" and self.dtype.kind != "c":
            raise TypeError("the values are complex and the matrix is real; pass a whole matrix")
        with arrays.on_device_of(values) as stream:
            values = arrays.packed(values, self.dtype)
            self.generation += 1
            self.tensor = values.clone() if arrays.is_tensor(values) else None
            self.work(stream, "factor", arrays.address_of(values), arrays.memory_of(values))

    def refactor(self, A: Any) -> None:
        if not is_sparse(A):
            A = arrays.as_array(A)
        if is_sparse(A) or A.ndim != 1:
            self.load(*take_apart(A))
            return
        with self.handle.lock:
            self.factor(A)

    def solve(self, b: Array, trans: str) -> Array:
        """b is packed, with a vector in each row, and so is the result."""
        x = arrays.empty(b, b.shape)
        self.call_with_vectors("solve", trans, b, x)
        return x

    def call_with_vectors(self, name: str, trans: str, *blocks: Array) -> None:
        """Each block is packed, with a vector in each row, and all lie in one place."""
        first = blocks[0]
        strided = [part for block in blocks for part in (arrays.address_of(block), block.shape[1])]
        arguments = OPERATIONS.index(trans), len(first), *strided, arrays.memory_of(first)
        with arrays.on_device_of(first) as stream:
            self.work(stream, name, *arguments)
