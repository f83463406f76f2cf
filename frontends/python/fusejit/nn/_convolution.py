"""Convolutions. `x` may lack its batch axis."""

from .._core import Tensor, ops
from .._types import Operand, Padding, PerAxis


def conv1d(
    x: Operand,
    w: Operand,
    bias: Operand | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    """Like `conv2d`, on [batch, channels, length]."""
    return ops.conv1d(x, w, bias, stride, padding, dilation, groups)


def conv2d(
    x: Operand,
    w: Operand,
    bias: Operand | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    """Of `x`, [batch, channels, height, width], by `w`, [outputs, channels / groups, window...].

    `stride`, `padding` and `dilation` are one integer, or one for each spatial axis. An axis's
    padding may also be a pair, `(before, after)`. "same" pads for `ceil(size / stride)` results.
    """
    return ops.conv2d(x, w, bias, stride, padding, dilation, groups)


def conv3d(
    x: Operand,
    w: Operand,
    bias: Operand | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    """Like `conv2d`, on [batch, channels, depth, height, width]."""
    return ops.conv3d(x, w, bias, stride, padding, dilation, groups)


def conv_transpose1d(
    x: Operand,
    w: Operand,
    bias: Operand | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
) -> Tensor:
    """Like `conv_transpose2d`, on [batch, channels, length]."""
    return ops.conv_transpose1d(x, w, bias, stride, padding, output_padding, groups, dilation)


def conv_transpose2d(
    x: Operand,
    w: Operand,
    bias: Operand | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
) -> Tensor:
    """The adjoint of `conv2d` by `w`, which here is [channels, outputs / groups, window...].

    `padding` is cut off the result, and `output_padding` is added to its end.
    """
    return ops.conv_transpose2d(x, w, bias, stride, padding, output_padding, groups, dilation)


def conv_transpose3d(
    x: Operand,
    w: Operand,
    bias: Operand | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
) -> Tensor:
    """Like `conv_transpose2d`, on [batch, channels, depth, height, width]."""
    return ops.conv_transpose3d(x, w, bias, stride, padding, output_padding, groups, dilation)
