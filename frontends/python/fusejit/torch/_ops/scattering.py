"""`gather` and `scatter`, whose index has an element for each that is read or written."""

from collections.abc import Callable, Sequence
from typing import Any

import fusejit as fj

from .common import FLOATS, HALVES, axis_of, convert, is_constant, padded, part, with_an_axis
from .indexing import unwrapped
from .registry import Unsupported, aten, rule


def _corner(x: fj.Tensor, shape: Sequence[Any], whole: int | None = None) -> fj.Tensor:
    """An index that is smaller than a tensor reaches only its first elements."""
    for axis, size in enumerate(shape):
        if axis != whole:
            x = part(x, axis, 0, size)
    return x


def _is_empty(x: fj.Tensor) -> bool:
    """An empty index may have any rank."""
    return any(is_constant(size, 0) for size in x.shape)


@rule(aten.gather.default)
def _gather(x: fj.Tensor, dim: int, index: fj.Tensor, *, sparse_grad: bool) -> fj.Tensor:
    if _is_empty(index):
        return fj.zeros(index.shape, x.dtype)
    axis, indices = axis_of(x, dim), with_an_axis(unwrapped(index))
    source = _corner(with_an_axis(x), indices.shape, axis)
    return fj.reshape(fj.take_along_axis(source, indices, axis), index.shape)


def _scattered(
    scatter: Callable[..., fj.Tensor], x: fj.Tensor, dim: int, index: fj.Tensor, source: Any
) -> fj.Tensor:
    if _is_empty(index):
        return x
    base, axis, index = with_an_axis(x), axis_of(x, dim), with_an_axis(unwrapped(index))
    source = convert(source, x.dtype)
    updates = _corner(source, index.shape) if source.ndim else source
    result = scatter(_corner(base, index.shape, axis), index, updates, axis)
    rest = {i: (0, size - result.shape[i]) for i, size in enumerate(base.shape)}
    if not all(is_constant(after, 0) for _, after in rest.values()):
        result = fj.where(padded(fj.ones_like(result, fj.bool), rest), padded(result, rest), base)
    return fj.reshape(result, x.shape)


@rule(aten.scatter.src, aten.scatter.value, aten.scatter.reduce, aten.scatter.value_reduce)
def _scatter(
    x: fj.Tensor, dim: int, index: fj.Tensor, source: Any, *, reduce: str | None = None
) -> fj.Tensor:
    if reduce not in (None, "add"):
        raise Unsupported(f"fusejit has no scatter that reduces by {reduce}")
    return _scattered(fj.scatter_add if reduce else fj.scatter, x, dim, index, source)


rule(aten.scatter_add.default)(lambda *args: _scattered(fj.scatter_add, *args))


@rule(aten.scatter_reduce.two)
def _scatter_reduce(
    x: fj.Tensor, dim: int, index: fj.Tensor, source: fj.Tensor, reduce: str, *, include_self: bool
) -> fj.Tensor:
    if reduce not in ("sum", "mean"):
        raise Unsupported(f"fusejit has no scatter that reduces by {reduce}")
    counts = _scattered(fj.scatter_add, fj.full(x.shape, int(include_self)), dim, index, 1)
    start = x if include_self else fj.where(counts > 0, False, x)
    total = _scattered(fj.scatter_add, start, dim, index, source)
    if reduce == "sum":
        return total
    counts = fj.maximum(counts, 1)
    return total / counts if x.dtype in FLOATS else total // counts


@rule(aten.histc.default)
def _histogram(x: fj.Tensor, bins: Any, low: Any, high: Any) -> fj.Tensor:
    """How mixtures of experts count the tokens of each."""
    is_given = all(isinstance(each, int | float) for each in (bins, low, high))
    if not (is_given and 0 < high - low < fj.inf) or x.dtype in HALVES:
        raise Unsupported("its range is not fixed, or it is of a half type")
    x = fj.reshape(x if x.dtype in FLOATS else x.astype(fj.int64), (x.size,))
    low, high = convert(low, x.dtype), convert(high, x.dtype)
    is_inside = (x >= low) & (x <= high)
    scaled = (fj.where(is_inside, x, low) - low) * bins
    places = scaled / (high - low) if x.dtype in FLOATS else scaled // (high - low)
    places = fj.clip(places.astype(fj.int64), 0, bins - 1)
    return fj.scatter_add(fj.zeros((bins,), fj.int64), places, is_inside.astype(fj.int64), 0)
