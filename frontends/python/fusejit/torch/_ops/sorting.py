"""Sorting and searching along short axes, by comparing all pairs. PyTorch does the long ones."""

from typing import Any

import fusejit as fj

from .common import FLOATS, axis_of, is_constant, positions, short_length, widened, with_an_axis
from .registry import aten, expected_shape, rule


def _ranks(x: fj.Tensor, descending: bool) -> fj.Tensor:
    """Where a stable sort along the last axis puts each element. NaN is the greatest."""
    length = short_length(x, -1)
    own, other = fj.expand_dims(widened(x), -1), fj.expand_dims(widened(x), -2)
    low, high = (own, other) if descending else (other, own)
    is_less, is_at_most = low < high, low <= high
    if x.dtype in FLOATS:
        is_less |= fj.isnan(high) & ~fj.isnan(low)
        is_at_most |= fj.isnan(high)
    comes_first = fj.where(positions(length) < positions(length, 1), is_at_most, is_less)
    return fj.sum(comes_first, -1, dtype=fj.int32)


def _first(x: fj.Tensor, dim: int, count: Any, descending: bool) -> tuple[fj.Tensor, ...]:
    """The first `count` of the sorted elements, and where they were."""
    rows = fj.moveaxis(with_an_axis(x), dim, -1)
    if descending and is_constant(count, 1):
        indices = fj.argmax(rows, -1, keepdims=True)
    else:
        is_there = fj.expand_dims(_ranks(rows, descending), -2) == positions(count, 1).astype(
            fj.int32
        )
        places = positions(rows.shape[-1]).astype(fj.int32)
        indices = fj.sum(fj.where(is_there, places, 0), -1, dtype=fj.int32)
    results = fj.take_along_axis(rows, indices), indices
    return tuple(fj.reshape(fj.moveaxis(y, -1, dim), expected_shape()) for y in results)


def _sorted(x: fj.Tensor, dim: int, descending: bool, *, stable: bool | None = None) -> Any:
    return _first(x, dim, with_an_axis(x).shape[axis_of(x, dim)], descending)


rule(aten.sort.default, aten.sort.stable)(_sorted)
rule(aten.topk)(lambda x, k, dim, largest, is_sorted: _first(x, dim, k, largest))


@rule(aten.searchsorted.Tensor, aten.searchsorted.Scalar)
def _search(
    bounds: fj.Tensor, x: Any, *, out_int32: bool, right: bool, side: str | None = None
) -> fj.Tensor:
    short_length(bounds, -1)
    if bounds.ndim > 1:
        bounds = fj.expand_dims(bounds, -2)
    x = fj.expand_dims(x, -1) if getattr(x, "ndim", 0) else x
    return fj.sum(~(bounds > x if right or side == "right" else bounds >= x), -1, dtype=fj.int32)


rule(aten.bucketize)(lambda x, bounds, **options: _search(bounds, x, **options))
