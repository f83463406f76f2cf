"""Padding, and writing one tensor into a part of another: the views' gradients and mutations."""

from collections.abc import Callable, Sequence
from typing import Any

import fusejit as fj

from .common import axis_of, convert, padded, part, positions, replaced
from .layers import pull_back
from .registry import aten, rule


def _pairs(x: fj.Tensor, widths: Sequence[Any]) -> dict[int, tuple[Any, Any]]:
    """PyTorch lists the widths from the last axis on."""
    return {x.ndim - 1 - i: (widths[2 * i], widths[2 * i + 1]) for i in range(len(widths) // 2)}


rule(aten.constant_pad_nd)(lambda x, widths, value: padded(x, _pairs(x, widths), value))


def _spread(x: fj.Tensor, axis: int, length: Any, start: Any, step: Any = 1) -> fj.Tensor:
    """Zeros of that length along `axis`, with `x` where a slice would read."""
    start = max(start + length, 0) if start < 0 else min(start, length)
    if step == 1:
        return padded(x, {axis: (start, length - start - x.shape[axis])})
    apart = padded(fj.expand_dims(x, axis + 1), {axis + 1: (0, step - 1)})
    x = fj.reshape(apart, replaced(x.shape, axis, x.shape[axis] * step))
    # The last gap may overhang or not. A spare step makes one formula of both.
    return part(padded(x, {axis: (start, length + step - start - x.shape[axis])}), axis, 0, length)


@rule(aten.slice_backward)
def _slice_backward(
    grad: fj.Tensor, shape: Sequence[Any], dim: int, start: Any, end: Any, step: Any
) -> fj.Tensor:
    return _spread(grad, axis_of(grad, dim), shape[dim], start, step)


@rule(aten.select_backward)
def _select_backward(grad: fj.Tensor, shape: Sequence[Any], dim: int, index: Any) -> fj.Tensor:
    return _spread(fj.expand_dims(grad, dim), dim % len(shape), shape[dim], index)


@rule(aten.slice_scatter)
def _slice_scatter(
    x: fj.Tensor, source: fj.Tensor, dim: int, start: Any, end: Any, step: Any
) -> fj.Tensor:
    axis = axis_of(x, dim)
    place = x.shape[axis], 0 if start is None else start, step
    marks = fj.ones((source.shape[axis], *[1] * (x.ndim - 1 - axis)), fj.bool)
    return fj.where(_spread(marks, 0, *place), _spread(convert(source, x.dtype), axis, *place), x)


@rule(aten.select_scatter)
def _select_scatter(x: fj.Tensor, source: fj.Tensor, dim: int, index: Any) -> fj.Tensor:
    axis = axis_of(x, dim)
    length = x.shape[axis]
    is_chosen = positions(length, x.ndim - 1 - axis) == (index + length if index < 0 else index)
    return fj.where(is_chosen, fj.expand_dims(convert(source, x.dtype), axis), x)


@rule(aten.diagonal_scatter)
def _diagonal_scatter(
    x: fj.Tensor, source: fj.Tensor, offset: int, first: int, second: int
) -> fj.Tensor:
    x = fj.moveaxis(x, (first, second), (-2, -1))
    rows, columns = x.shape[-2:]
    values = _spread(convert(source, x.dtype), source.ndim - 1, columns, max(offset, 0))
    result = fj.where(fj.eye(rows, columns, offset, fj.bool), fj.expand_dims(values, -2), x)
    return fj.moveaxis(result, (-2, -1), (first, second))


def _reflected(x: fj.Tensor, axis: int, before: Any, after: Any) -> list[fj.Tensor]:
    ends = part(x, axis, 1, before), part(x, axis, x.shape[axis] - 1 - after, after)
    return [fj.flip(end, axis) for end in ends]


def _replicated(x: fj.Tensor, axis: int, before: Any, after: Any) -> list[fj.Tensor]:
    return [
        fj.broadcast_to(part(x, axis, edge, 1), replaced(x.shape, axis, width))
        for edge, width in ((0, before), (x.shape[axis] - 1, after))
    ]


def _add_border_rules(name: str, borders: Callable[..., list[fj.Tensor]]) -> None:
    def forward(x: fj.Tensor, widths: Sequence[Any]) -> fj.Tensor:
        for axis, pair in _pairs(x, widths).items():
            added = [0 if width < 0 else width for width in pair]
            before, after = borders(x, axis, *added)
            cuts = pair[0] - added[0], pair[1] - added[1]
            x = padded(fj.concat([before, x, after], axis), {axis: cuts})
        return x

    def backward(grad: fj.Tensor, x: fj.Tensor, widths: Sequence[Any]) -> fj.Tensor:
        return pull_back(lambda x: forward(x, widths), x, grad)

    for rank in (1, 2, 3):
        rule(getattr(aten, f"{name}_pad{rank}d"))(forward)
        rule(getattr(aten, f"{name}_pad{rank}d_backward"))(backward)


_add_border_rules("reflection", _reflected)
_add_border_rules("replication", _replicated)
