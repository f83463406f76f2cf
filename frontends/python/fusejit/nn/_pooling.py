"""Pools. `x` may lack its batch axis, except in the global ones."""

from .._core import Tensor, ops
from .._types import Operand, Padding, PerAxis


def max_pool1d(
    x: Operand,
    size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """Like `max_pool2d`, on [batch, channels, length]."""
    return ops.max_pool1d(x, size, stride, padding, dilation, ceil_mode)


def max_pool2d(
    x: Operand,
    size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """The maximum of each window of `size` on [batch, channels, height, width].

    `stride` defaults to `size`. With `ceil_mode`, a last window may overhang the end. NaN wins and
    padding never does. Ties share the gradient equally, where PyTorch gives it to the first.
    """
    return ops.max_pool2d(x, size, stride, padding, dilation, ceil_mode)


def max_pool3d(
    x: Operand,
    size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """Like `max_pool2d`, on [batch, channels, depth, height, width]."""
    return ops.max_pool3d(x, size, stride, padding, dilation, ceil_mode)


def avg_pool1d(
    x: Operand,
    size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    dilation: PerAxis = 1,
) -> Tensor:
    """Like `avg_pool2d`, on [batch, channels, length]."""
    return ops.avg_pool1d(x, size, stride, padding, ceil_mode, count_include_pad, dilation)


def avg_pool2d(
    x: Operand,
    size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    dilation: PerAxis = 1,
) -> Tensor:
    """The mean of each window of `size` on [batch, channels, height, width].

    `stride` defaults to `size`. What `ceil_mode` lets overhang never counts towards the divisor.
    """
    return ops.avg_pool2d(x, size, stride, padding, ceil_mode, count_include_pad, dilation)


def avg_pool3d(
    x: Operand,
    size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    dilation: PerAxis = 1,
) -> Tensor:
    """Like `avg_pool2d`, on [batch, channels, depth, height, width]."""
    return ops.avg_pool3d(x, size, stride, padding, ceil_mode, count_include_pad, dilation)


def adaptive_max_pool1d(x: Operand, output_size: PerAxis) -> Tensor:
    """Like `adaptive_max_pool2d`, on [batch, channels, length]."""
    return ops.adaptive_max_pool1d(x, output_size)


def adaptive_max_pool2d(x: Operand, output_size: PerAxis) -> Tensor:
    """The maxima of windows that cover the height and width, and leave `output_size`."""
    return ops.adaptive_max_pool2d(x, output_size)


def adaptive_max_pool3d(x: Operand, output_size: PerAxis) -> Tensor:
    """Like `adaptive_max_pool2d`, on [batch, channels, depth, height, width]."""
    return ops.adaptive_max_pool3d(x, output_size)


def adaptive_avg_pool1d(x: Operand, output_size: PerAxis) -> Tensor:
    """Like `adaptive_avg_pool2d`, on [batch, channels, length]."""
    return ops.adaptive_avg_pool1d(x, output_size)


def adaptive_avg_pool2d(x: Operand, output_size: PerAxis) -> Tensor:
    """The means of windows that cover the height and width, and leave `output_size`."""
    return ops.adaptive_avg_pool2d(x, output_size)


def adaptive_avg_pool3d(x: Operand, output_size: PerAxis) -> Tensor:
    """Like `adaptive_avg_pool2d`, on [batch, channels, depth, height, width]."""
    return ops.adaptive_avg_pool3d(x, output_size)


def global_max_pool(x: Operand) -> Tensor:
    """The maximum over all axes after [batch, channels], which stay with size 1."""
    return ops.global_max_pool(x)


def global_avg_pool(x: Operand) -> Tensor:
    """The mean over all axes after [batch, channels], which stay with size 1."""
    return ops.global_avg_pool(x)
