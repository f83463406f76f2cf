"""Pools."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import fusejit as fj

from .common import padded, part
from .layers import along, per_axis, pull_back, wide
from .registry import aten, current_node, expected_shape, rule

# A longer window is gathered, since a slice for each tap would be too much code.
_MOST_SLICES = 16
# Where more windows overlap, their gradients are scattered.
_MOST_COVERS = 9

_AVERAGE = {2: fj.nn.avg_pool2d, 3: fj.nn.avg_pool3d}
_ADAPTIVE_AVERAGE = {2: fj.nn.adaptive_avg_pool2d, 3: fj.nn.adaptive_avg_pool3d}

# Values, and their positions within an image.
Found = tuple[fj.Tensor, fj.Tensor]


def _rank() -> int:
    return 3 if "3d" in current_node().target.name() else 2


def _geometry(size: Any, stride: Any, padding: Any, dilation: Any = 1) -> list[list[int]]:
    return [per_axis(each, _rank()) for each in (size, stride or size, padding, dilation)]


def _padded(
    x: fj.Tensor, counts: Sequence[Any], geometry: list[list[int]], value: float
) -> fj.Tensor:
    """As far as that many windows reach on each axis, and no further."""
    widths = [(0, 0)] * (x.ndim - len(counts))
    ends = []
    for count, size, stride, before, dilation in zip(counts, *geometry, strict=True):
        widths.append((before, before + stride - 1))
        ends.append(slice((count - 1) * stride + (size - 1) * dilation + 1))
    return fj.pad(x, widths, constant_values=value)[(..., *ends)]


def _better(best: Found, tap: Found) -> Found:
    """As in PyTorch, the first of equal values wins, and the last NaN."""
    wins = (tap[0] > best[0]) | fj.isnan(tap[0])
    return fj.where(wins, tap[0], best[0]), fj.where(wins, tap[1], best[1])


def _best_at(found: Found, taps: fj.Tensor, axis: int) -> Found:
    """`taps` is [windows, length of a window]."""
    values, positions = (fj.take(each, taps, axis) for each in found)
    most = fj.max(values, axis, keepdims=True)
    turn = along(fj.arange(taps.shape[1]), axis, values.ndim)
    first = fj.argmax(values, axis, keepdims=True)
    last_nan = fj.max(fj.where(fj.isnan(values), turn, 0), axis, keepdims=True)
    wins = turn == fj.where(fj.isnan(most), last_nan, first)
    return fj.squeeze(most, axis), fj.max(fj.where(wins, positions, 0), axis)


def _best_in_windows(found: Found, axis: int, count: Any, size: int, *steps: int) -> Found:
    stride, dilation = steps
    if size > _MOST_SLICES:
        return _best_at(
            found, fj.arange(count)[:, None] * stride + fj.arange(size) * dilation, axis
        )

    def tap(start: int) -> Found:
        key = ..., slice(start, start + (count - 1) * stride + 1, stride), *[slice(None)] * ~axis
        return found[0][key], found[1][key]

    return functools.reduce(_better, map(tap, range(0, size * dilation, dilation)))


def _positions(image: Sequence[Any], places: Sequence[fj.Tensor]) -> fj.Tensor:
    """In row-major order, of these places on each axis."""
    rank = len(image)
    terms = (along(at, i, rank) * math.prod(image[i + 1 :]) for i, at in enumerate(places))
    return functools.reduce(fj.add, terms)


def _arange(count: Any, image: Sequence[Any]) -> fj.Tensor:
    """Twice as many narrow positions fit a vector."""
    return fj.arange(count, dtype=fj.int32 if math.prod(image) < 1 << 30 else fj.int64)


@rule(aten.max_pool2d_with_indices, aten.max_pool3d_with_indices)
def max_pool(x: fj.Tensor, *options: Any) -> Found:
    rank, geometry = _rank(), _geometry(*options[:4])
    sizes, strides, paddings, dilations = geometry
    image, counts = x.shape[-rank:], expected_shape()[-rank:]
    lowest = -fj.inf if fj.isdtype(x.dtype, "real floating") else fj.iinfo(x.dtype).min
    x = _padded(x, counts, geometry, lowest)
    # Padding wins only a window of -inf, and then names the first tap inside the image.
    places = [_arange(n, image) - p for n, p in zip(x.shape[-rank:], paddings, strict=True)]
    places = [fj.where(at < 0, at % d, at) for at, d in zip(places, dilations, strict=True)]
    found = x, fj.broadcast_to(_positions(image, places), x.shape)
    for i in range(-1, -rank - 1, -1):
        found = _best_in_windows(found, i, counts[i], sizes[i], strides[i], dilations[i])
    return found


@rule(aten.adaptive_max_pool2d, aten.adaptive_max_pool3d)
def adaptive_max_pool(x: fj.Tensor, counts: Sequence[int]) -> Found:
    image = x.shape[-_rank() :]
    found = x, fj.broadcast_to(_positions(image, [_arange(n, image) for n in image]), x.shape)
    for axis, count in zip(range(-1, -4, -1), per_axis(counts, _rank())[::-1], strict=False):
        size, bins = image[axis], fj.arange(count)[:, None]
        taps = bins * size // count + fj.arange((size + 2 * count - 2) // count)
        found = _best_at(found, fj.minimum(taps, ((bins + 1) * size - 1) // count), axis)
    return found


@rule(aten.adaptive_max_pool2d_backward, aten.adaptive_max_pool3d_backward)
def to_winners(g: fj.Tensor, x: fj.Tensor, positions: fj.Tensor) -> fj.Tensor:
    def flat(images: fj.Tensor) -> fj.Tensor:
        return images.reshape((*images.shape[: -_rank()], math.prod(images.shape[-_rank() :])))

    zeros = fj.zeros_like(flat(wide(x)))
    return fj.scatter_add(zeros, flat(positions), flat(wide(g)), -1).reshape(x.shape)


@rule(aten.max_pool2d_with_indices_backward, aten.max_pool3d_with_indices_backward)
def max_pool_backward(g: fj.Tensor, x: fj.Tensor, *options: Any) -> fj.Tensor:
    """Each element asks the windows that cover it. Unlike a scatter, this fuses with its reader."""
    rank, positions = _rank(), options[-1]
    sizes, strides, paddings, dilations = _geometry(*options[:4])
    layers = [(n - 1) * d // s + 1 for n, s, d in zip(sizes, strides, dilations, strict=True)]
    if math.prod(layers) > _MOST_COVERS:
        return to_winners(g, x, positions)
    image = x.shape[-rank:]
    own = _positions(image, [_arange(n, image) for n in image])

    def covering(values: fj.Tensor, shifts: Sequence[int]) -> fj.Tensor:
        """Of the last window to start at or before each element, or of one that many earlier."""
        for i in range(-rank, 0):
            values = fj.repeat(
                padded(values, {values.ndim + i: (shifts[i], layers[i])}), strides[i], i
            )
            values = part(values, values.ndim + i, paddings[i], image[i])
        return values

    shares = (
        fj.where(covering(positions, shifts).astype(own.dtype) == own, covering(wide(g), shifts), 0)
        for shifts in itertools.product(*map(range, layers))
    )
    return functools.reduce(fj.add, shares)


def _averaging(counts: Sequence[Any], *options: Any) -> Callable[[fj.Tensor], fj.Tensor]:
    geometry, (ceil_mode, counts_padding, divisor) = _geometry(*options[:3]), options[3:]
    pool, (sizes, strides, paddings, _) = _AVERAGE[_rank()], geometry
    if divisor is None:
        return lambda x: pool(x, sizes, strides, paddings, ceil_mode, counts_padding)
    share = math.prod(sizes) / divisor
    return lambda x: pool(_padded(x, counts[-_rank() :], geometry, 0), sizes, strides) * share


@rule(aten.avg_pool2d, aten.avg_pool3d)
def avg_pool(x: fj.Tensor, *options: Any) -> fj.Tensor:
    return _averaging(expected_shape(), *options)(wide(x))


@rule(aten.avg_pool2d_backward, aten.avg_pool3d_backward)
def avg_pool_backward(g: fj.Tensor, x: fj.Tensor, *options: Any) -> Any:
    return pull_back(_averaging(g.shape, *options), wide(x), wide(g))


@rule(aten._adaptive_avg_pool2d, aten._adaptive_avg_pool3d)
def adaptive_avg_pool(x: fj.Tensor, counts: Sequence[Any]) -> fj.Tensor:
    return _ADAPTIVE_AVERAGE[_rank()](x, per_axis(counts, _rank()))


@rule(aten._adaptive_avg_pool2d_backward, aten._adaptive_avg_pool3d_backward)
def adaptive_avg_pool_backward(g: fj.Tensor, x: fj.Tensor) -> Any:
    return pull_back(lambda at: adaptive_avg_pool(at, g.shape[-_rank() :]), wide(x), wide(g))
