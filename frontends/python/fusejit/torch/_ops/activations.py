"""The common activations and their gradients. The rare ones decompose."""

import math
from typing import Any

import fusejit as fj

from .common import pointwise
from .registry import aten

_GELU_SLOPE = math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715

pointwise(aten.relu)(fj.nn.relu)
pointwise(aten.sigmoid)(fj.nn.sigmoid)
pointwise(aten.silu)(fj.nn.silu)
pointwise(aten.gelu)(fj.nn.gelu)
pointwise(aten.hardtanh)(lambda x, low, high: fj.clip(x, low, high))
pointwise(aten.hardsigmoid)(lambda x: fj.clip(x + 3, 0, 6) / 6)
pointwise(aten.hardswish)(lambda x: x * fj.clip(x + 3, 0, 6) / 6)
pointwise(aten.leaky_relu)(lambda x, slope: fj.where(x > 0, x, x * slope))
pointwise(aten.threshold)(lambda x, threshold, value: fj.where(x <= threshold, value, x))

pointwise(aten.sigmoid_backward)(lambda grad, y: grad * (1 - y) * y)
pointwise(aten.tanh_backward)(lambda grad, y: grad * (1 - y * y))
pointwise(aten.threshold_backward)(lambda grad, x, threshold: fj.where(x <= threshold, 0, grad))
pointwise(aten.hardsigmoid_backward)(lambda grad, x: fj.where(abs(x) < 3, grad * (1 / 6), 0))


@pointwise(aten.elu)
def _elu(x: fj.Tensor, alpha: Any, scale: Any, input_scale: Any) -> fj.Tensor:
    return fj.where(x <= 0, fj.expm1(x * input_scale) * (alpha * scale), x * scale)


@pointwise(aten.leaky_relu_backward)
def _leaky_relu_backward(grad: fj.Tensor, x: fj.Tensor, slope: Any, is_result: bool) -> fj.Tensor:
    return fj.where(x > 0, grad, grad * slope)


@pointwise(aten.hardtanh_backward)
def _hardtanh_backward(grad: fj.Tensor, x: fj.Tensor, low: Any, high: Any) -> fj.Tensor:
    return fj.where((x <= low) | (x >= high), 0, grad)


@pointwise(aten.hardswish_backward)
def _hardswish_backward(grad: fj.Tensor, x: fj.Tensor) -> fj.Tensor:
    return fj.where(x <= -3, 0, fj.where(x < 3, grad * (x / 3 + 0.5), grad))


@pointwise(aten.silu_backward)
def _silu_backward(grad: fj.Tensor, x: fj.Tensor) -> fj.Tensor:
    gate = fj.nn.sigmoid(x)
    return grad * gate * (1 + x * (1 - gate))


@pointwise(aten.gelu_backward)
def _gelu_backward(grad: fj.Tensor, x: fj.Tensor, *, approximate: str) -> fj.Tensor:
    square = x * x
    if approximate == "tanh":
        gate = fj.tanh(x * (_GELU_SLOPE + _GELU_SLOPE * _GELU_CUBIC * square))
        slope = (1 - gate * gate) * (_GELU_SLOPE + 3 * _GELU_SLOPE * _GELU_CUBIC * square)
    else:
        gate = fj.erf(x * math.sqrt(0.5))
        slope = fj.exp(-0.5 * square) * _GELU_SLOPE
    return grad * (0.5 * (1 + gate + x * slope))
