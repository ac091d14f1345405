"""Many independent systems, whose tasks share one schedule."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _arrays as arrays
from ._arrays import Array
from ._errors import BY_STATUS, Error, InaccurateError, InvalidError, SingularError
from ._factors import Factors
from ._library import OK, Matrix, Verdict
from ._solver import Base, Trans, check_trans
from ._sparse import Pattern, is_sparse, take_apart
from ._vectors import as_vectors, map_columns


class BatchFactors(Factors):
    def __init__(self, check: bool, options: dict[str, object]) -> None:
        super().__init__(options)
        self.check = check
        self.patterns: list[Pattern] = []

    @property
    def entries(self) -> int:
        return sum(pattern.entries for pattern in self.patterns)

    def load_all(self, matrices: Iterable[Any]) -> None:
        parts = [take_apart(A) for A in matrices]
        if not parts:
            raise InvalidError("a batch needs at least one matrix")
        patterns = [pattern for pattern, _ in parts]
        dtype = arrays.scalar_for(*{arrays.dtype_of(values) for _, values in parts})
        each = [arrays.packed(values, dtype) for _, values in parts]
        values = arrays.concatenate(each)
        with self.handle.lock, arrays.on_device_of(values) as stream:
            alike = dtype == self.dtype and len(patterns) == len(self.patterns)
            if not (alike and all(map(Pattern.matches, patterns, self.patterns))):
                self.patterns = []
                views = (Matrix * len(parts))(*map(Pattern.view, patterns, each))
                self.handle.work(stream, "analyze_batch", len(views), views)
                self.patterns, self.dtype = [pattern.copy() for pattern in patterns], dtype
            self.factor(values)

    def factor(self, values: Array) -> None:
        arrays.refuse_gradient(values)
        super().factor(values)

    def errors(self) -> list[Error | None]:
        with self.handle.lock:
            verdicts = (Verdict * len(self.patterns))()
            if self.patterns:
                self.handle.call("get_verdicts", verdicts)
            return [
                BY_STATUS.get(v.status, Error)(v.message.decode()) if v.status != OK else None
                for v in verdicts
            ]

    def work(self, stream: int, name: str, *arguments: Any) -> None:
        """A refusal that spares no system is taken for one of the whole call."""
        try:
            super().work(stream, name, *arguments)
        except (SingularError, InaccurateError):
            if self.check:
                raise
        except InvalidError:
            if self.check or all(self.errors()):
                raise


class BatchSolver(Base):
    """The factors of many square matrices, of one pattern or of several.

    With `check=False` a system that fails raises nothing: `errors` tells of it.
    """

    _factors: BatchFactors

    def __init__(self, matrices: Iterable[Any], *, check: bool = True, **options: object) -> None:
        self._factors = BatchFactors(check, options)
        self._factors.load_all(matrices)

    def __len__(self) -> int:
        return len(self._factors.patterns)

    @property
    def errors(self) -> list[Error | None]:
        """For each system, its failure in the latest factorization or solve, or None."""
        return self._factors.errors()

    def refactor(self, matrices: Any) -> None:
        """Factors a list of matrices, or one array of all their stored values end to end."""
        if hasattr(matrices, "shape") and not is_sparse(matrices) and matrices.ndim < 3:
            with self._factors.handle.lock:
                self._factors.factor(arrays.as_array(matrices).reshape(-1))
        else:
            self._factors.load_all(matrices)

    def solve(self, b: Any, trans: Trans = "N") -> Any:
        """Solves for a list with each system's b, and gives a list.

        Systems of one order n also take and give an array of shape (count, n) or (count, n, k).
        """
        check_trans(trans)
        with self._factors.handle.lock:
            orders = [pattern.n for pattern in self._factors.patterns]
            if len(b) != len(orders):
                raise InvalidError(f"there are {len(b)} right-hand sides for {len(orders)} systems")
            if not hasattr(b, "shape"):
                x = self._solve_stacked(arrays.concatenate(list(map(as_vectors, b, orders))), trans)
                return [x[end - n : end] for n, end in zip(orders, np.cumsum(orders), strict=True)]
            if b.ndim not in (2, 3) or set(orders) != {b.shape[1]}:
                raise InvalidError(f"b has shape {tuple(b.shape)}, which does not fit the systems")
            stacked = as_vectors(b.reshape(sum(orders), *b.shape[2:]), sum(orders))
            return self._solve_stacked(stacked, trans).reshape(b.shape)

    def _solve_stacked(self, b: Array, trans: str) -> Array:
        arrays.refuse_gradient(b)
        with arrays.on_device_of(b):
            return map_columns(lambda rows: self._factors.solve(rows, trans), b, self.dtype)
