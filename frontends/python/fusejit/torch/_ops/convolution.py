"""Convolutions, plain and transposed."""

from collections.abc import Sequence
from typing import Any

import fusejit as fj

from .layers import per_axis, pull_back
from .registry import aten, rule

_PLAIN = fj.nn.conv1d, fj.nn.conv2d, fj.nn.conv3d
_TRANSPOSED = fj.nn.conv_transpose1d, fj.nn.conv_transpose2d, fj.nn.conv_transpose3d


@rule(aten.convolution, aten._convolution.default)
def convolution(x: fj.Tensor, w: fj.Tensor, bias: fj.Tensor | None, *options: Any) -> fj.Tensor:
    rank = w.ndim - 2
    stride, padding, dilation = (per_axis(each, rank) for each in options[:3])
    transposed, output_padding, groups = options[3:6]
    if not transposed:
        return _PLAIN[rank - 1](x, w, bias, stride, padding, dilation, int(groups))
    extra = per_axis(output_padding, rank)
    return _TRANSPOSED[rank - 1](x, w, bias, stride, padding, extra, int(groups), dilation)


@rule(aten.convolution_backward)
def convolution_backward(
    g: fj.Tensor, x: fj.Tensor, w: fj.Tensor, _bias_shape: Any, *options: Any
) -> list[fj.Tensor | None]:
    wanted: Sequence[bool] = options[-1]
    of_x, of_w = pull_back(lambda at: convolution(at[0], at[1], None, *options), (x, w), g)
    gradients = of_x, of_w, fj.sum(g, (0, *range(2, g.ndim)))
    return [each if is_wanted else None for each, is_wanted in zip(gradients, wanted, strict=True)]
