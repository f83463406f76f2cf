"""Layer, RMS and group norm: those whose statistics are of one example."""

from collections.abc import Sequence
from typing import Any

import fusejit as fj

from .layers import along, wide
from .registry import aten, rule

Optional = fj.Tensor | None


def _affine(x: fj.Tensor, weight: Optional, bias: Optional = None) -> fj.Tensor:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _axes(x: fj.Tensor, normalized: Sequence[Any]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Those that count the rows, and those within a row."""
    axes = tuple(range(x.ndim))
    return axes[: -len(normalized)], axes[-len(normalized) :]


@rule(aten.native_layer_norm)
def layer_norm(
    x: fj.Tensor, normalized: Sequence[Any], weight: Optional, bias: Optional, eps: float
) -> tuple[fj.Tensor, ...]:
    _, within = _axes(x, normalized)
    mean = fj.mean(wide(x), within, keepdims=True)
    centred = wide(x) - mean
    rstd = fj.rsqrt(fj.mean(fj.square(centred), within, keepdims=True) + eps)
    return _affine(centred * rstd, weight, bias), mean, rstd


@rule(aten.native_layer_norm_backward)
def layer_norm_backward(
    g: fj.Tensor,
    x: fj.Tensor,
    normalized: Sequence[Any],
    mean: Optional,
    rstd: fj.Tensor,
    weight: Optional,
    _bias: Optional,
    wanted: Sequence[bool],
) -> list[Optional]:
    rows, within = _axes(x, normalized)
    g = wide(g)
    unit = (wide(x) if mean is None else wide(x) - mean) * rstd
    of_unit = _affine(g, weight)
    across = of_unit - unit * fj.mean(of_unit * unit, within, keepdims=True)
    if mean is not None:
        across -= fj.mean(of_unit, within, keepdims=True)
    gradients = across * rstd, fj.sum(g * unit, rows), fj.sum(g, rows)
    return [each if is_wanted else None for each, is_wanted in zip(gradients, wanted, strict=False)]


@rule(aten._fused_rms_norm)
def rms_norm(
    x: fj.Tensor, normalized: Sequence[Any], weight: Optional, eps: float | None
) -> tuple[fj.Tensor, ...]:
    x = wide(x)
    eps = fj.finfo(x.dtype).eps if eps is None else eps
    rstd = fj.rsqrt(fj.mean(fj.square(x), _axes(x, normalized)[1], keepdims=True) + eps)
    return _affine(x * rstd, weight), rstd


@rule(aten._fused_rms_norm_backward)
def rms_norm_backward(
    g: fj.Tensor,
    x: fj.Tensor,
    normalized: Sequence[Any],
    rstd: fj.Tensor,
    weight: Optional,
    wanted: Sequence[bool],
) -> list[Optional]:
    return layer_norm_backward(g, x, normalized, None, rstd, weight, None, wanted)


class _Groups:
    """Sums go over each channel first, which suits images with their channels first or last."""

    def __init__(self, x: fj.Tensor, count: int) -> None:
        batch, channels, *_ = x.shape
        self.shape = batch, count, channels // count
        self.pixels = tuple(range(2, x.ndim))

    def of_channels(self, values: fj.Tensor) -> fj.Tensor:
        """[channels] or [batch, channels] as [..., groups, channels of a group]."""
        return wide(values).reshape((*values.shape[:-1], *self.shape[1:]))

    def sums(self, x: fj.Tensor) -> fj.Tensor:
        return self.of_channels(fj.sum(x, self.pixels))

    def spread(self, values: fj.Tensor) -> fj.Tensor:
        """From the shape of `sums`, or one that broadcasts to it, to that of the images."""
        batch, count, size = self.shape
        ones = [1] * len(self.pixels)
        return fj.broadcast_to(values, self.shape).reshape((batch, count * size, *ones))


@rule(aten.native_group_norm)
def group_norm(
    x: fj.Tensor,
    weight: Optional,
    bias: Optional,
    _batch: Any,
    _channels: Any,
    pixels: Any,
    count: int,
    eps: float,
) -> tuple[fj.Tensor, ...]:
    groups = _Groups(x, count)
    mean = fj.mean(groups.sums(wide(x)), 2, keepdims=True) / pixels
    centred = wide(x) - groups.spread(mean)
    rstd = fj.rsqrt(fj.mean(groups.sums(fj.square(centred)), 2, keepdims=True) / pixels + eps)
    y = centred * groups.spread(rstd if weight is None else rstd * groups.of_channels(weight))
    if bias is not None:
        y += groups.spread(groups.of_channels(bias))
    return y, mean[..., 0], rstd[..., 0]


@rule(aten.native_group_norm_backward)
def group_norm_backward(
    g: fj.Tensor,
    x: fj.Tensor,
    mean: fj.Tensor,
    rstd: fj.Tensor,
    weight: Optional,
    _batch: Any,
    channels: Any,
    pixels: Any,
    count: int,
    wanted: Sequence[bool],
) -> list[Optional]:
    groups = _Groups(x, count)
    g, rstd = wide(g), wide(rstd)[..., None]
    centred = wide(x) - groups.spread(wide(mean)[..., None])
    of_bias, of_weight = groups.sums(g), groups.sums(g * centred) * rstd
    gain = rstd if weight is None else rstd * groups.of_channels(weight)
    level = fj.mean(of_bias * gain, 2, keepdims=True) / pixels
    slope = fj.mean(of_weight * gain, 2, keepdims=True) * rstd / pixels
    of_x = g * groups.spread(gain) - centred * groups.spread(slope) - groups.spread(level)
    gradients = of_x, *(fj.sum(each, 0).reshape((channels,)) for each in (of_weight, of_bias))
    return [each if is_wanted else None for each, is_wanted in zip(gradients, wanted, strict=True)]


@rule(aten._weight_norm_interface_backward.default)
def weight_norm_backward(
    g: fj.Tensor, direction: fj.Tensor, length: fj.Tensor, norm: fj.Tensor, dim: int
) -> tuple[fj.Tensor, fj.Tensor]:
    others = tuple(axis for axis in range(g.ndim) if axis != dim % g.ndim)
    norm = along(wide(norm).reshape((norm.size,)), dim, g.ndim)
    unit = wide(direction) / norm
    parallel = fj.sum(wide(g) * unit, others, keepdims=True)
    scale = wide(length).reshape(norm.shape) / norm
    return scale * (wide(g) - unit * parallel), parallel.reshape(length.shape)
