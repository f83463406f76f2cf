"""Softmax and its kin."""

from typing import Any

import fusejit as fj

from .layers import wide
from .registry import aten, expected_dtype, rule


def _axis(x: fj.Tensor, dim: int) -> int | None:
    return dim if x.ndim else None


def masked_softmax(scores: fj.Tensor, axis: int | None) -> tuple[fj.Tensor, fj.Tensor]:
    """The weights, and the logarithm of their divisor. A row of -inf gives zeros for both."""
    most = fj.max(scores, axis, keepdims=True)
    is_empty = most == -fj.inf
    shift = fj.where(is_empty, 0, most)
    weights = fj.exp(scores - shift)
    total = fj.where(is_empty, 1, fj.sum(weights, axis, keepdims=True))
    return weights * fj.reciprocal(total), shift + fj.log(total)


def softmax_gradient(g: fj.Tensor, y: fj.Tensor, axis: int | None) -> fj.Tensor:
    return y * (g - fj.sum(g * y, axis, keepdims=True))


@rule(aten._softmax)
def softmax(x: fj.Tensor, dim: int, _half_to_float: bool) -> fj.Tensor:
    return fj.nn.softmax(wide(x), _axis(x, dim))


@rule(aten._log_softmax)
def log_softmax(x: fj.Tensor, dim: int, _half_to_float: bool) -> fj.Tensor:
    return fj.nn.log_softmax(wide(x), _axis(x, dim))


@rule(aten._safe_softmax)
def safe_softmax(x: fj.Tensor, dim: int, _dtype: Any) -> fj.Tensor:
    if x.ndim and x.shape[dim] == 0:
        return x
    return masked_softmax(wide(x.astype(expected_dtype())), _axis(x, dim))[0]


@rule(aten._softmax_backward_data)
def softmax_backward(g: fj.Tensor, y: fj.Tensor, dim: int, _dtype: Any) -> fj.Tensor:
    return softmax_gradient(wide(g), wide(y), _axis(y, dim))


@rule(aten._log_softmax_backward_data)
def log_softmax_backward(g: fj.Tensor, y: fj.Tensor, dim: int, _dtype: Any) -> fj.Tensor:
    return wide(g) - fj.exp(wide(y)) * fj.sum(wide(g), _axis(y, dim), keepdims=True)
