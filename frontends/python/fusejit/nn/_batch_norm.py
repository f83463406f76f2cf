"""Norms of [batch, channels, ...]. `scale`, `bias` and the statistics are [channels]."""

from typing import NamedTuple

from .._core import Tensor, ops
from .._types import Operand


class RunningStats(NamedTuple):
    """What a batch norm has learnt of each channel. It starts as zeros and ones."""

    mean: Tensor
    variance: Tensor


def batch_norm(
    x: Operand,
    running: tuple[Operand, Operand],
    scale: Operand | None = None,
    bias: Operand | None = None,
    eps: Operand = 1e-5,
) -> Tensor:
    """For inference: `(x - mean) / sqrt(variance + eps) * scale + bias`.

    `running` is a `RunningStats`, or any pair of the mean and the variance.
    """
    return ops.batch_norm(x, running, scale, bias, eps)


def batch_norm_training(
    x: Operand,
    running: tuple[Operand, Operand],
    scale: Operand | None = None,
    bias: Operand | None = None,
    eps: Operand = 1e-5,
    momentum: Operand = 0.1,
) -> tuple[Tensor, RunningStats]:
    """`x` normalised by its own statistics, and `running` moved towards them by `momentum`.

    The running variance is unbiased. No gradient flows through the new statistics.
    """
    y, mean, variance = ops.batch_norm_training(x, running, scale, bias, eps, momentum)
    return y, RunningStats(mean, variance)


def local_response_norm(
    x: Operand, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """`x / (k + alpha * m) ** beta`, where m is the mean square of `size` neighbouring channels."""
    return ops.local_response_norm(x, size, alpha, beta, k)
