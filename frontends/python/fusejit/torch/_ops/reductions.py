"""Reductions, and their running forms."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import fusejit as fj

from .common import axes_of, convert, widened
from .elementwise import raised
from .registry import Unsupported, aten, expected_dtype, is_used, prims, rule

Dims = int | Sequence[int] | None
Reduction = Callable[..., fj.Tensor]


def _plain(reduce: Reduction) -> Reduction:
    return lambda x, dim=None, keepdim=False: reduce(x, axes_of(x, dim), keepdims=keepdim)


def _in_result_dtype(reduce: Reduction) -> Reduction:
    def formula(x: fj.Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any) -> fj.Tensor:
        return reduce(convert(x, expected_dtype()), axes_of(x, dim), keepdims=keepdim)

    return formula


def _with_indices(reduce: Reduction, locate: Reduction) -> Callable[..., Any]:
    def formula(x: fj.Tensor, dim: int, keepdim: bool) -> Any:
        indices = _plain(locate)(x, dim, keepdim) if is_used(1) else None
        return _plain(reduce)(x, dim, keepdim), indices

    return formula


def _truth(reduce: Reduction) -> Reduction:
    """For these alone, an empty list names no axis."""
    return lambda x, dim=None, keepdim=False: (
        x != 0 if dim in ([], ()) else _plain(reduce)(x, dim, keepdim)
    )


rule(aten.sum.default, aten.sum.dim_IntList)(_in_result_dtype(fj.sum))
rule(aten.prod.default, aten.prod.dim_int)(_in_result_dtype(fj.prod))
rule(aten.mean.default, aten.mean.dim)(_in_result_dtype(fj.mean))
rule(aten.amax, aten.max.default)(_plain(fj.max))
rule(aten.amin, aten.min.default)(_plain(fj.min))
rule(aten.argmax)(_plain(fj.argmax))
rule(aten.argmin)(_plain(fj.argmin))
rule(aten.max.dim)(_with_indices(fj.max, fj.argmax))
rule(aten.min.dim)(_with_indices(fj.min, fj.argmin))
rule(aten.any.default, aten.any.dim, aten.any.dims)(_truth(fj.any))
rule(aten.all.default, aten.all.dim, aten.all.dims)(_truth(fj.all))
rule(prims.sum)(lambda x, dims: fj.sum(x, dims))


@rule(aten.var_mean.correction)
def _variance_and_mean(
    x: fj.Tensor, dim: Dims, *, correction: Any, keepdim: bool
) -> tuple[fj.Tensor, fj.Tensor]:
    x, axes = widened(x), axes_of(x, dim)
    mean = fj.mean(x, axes, keepdims=True)
    count = math.prod(x.shape[axis] for axis in axes)
    freedom = fj.maximum(count - (1 if correction is None else correction), 0)
    variance = fj.sum(fj.square(x - mean), axes, keepdims=keepdim) / convert(freedom, x.dtype)
    return variance, mean if keepdim else fj.squeeze(mean, axes)


@rule(aten.std_mean.correction)
def _deviation_and_mean(x: fj.Tensor, dim: Dims, **options: Any) -> tuple[fj.Tensor, fj.Tensor]:
    variance, mean = _variance_and_mean(x, dim, **options)
    return fj.sqrt(variance), mean


rule(aten.var.correction)(lambda x, dim, **options: _variance_and_mean(x, dim, **options)[0])
rule(aten.std.correction)(lambda x, dim, **options: _deviation_and_mean(x, dim, **options)[0])


@rule(aten.linalg_vector_norm)
def _norm(x: fj.Tensor, order: Any, dim: Dims, keepdim: bool, *, dtype: Any) -> fj.Tensor:
    if not isinstance(order, int | float):
        raise Unsupported("its order is not a constant")
    x = widened(x, expected_dtype())
    if math.isinf(order):
        return _plain(fj.max if order > 0 else fj.min)(abs(x), dim, keepdim)
    if order == 2:
        return fj.sqrt(_plain(fj.sum)(x * x, dim, keepdim))
    if order in (0, 1):
        return _plain(fj.sum)(abs(x) if order else x != 0, dim, keepdim)
    return _plain(fj.sum)(abs(x) ** order, dim, keepdim) ** (1 / order)


def _differences(a: fj.Tensor, b: fj.Tensor) -> fj.Tensor:
    return fj.expand_dims(a, -2) - fj.expand_dims(b, -3)


@rule(aten._cdist_forward)
def _distances(a: fj.Tensor, b: fj.Tensor, order: float, mode: int | None) -> fj.Tensor:
    return _norm(_differences(a, b), order, -1, False, dtype=None)


@rule(aten._cdist_backward)
def _distances_backward(
    grad: fj.Tensor, a: fj.Tensor, b: fj.Tensor, order: float, distances: fj.Tensor
) -> fj.Tensor:
    gaps, distances = _differences(a, b), distances[..., None]
    if order == 0:
        slopes = fj.zeros_like(gaps)
    elif math.isinf(order):
        slopes = fj.sign(gaps) * (abs(gaps) == distances)
    else:
        share = abs(gaps) / distances
        slopes = fj.where(gaps == 0, 0, fj.sign(gaps) * raised(share, order - 1))
    return fj.sum(slopes * grad[..., None], -2)
