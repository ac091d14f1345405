"""A solve that PyTorch can differentiate. The backward pass is a solve with the same factors."""

from typing import Any

import torch

from . import _arrays as arrays
from ._errors import InvalidError
from ._factors import Factors
from ._library import CSC, CSR
from ._sparse import Pattern


def coordinates(pattern: Pattern, device: Any) -> list[Any]:
    """The row and the column of each stored entry."""
    indices = []
    for array, compressed in (pattern.rows, CSR), (pattern.columns, CSC):
        index = torch.as_tensor(array, device=device).long()
        is_starts = pattern.format == compressed
        indices.append(torch.repeat_interleave(index.diff()) if is_starts else index)
    return indices


def value_gradient(pattern: Pattern, trans: str, x: Any, b_gradient: Any) -> Any:
    """From dx = -op(A)⁻¹ op(dA) x, summed over the vectors."""
    rows, columns = coordinates(pattern, x.device)
    if trans != "N":
        rows, columns = columns, rows
    gradient = x.new_zeros(pattern.entries)
    for own_x, own_gradient in zip(x, b_gradient, strict=True):
        gradient = gradient - own_gradient[rows] * own_x[columns].conj()
    return gradient.conj() if trans == "H" else gradient


class Solve(torch.autograd.Function):  # type: ignore[misc]  # mypy does not read PyTorch
    @staticmethod
    def forward(context: Any, values: Any, b: Any, factors: Factors, trans: str) -> Any:
        x = factors.solve(b, trans)
        context.save_for_backward(values, x)
        context.factors, context.trans = factors, trans
        context.pattern, context.generation = factors.analyzed, factors.generation
        return x

    @staticmethod
    def backward(context: Any, x_gradient: Any) -> tuple[Any, ...]:
        values, x = context.saved_tensors
        factors, trans = context.factors, context.trans
        with factors.handle.lock:
            if factors.generation != context.generation or not factors.handle.destroy.alive:
                if values is None:
                    raise InvalidError(
                        "the solver was refactored or closed before the backward pass; "
                        "give it the matrix as a tensor, or keep its factors until then"
                    )
                factors = Factors(factors.options)
                factors.load(context.pattern, values)
            # The adjoint of a transpose is a conjugate, which the vectors can carry.
            side = arrays.packed(x_gradient.conj() if trans == "T" else x_gradient, factors.dtype)
            b_gradient = Solve.apply(values, side, factors, "H" if trans == "N" else "N")
        if trans == "T":
            b_gradient = b_gradient.conj()
        if not context.needs_input_grad[0]:
            return None, b_gradient, None, None
        gradient = value_gradient(context.pattern, trans, x, b_gradient)
        return gradient.to(values.device), b_gradient, None, None
