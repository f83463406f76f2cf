"""Embedding tables."""

from typing import Any

import fusejit as fj

from .layers import unwrapped, wide
from .registry import aten, rule


@rule(aten.embedding)
def embedding(table: fj.Tensor, indices: fj.Tensor, *_for_the_gradient: Any) -> fj.Tensor:
    return fj.take(table, unwrapped(indices, table.shape[0]), 0)


@rule(aten.embedding_dense_backward)
def embedding_backward(
    g: fj.Tensor, indices: fj.Tensor, count: Any, padding_index: Any, scales_by_frequency: bool
) -> fj.Tensor:
    width = g.shape[-1]
    indices = indices.reshape((indices.size,))
    rows = wide(g).reshape((indices.size, width))
    if scales_by_frequency:
        frequencies = fj.scatter_add(fj.zeros((count,), rows.dtype), indices, 1, 0)
        rows = rows / fj.take(frequencies, indices, 0)[:, None]
    if padding_index >= 0:
        rows = fj.where((indices == padding_index)[:, None], 0, rows)
    return fj.scatter_add(fj.zeros((count, width), rows.dtype), indices, rows, 0)
