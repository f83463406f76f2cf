"""Reading and writing at indices that are tensors."""

import math
from collections.abc import Sequence
from typing import Any

import fusejit as fj

from .common import convert, is_constant, positions, replaced, with_an_axis
from .registry import Unsupported, aten, expected_shape, rule

Indices = Sequence[fj.Tensor | None]


def unwrapped(index: fj.Tensor) -> fj.Tensor:
    """For the ops to which a negative index is out of range."""
    return fj.astype(index, fj.uint64)


def _is_mask(index: fj.Tensor | None) -> bool:
    return index is not None and index.dtype in (fj.bool, fj.uint8)


@rule(aten.index.Tensor, aten._unsafe_index)
def _index(x: fj.Tensor, indices: Indices) -> fj.Tensor:
    if any(map(_is_mask, indices)):
        raise Unsupported("a mask gives a size that depends on data")
    return x[tuple(slice(None) if index is None else index for index in indices)]


rule(aten.take)(lambda x, index: fj.take(x, index))


@rule(aten.index_select.default)
def _index_select(x: fj.Tensor, dim: int, index: fj.Tensor) -> fj.Tensor:
    return fj.reshape(fj.take(with_an_axis(x), unwrapped(index), dim), expected_shape())


def _fitted(values: fj.Tensor, shape: Sequence[Any]) -> fj.Tensor:
    """As in an assignment, `values` may have leading axes of size 1 to spare."""
    spare = max(values.ndim - len(shape), 0)
    return fj.broadcast_to(fj.squeeze(values, tuple(range(spare))), shape)


@rule(aten.index_put.default, aten._unsafe_index_put)
def _index_put(x: fj.Tensor, indices: Indices, values: fj.Tensor, accumulate: bool) -> fj.Tensor:
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    values = convert(values, x.dtype)
    if any(map(_is_mask, indices)):
        return _put_under_mask(x, given, values, accumulate)

    # The indexed axes merge into one, which stays in place only if they are neighbours.
    axes = list(given)
    first = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    together = range(first, first + len(axes))
    flat: Any = given[axes[0]]
    if len(axes) > 1:
        flat = 0
        for axis, index in given.items():  # `take` wraps and checks each on its own axis
            flat = flat * x.shape[axis] + fj.take(positions(x.shape[axis]), index, 0)
    moved = fj.moveaxis(x, axes, together)
    length = math.prod(x.shape[axis] for axis in axes)
    merged = (*moved.shape[:first], length, *moved.shape[together.stop :])

    updates = _fitted(values, replaced(merged, first, *flat.shape))
    updates = fj.reshape(updates, replaced(merged, first, flat.size))
    scatter = fj.scatter_add if accumulate else fj.scatter
    result = scatter(fj.reshape(moved, merged), fj.reshape(flat, (flat.size,)), updates, first)
    return fj.moveaxis(fj.reshape(result, moved.shape), together, axes)


@rule(aten.put.default)
def _put(x: fj.Tensor, index: fj.Tensor, source: fj.Tensor, accumulate: bool) -> fj.Tensor:
    flat = [fj.reshape(each, (each.size,)) for each in (x, index, source)]
    return fj.reshape(_index_put(flat[0], [flat[1]], flat[2], accumulate), x.shape)


def _put_under_mask(
    x: fj.Tensor, given: dict[int, fj.Tensor], values: fj.Tensor, accumulate: bool
) -> fj.Tensor:
    (first, mask), *others = given.items()
    trailing = x.ndim - first - mask.ndim
    per_element = values.shape[: max(values.ndim - trailing, 0)]
    if others or not all(is_constant(size, 1) for size in per_element):
        raise Unsupported("how many values a mask takes depends on data")
    values = fj.reshape(values, values.shape[len(per_element) :])
    mask = fj.reshape(mask, (*mask.shape, *[1] * trailing))
    return fj.where(mask, x + values if accumulate else values, x)


def _rows(x: fj.Tensor, dim: int, index: fj.Tensor, source: Any, scatter: Any) -> fj.Tensor:
    result = scatter(with_an_axis(x), with_an_axis(index), convert(source, x.dtype), dim)
    return fj.reshape(result, x.shape)


@rule(aten.index_add.default)
def _index_add(
    x: fj.Tensor, dim: int, index: fj.Tensor, source: fj.Tensor, *, alpha: Any
) -> fj.Tensor:
    source = source if is_constant(alpha, 1) else source * convert(alpha, x.dtype)
    return _rows(x, dim, unwrapped(index), source, fj.scatter_add)


@rule(aten.index_copy.default)
def _index_copy(x: fj.Tensor, dim: int, index: fj.Tensor, source: fj.Tensor) -> fj.Tensor:
    return _rows(x, dim, unwrapped(index), source, fj.scatter)


@rule(aten.index_fill.int_Scalar, aten.index_fill.int_Tensor)
def _index_fill(x: fj.Tensor, dim: int, index: fj.Tensor, value: Any) -> fj.Tensor:
    return _rows(x, dim, index, value, fj.scatter)


def _turns(mask: fj.Tensor, idle: Any) -> fj.Tensor:
    """For each true element, in row-major order, how many came before it; for the others `idle`."""
    mask = fj.reshape(mask, (mask.size,))
    return fj.where(mask, fj.cumulative_sum(mask) - 1, idle)


@rule(aten.masked_scatter.default)
def _masked_scatter(x: fj.Tensor, mask: fj.Tensor, source: fj.Tensor) -> fj.Tensor:
    x, mask = fj.broadcast_arrays(x, mask)
    # An element at the front serves where the mask is false, since `source` may have none.
    supply = fj.pad(fj.reshape(source, (source.size,)), (1, 0))
    return fj.where(mask, fj.reshape(fj.take(supply, _turns(mask, -1) + 1), x.shape), x)


@rule(aten.masked_scatter_backward)
def _masked_scatter_backward(grad: fj.Tensor, mask: fj.Tensor, shape: Sequence[Any]) -> fj.Tensor:
    grad, mask = fj.broadcast_arrays(grad, mask)
    zeros = fj.zeros((math.prod(shape) + 1,), grad.dtype)
    return fj.reshape(
        fj.scatter(zeros, _turns(mask, -1), fj.reshape(grad, (grad.size,)))[:-1], shape
    )
