"""Sums and means of an embedding table's rows, in bags that begin at given offsets."""

from typing import Any

import fusejit as fj

from .common import is_constant
from .embedding import embedding, embedding_backward
from .indexing import unwrapped
from .layers import wide
from .registry import Unsupported, aten, expected_shape, is_used, rule

_SUM, _MEAN = 0, 1


def _check(mode: int, scales_by_frequency: bool = False, is_sparse: bool = False) -> None:
    if mode not in (_SUM, _MEAN):
        raise Unsupported("fusejit has no scatter that reduces by amax")
    if scales_by_frequency or is_sparse:
        raise Unsupported("its gradient is sparse or scaled by frequency")


class _Bags:
    """Which of `count` bags each index is in, and whether it counts there."""

    def __init__(self, indices: fj.Tensor, offsets: fj.Tensor, count: Any, padding: Any) -> None:
        if is_constant(count, 0):
            raise Unsupported("there are no bags")
        starts = fj.scatter_add(fj.zeros((indices.size + 1,), fj.int64), unwrapped(offsets), 1, 0)
        owners = fj.cumulative_sum(starts)[:-1] - 1
        self.count = count
        # An offset to spare ends the last bag. An index before the first is out of range.
        self.owners = unwrapped(fj.minimum(owners, count - 1))
        self.is_kept = (owners < count) & (indices != padding)

    def total(self, rows: fj.Tensor) -> fj.Tensor:
        zeros = fj.zeros((self.count, rows.shape[1]), rows.dtype)
        return fj.scatter_add(zeros, self.owners, fj.where(self.is_kept[:, None], rows, 0), 0)

    def sizes(self) -> fj.Tensor:
        zeros = fj.zeros((self.count,), fj.int64)
        return fj.scatter_add(zeros, self.owners, self.is_kept.astype(fj.int64), 0)

    def averaged(self, rows: fj.Tensor, mode: int) -> fj.Tensor:
        return rows / fj.maximum(self.sizes(), 1)[:, None] if mode == _MEAN else rows

    def spread(self, rows: fj.Tensor) -> fj.Tensor:
        return fj.where(self.is_kept[:, None], fj.take(rows, self.owners, 0), 0)


def _weighted(rows: fj.Tensor, weights: fj.Tensor | None) -> fj.Tensor:
    return rows if weights is None else rows * wide(weights)[:, None]


def _by_product(index: int, values: fj.Tensor) -> fj.Tensor | None:
    """Each device leaves other ones empty, or longer than they need be."""
    if not is_used(index):
        return None
    (length,) = expected_shape(index)
    if is_constant(length, 0):
        return fj.zeros((0,), fj.int64)
    return fj.pad(values, (0, length - values.size))


@rule(aten._embedding_bag.default, aten._embedding_bag_forward_only.default)
def embedding_bag(
    table: fj.Tensor,
    indices: fj.Tensor,
    offsets: fj.Tensor,
    scales_by_frequency: bool,
    mode: int,
    is_sparse: bool,
    weights: fj.Tensor | None,
    _includes_last_offset: bool,
    padding: Any,
) -> tuple[fj.Tensor | None, ...]:
    _check(mode, scales_by_frequency, is_sparse)
    bags = _Bags(indices, offsets, expected_shape()[0], padding)
    total = bags.total(_weighted(wide(embedding(table, indices)), weights))
    extras = bags.owners, bags.sizes(), bags.sizes()
    return bags.averaged(total, mode), *(_by_product(i, x) for i, x in enumerate(extras, 1))


@rule(aten._embedding_bag_backward)
def embedding_bag_backward(
    g: fj.Tensor,
    indices: fj.Tensor,
    offsets: fj.Tensor,
    _owners: fj.Tensor,
    _sizes: fj.Tensor,
    _maxima: fj.Tensor,
    count: Any,
    scales_by_frequency: bool,
    mode: int,
    is_sparse: bool,
    weights: fj.Tensor | None,
    padding: Any,
) -> fj.Tensor:
    _check(mode, scales_by_frequency, is_sparse)
    bags = _Bags(indices, offsets, g.shape[0], padding)
    rows = _weighted(bags.spread(bags.averaged(wide(g), mode)), weights)
    return embedding_backward(rows, indices, count, -1, False)


@rule(aten._embedding_bag_per_sample_weights_backward.default)
def weights_backward(
    g: fj.Tensor,
    table: fj.Tensor,
    indices: fj.Tensor,
    offsets: fj.Tensor,
    _owners: fj.Tensor,
    _mode: int,
    padding: Any,
) -> fj.Tensor:
    bags = _Bags(indices, offsets, g.shape[0], padding)
    products = fj.sum(bags.spread(wide(g)) * wide(embedding(table, indices)), -1)
    return fj.where(bags.is_kept, products, 0)
