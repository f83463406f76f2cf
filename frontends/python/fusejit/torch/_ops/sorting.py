"""Sorting and searching along short axes, and the top few of any. PyTorch does the rest."""

from typing import Any

import fusejit as fj

from .common import FLOATS, axis_of, is_constant, positions, short_length, widened, with_an_axis
from .registry import aten, expected_shape, rule

_FEW = 8
_LONGEST_SORTED = 64
_LONGEST_SEARCHED = 256


def _ranks(x: fj.Tensor, descending: bool) -> fj.Tensor:
    """Where a stable sort along the last axis puts each element. NaN is the greatest."""
    length = short_length(x, -1, _LONGEST_SORTED)
    own, other = fj.expand_dims(widened(x), -1), fj.expand_dims(widened(x), -2)
    low, high = (own, other) if descending else (other, own)
    is_less, is_at_most = low < high, low <= high
    if x.dtype in FLOATS:
        is_less |= fj.isnan(high) & ~fj.isnan(low)
        is_at_most |= fj.isnan(high)
    comes_first = fj.where(positions(length) < positions(length, 1), is_at_most, is_less)
    return fj.sum(comes_first, -1, dtype=fj.int32)


def _by_ranks(x: fj.Tensor, count: Any, descending: bool) -> fj.Tensor:
    is_there = fj.expand_dims(_ranks(x, descending), -2) == positions(count, 1).astype(fj.int32)
    places = positions(x.shape[-1]).astype(fj.int32)
    return fj.sum(fj.where(is_there, places, 0), -1, dtype=fj.int32)


def _one_by_one(x: fj.Tensor, count: int, descending: bool) -> fj.Tensor:
    """Takes the best of what is left, `count` times."""
    is_nan, places = fj.isnan(x), positions(x.shape[-1])
    keys = widened(x) if x.dtype in FLOATS else x.astype(fj.int64)
    keys = keys if descending else -keys if x.dtype in FLOATS else ~keys
    worst = -fj.inf if x.dtype in FLOATS else fj.iinfo(fj.int64).min
    if x.dtype in FLOATS:
        keys = fj.where(is_nan, fj.inf if descending else worst, keys)
    # NaN shares the key of infinity, and is told from it as a tie is broken.
    preference = fj.where(is_nan, 2 if descending else 1, 1 if descending else 2).astype(fj.int32)
    chosen = []
    for _ in range(count):
        best = fj.max(fj.where(preference > 0, keys, worst), -1, keepdims=True)
        chosen.append(fj.argmax(fj.where(keys == best, preference, 0), -1, keepdims=True))
        preference = fj.where(places == chosen[-1], 0, preference)
    return fj.concat(chosen, -1)


def _first(x: fj.Tensor, dim: int, count: Any, descending: bool) -> tuple[fj.Tensor, ...]:
    """The first `count` of the sorted elements, and where they were."""
    rows = fj.moveaxis(with_an_axis(x), dim, -1)
    is_few = isinstance(count, int) and 0 < count <= _FEW and not is_constant(rows.shape[-1], count)
    indices = (_one_by_one if is_few else _by_ranks)(rows, count, descending)
    results = fj.take_along_axis(rows, indices), indices
    return tuple(fj.reshape(fj.moveaxis(y, -1, dim), expected_shape()) for y in results)


def _sorted(x: fj.Tensor, dim: int, descending: bool, *, stable: bool | None = None) -> Any:
    return _first(x, dim, with_an_axis(x).shape[axis_of(x, dim)], descending)


rule(aten.sort.default, aten.sort.stable)(_sorted)
rule(aten.topk)(lambda x, k, dim, largest, is_sorted: _first(x, dim, k, largest))


def _column(x: Any) -> Any:
    """With a last axis of size 1, unless it promotes as a number does."""
    return fj.expand_dims(x, -1) if getattr(x, "ndim", 0) else x


@rule(aten.searchsorted.Tensor, aten.searchsorted.Scalar)
def _search(
    bounds: fj.Tensor, x: Any, *, out_int32: bool, right: bool, side: str | None = None
) -> fj.Tensor:
    short_length(bounds, -1, _LONGEST_SEARCHED)
    if bounds.ndim > 1:
        bounds = fj.expand_dims(bounds, -2)
    x = _column(x)
    return fj.sum(~(bounds > x if right or side == "right" else bounds >= x), -1, dtype=fj.int32)


rule(aten.bucketize)(lambda x, bounds, **options: _search(bounds, x, **options))


@rule(aten.isin)
def _is_in(x: Any, choices: Any, *, assume_unique: bool, invert: bool) -> fj.Tensor:
    if isinstance(choices, fj.Tensor):
        choices = fj.reshape(choices, (choices.size,))
        short_length(choices, 0, _LONGEST_SEARCHED)
    is_found = fj.any(with_an_axis(fj.equal(_column(x), choices)), -1)
    return ~is_found if invert else is_found
