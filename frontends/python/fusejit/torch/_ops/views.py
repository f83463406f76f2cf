"""The ops that pick or rearrange elements. Only values count here: the regions see to strides."""

import itertools
from collections.abc import Sequence
from typing import Any

import fusejit as fj

from .common import axis_of, convert, part, positions, with_an_axis
from .registry import aten, current_node, expected_dtype, expected_shape, prims, rule

# The result's shape says all that the other arguments do.
_RESHAPES = """view.default _unsafe_view.default _reshape_alias.default view_copy.default
    squeeze.default squeeze.dim squeeze.dims"""


def _overload(name: str) -> Any:
    packet, overload = name.split(".")
    return getattr(getattr(aten, packet), overload)


rule(aten.alias, aten.clone, aten.detach, aten.lift_fresh, aten.lift_fresh_copy)(lambda x: x)
rule(*map(_overload, _RESHAPES.split()))(lambda x, *_: fj.reshape(x, expected_shape()))
rule(aten.unsqueeze)(lambda x, dim: fj.expand_dims(x, dim))
rule(aten.expand)(lambda x, size, *, implicit: fj.broadcast_to(x, expected_shape()))
rule(aten.permute)(lambda x, dims: fj.permute_dims(x, dims))
rule(aten.t)(lambda x: x.T)
rule(aten.flip, prims.rev)(lambda x, dims: fj.flip(x, dims) if x.ndim else x)
rule(aten.repeat)(lambda x, repeats: fj.tile(x, repeats))
rule(aten.tril)(lambda x, diagonal: fj.tril(x, diagonal))
rule(aten.triu)(lambda x, diagonal: fj.triu(x, diagonal))
rule(aten.unbind.int)(lambda x, dim: fj.unstack(x, dim))


@rule(aten.transpose.int)
def _transpose(x: fj.Tensor, first: int, second: int) -> fj.Tensor:
    order = list(range(x.ndim))
    if order:
        order[first], order[second] = order[second], order[first]
    return fj.permute_dims(x, order)


@rule(prims.broadcast_in_dim)
def _broadcast_in_dim(x: fj.Tensor, shape: Sequence[Any], kept: Sequence[int]) -> fj.Tensor:
    added = [axis for axis in range(len(shape)) if axis not in kept]
    return fj.broadcast_to(fj.expand_dims(x, added), shape)


@rule(aten.select.int)
def _select(x: fj.Tensor, dim: int, index: Any) -> fj.Tensor:
    return x[(*[slice(None)] * axis_of(x, dim), index)]


@rule(aten.slice.Tensor)
def _slice(x: fj.Tensor, dim: int, start: Any, end: Any, step: Any) -> fj.Tensor:
    cut = x[(*[slice(None)] * axis_of(x, dim), slice(start, end, int(step)))]
    return fj.broadcast_to(cut, expected_shape())  # the same size, without its clamps


@rule(aten.split.Tensor, aten.split_with_sizes, aten.unsafe_split, aten.unsafe_split_with_sizes)
def _split(x: fj.Tensor, sizes: Any, dim: int) -> list[fj.Tensor]:
    axis = axis_of(x, dim)
    counts = [expected_shape(i)[axis] for i in range(len(current_node().meta["val"]))]
    starts = itertools.accumulate(counts, initial=0)
    return [part(x, axis, start, count) for start, count in zip(starts, counts, strict=False)]


@rule(aten.cat.default)
def _cat(tensors: Sequence[fj.Tensor], dim: int) -> fj.Tensor:
    """An empty vector may stand among tensors of any rank."""
    dtype, rank = expected_dtype(), max(x.ndim for x in tensors)
    parts = [convert(x, dtype) for x in tensors if x.ndim == rank]
    return fj.concat(parts, dim if rank > 1 else 0)


@rule(aten.stack.default)
def _stack(tensors: Sequence[fj.Tensor], dim: int) -> fj.Tensor:
    dtype = expected_dtype()
    return fj.stack([convert(x, dtype) for x in tensors], dim)


@rule(aten.roll)
def _roll(x: fj.Tensor, shifts: Sequence[Any], dims: Sequence[int]) -> fj.Tensor:
    result = x if dims and x.ndim else fj.reshape(x, (x.size,))
    for shift, dim in zip(shifts, dims or [0], strict=True):
        result = fj.roll(result, shift, axis_of(result, dim))
    return fj.reshape(result, x.shape)


@rule(aten.diagonal.default)
def _diagonal(x: fj.Tensor, offset: int, first: int, second: int) -> fj.Tensor:
    length = expected_shape()[-1]
    x = fj.moveaxis(x, (first, second), (-2, -1))
    rows = part(x, x.ndim - 2, max(-offset, 0), length)
    return fj.einsum("...ii->...i", part(rows, x.ndim - 1, max(offset, 0), length))


@rule(aten.unfold)
def _unfold(x: fj.Tensor, dim: int, size: int, step: int) -> fj.Tensor:
    if x.ndim == 0:
        return with_an_axis(x)[:size]
    axis, shape = axis_of(x, dim), expected_shape()
    count = shape[axis]
    if size == step:
        apart = (*shape[: axis + 1], size, *shape[axis + 1 : -1])
        windows = fj.reshape(part(x, axis, 0, count * size), apart)
    else:
        windows = fj.take(x, positions(count, 1) * step + positions(size), axis)
    return fj.moveaxis(windows, axis + 1, -1)
