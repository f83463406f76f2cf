"""Ops that speak of memory. A rule gets them only where the operand fills all of it."""

from collections.abc import Sequence
from typing import Any

import fusejit as fj

from .._nodes import memory_order, value_of
from .common import convert, positions
from .registry import aten, current_node, rule


@rule(aten.copy_.default)
def write(target: fj.Tensor, source: Any) -> fj.Tensor:
    """The region stores the result into the input."""
    return fj.broadcast_to(convert(source, target.dtype), target.shape)


def _in_memory_order(x: fj.Tensor) -> tuple[fj.Tensor, list[int]]:
    order = memory_order(value_of(current_node().args[0]))
    return fj.permute_dims(x, order), order


def _offsets(shape: Sequence[Any], strides: Sequence[Any], first: Any) -> fj.Tensor:
    offsets = fj.zeros((), fj.int64) + (0 if first is None else first)
    for axis, (size, stride) in enumerate(zip(shape, strides, strict=True)):
        offsets = offsets + positions(size, len(shape) - 1 - axis) * stride
    return offsets


@rule(aten.as_strided.default)
def as_strided(x: fj.Tensor, shape: Sequence[Any], strides: Sequence[Any], first: Any) -> fj.Tensor:
    memory, _ = _in_memory_order(x)
    return fj.take(fj.reshape(memory, -1), _offsets(shape, strides, first), 0)


@rule(aten.as_strided_scatter.default)
def as_strided_scatter(
    x: fj.Tensor, source: fj.Tensor, shape: Sequence[Any], strides: Sequence[Any], first: Any
) -> fj.Tensor:
    memory, order = _in_memory_order(x)
    offsets = fj.reshape(_offsets(shape, strides, first), -1)
    updates = fj.reshape(convert(source, x.dtype), -1)
    flat = fj.scatter(fj.reshape(memory, -1), offsets, updates, 0)
    return fj.moveaxis(fj.reshape(flat, memory.shape), range(x.ndim), order)
