"""Layers and losses, with PyTorch's meaning. Half types are computed in float32."""

from collections.abc import Sequence
from typing import Literal

from .._core import Tensor, ops
from .._manipulation import one_hot
from .._types import Axes, Operand, Shape
from . import init
from ._batch_norm import RunningStats, batch_norm, batch_norm_training, local_response_norm
from ._convolution import (
    conv1d,
    conv2d,
    conv3d,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
)
from ._pooling import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    global_avg_pool,
    global_max_pool,
    max_pool1d,
    max_pool2d,
    max_pool3d,
)

__all__ = [
    "RunningStats",
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "attention",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "batch_norm",
    "batch_norm_training",
    "binary_cross_entropy_with_logits",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "cross_entropy",
    "dropout",
    "gelu",
    "global_avg_pool",
    "global_max_pool",
    "init",
    "layer_norm",
    "linear",
    "local_response_norm",
    "log_softmax",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "one_hot",
    "relu",
    "resize",
    "rms_norm",
    "sigmoid",
    "silu",
    "softmax",
]


def relu(x: Operand) -> Tensor:
    """`maximum(x, 0)`"""
    return ops.relu(x)


def sigmoid(x: Operand) -> Tensor:
    """`1 / (1 + exp(-x))`"""
    return ops.sigmoid(x)


def silu(x: Operand) -> Tensor:
    """`x * sigmoid(x)`"""
    return ops.silu(x)


def gelu(x: Operand, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    """`x` times the normal distribution's share below it."""
    return ops.gelu(x, approximate)


def softmax(x: Operand, axis: Axes | None = -1) -> Tensor:
    """`exp(x)`, scaled to sum to 1 along `axis`."""
    return ops.softmax(x, axis)


def log_softmax(x: Operand, axis: Axes | None = -1) -> Tensor:
    """The logarithm of `softmax`, without underflow."""
    return ops.log_softmax(x, axis)


def layer_norm(
    x: Operand, scale: Operand | None = None, bias: Operand | None = None, eps: Operand = 1e-5
) -> Tensor:
    """Normalises over the last axis, or over as many last axes as `scale` or `bias` has."""
    return ops.layer_norm(x, scale, bias, eps)


def rms_norm(x: Operand, scale: Operand | None = None, eps: Operand | None = None) -> Tensor:
    """`layer_norm` without centring. `eps` defaults to the epsilon of float32, or of float64."""
    return ops.rms_norm(x, scale, eps)


def linear(x: Operand, w: Operand, bias: Operand | None = None) -> Tensor:
    """`x @ w + bias`"""
    return ops.linear(x, w, bias)


def dropout(x: Operand, rate: Operand, key: Operand) -> Tensor:
    """Zeroes each element with probability `rate`, and scales the others by `1 / (1 - rate)`."""
    return ops.dropout(x, rate, key)


def attention(
    q: Operand,
    k: Operand,
    v: Operand,
    attn_mask: Operand | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | Tensor | None = None,
    key: Operand | None = None,
) -> Tensor:
    """`softmax(q @ k.mT * scale + attn_mask) @ v`, on [batch, heads, length, depth].

    A bool mask is true where a query sees a key; a query that sees none gives zeros. `scale`
    defaults to `1 / sqrt(depth)`. `k` and `v` may have fewer heads than `q`. Dropout needs a `key`.
    """
    if isinstance(scale, Tensor):  # as a function of a symbolic depth is
        q, scale = scale * q, 1.0
    return ops.attention(q, k, v, attn_mask, dropout_p, is_causal, scale, key)


def resize(
    x: Operand,
    size: Shape | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: Literal["nearest", "nearest-exact", "linear", "bilinear", "trilinear"] = "nearest",
    align_corners: bool = False,
) -> Tensor:
    """PyTorch's `interpolate`, on [batch, channels, 1 to 3 spatial axes].

    Give either `size` or `scale_factor`, with one entry for all the spatial axes or one for each.
    """
    return ops.resize(x, size, scale_factor, mode, align_corners)


def cross_entropy(
    logits: Operand, labels: Operand, label_smoothing: Operand = 0, axis: int | None = None
) -> Tensor:
    """The mean loss. The classes are on `axis` of `logits`: by default axis 1, or the only one.

    `labels` holds integers and lacks that axis, or holds probabilities and has it.
    """
    return ops.cross_entropy(logits, labels, label_smoothing, axis)


def binary_cross_entropy_with_logits(
    logits: Operand, targets: Operand, label_smoothing: Operand = 0
) -> Tensor:
    """The mean loss. `label_smoothing` moves the targets towards a half."""
    return ops.binary_cross_entropy_with_logits(logits, targets, label_smoothing)
