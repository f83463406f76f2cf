"""`grid_sample`, which reads images at coordinates that are data."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import fusejit as fj

from .common import widened
from .layers import pull_back
from .registry import Unsupported, aten, rule

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)


def _pixel(coordinate: fj.Tensor, size: Any, padding: int, align_corners: bool) -> fj.Tensor:
    """From the range -1 to 1 to pixels, and back inside unless the outside is zeros."""
    edge, span = (0.0, size - 1) if align_corners else (-0.5, size)
    pixel = (coordinate + 1) * (span / 2) + edge
    if padding == _ZEROS:
        return pixel
    if padding == _REFLECTION and span > 0:
        distance = abs(pixel - edge)
        lap = distance - fj.floor(distance / (2 * span)) * (2 * span)
        pixel = fj.where(lap < span, lap, 2 * span - lap) + edge
    # Unlike `clip`, this passes no gradient on at a bound.
    return fj.where(pixel <= 0, 0, fj.where(pixel >= size - 1, size - 1, pixel))


def _taps(pixel: fj.Tensor, mode: int) -> list[tuple[fj.Tensor, Any]]:
    """Places along one axis, with their weights."""
    if mode == _NEAREST:
        return [(fj.round(pixel), 1)]
    low = fj.floor(pixel)
    return [(low, 1 - (pixel - low)), (low + 1, pixel - low)]


@rule(aten.grid_sampler_2d, aten.grid_sampler_3d)
def _sample(x: fj.Tensor, grid: fj.Tensor, mode: int, padding: int, align: bool) -> fj.Tensor:
    if mode == _CUBIC:
        raise Unsupported("it is bicubic")
    (batch, channels, *sizes), shape = x.shape, grid.shape[1:-1]
    pixels = fj.reshape(widened(x), (batch, channels, math.prod(sizes)))
    points = fj.reshape(widened(grid), (batch, 1, math.prod(shape), len(sizes)))
    taps = [
        _taps(_pixel(points[..., -1 - axis], size, padding, align), mode)
        for axis, size in enumerate(sizes)
    ]
    terms = []
    for corner in itertools.product(*taps):
        flat: Any = 0
        is_inside: Any = True
        for (place, _), size in zip(corner, sizes, strict=True):
            flat = flat * size + place.astype(fj.int64)
            is_inside = is_inside & (place >= 0) & (place < size)
        values = fj.take_along_axis(pixels, fj.where(is_inside, flat, 0))
        terms.append(fj.where(is_inside, values, 0) * math.prod(weight for _, weight in corner))
    return fj.reshape(sum(terms[1:], terms[0]), (batch, channels, *shape))


@rule(aten.grid_sampler_2d_backward, aten.grid_sampler_3d_backward)
def _sample_backward(
    grad: fj.Tensor,
    x: fj.Tensor,
    grid: fj.Tensor,
    mode: int,
    padding: int,
    align: bool,
    wanted: Sequence[bool],
) -> Any:
    return pull_back(lambda at: _sample(at[0], at[1], mode, padding, align), (x, grid), grad)
