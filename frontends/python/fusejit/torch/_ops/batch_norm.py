"""Batch norm, of which instance norm is made too."""

from collections.abc import Sequence
from typing import Any

import fusejit as fj

from .layers import along, wide
from .registry import aten, expected, expected_shape, rule

Optional = fj.Tensor | None


def _count(x: fj.Tensor) -> Any:
    """Of the values in one channel."""
    return x.size // x.shape[1]


def _by_batch(
    x: fj.Tensor, weight: Optional, bias: Optional, eps: float
) -> tuple[fj.Tensor, fj.Tensor, fj.Tensor, fj.Tensor]:
    """The result, the mean, the inverse deviation, and the unbiased variance."""
    zeros = fj.zeros(x.shape[1:2], fj.float64)
    y, (mean, unbiased) = fj.nn.batch_norm_training(x, (zeros, zeros), weight, bias, eps, 1)
    return y, mean, fj.rsqrt(unbiased * (_count(x) - 1) / _count(x) + eps), unbiased


def _by_running(
    x: fj.Tensor, weight: Optional, bias: Optional, mean: fj.Tensor, variance: fj.Tensor, eps: float
) -> tuple[fj.Tensor, ...]:
    y = fj.nn.batch_norm(x, (mean, variance), weight, bias, eps)
    if expected(1).numel() == 0:  # only on a GPU does PyTorch save statistics here
        return y, mean[:0], mean[:0]
    return y, mean, fj.rsqrt(wide(variance) + eps)


def _reserve() -> fj.Tensor:
    """Stands for cuDNN's scratch memory."""
    return fj.zeros(expected_shape(3), fj.uint8)


@rule(aten._native_batch_norm_legit.no_stats)
def without_statistics(
    x: fj.Tensor, weight: Optional, bias: Optional, _training: bool, _momentum: float, eps: float
) -> tuple[fj.Tensor, ...]:
    return _by_batch(x, weight, bias, eps)[:3]


@rule(aten._native_batch_norm_legit_functional)
def batch_norm(
    x: fj.Tensor,
    weight: Optional,
    bias: Optional,
    mean: fj.Tensor,
    variance: fj.Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[fj.Tensor, ...]:
    if not training:
        return *_by_running(x, weight, bias, mean, variance, eps), mean, variance
    y, own_mean, rstd, own_variance = _by_batch(x, weight, bias, eps)
    moved = (
        (1 - momentum) * running.astype(fj.float64) + momentum * own
        for running, own in ((mean, own_mean), (variance, own_variance))
    )
    return y, own_mean, rstd, *moved


@rule(aten._native_batch_norm_legit_no_training)
def no_training(*arguments: Any) -> tuple[fj.Tensor, ...]:
    x, weight, bias, mean, variance, _momentum, eps = arguments
    return _by_running(x, weight, bias, mean, variance, eps)


@rule(aten._batch_norm_no_update)
def no_update(*arguments: Any) -> tuple[fj.Tensor, ...]:
    return *no_training(*arguments), _reserve()


@rule(aten._batch_norm_with_update_functional)
def with_update(*arguments: Any) -> tuple[fj.Tensor, ...]:
    x, weight, bias, mean, variance, momentum, eps = arguments
    results = batch_norm(x, weight, bias, mean, variance, True, momentum, eps)
    return *results[:3], _reserve(), *results[3:]


@rule(aten.native_batch_norm_backward, aten.batch_norm_backward)
def batch_norm_backward(
    g: fj.Tensor,
    x: fj.Tensor,
    weight: Optional,
    running_mean: fj.Tensor,
    running_variance: fj.Tensor,
    mean: fj.Tensor,
    rstd: fj.Tensor,
    training: bool,
    eps: float,
    wanted: Sequence[bool],
    _reserve: Optional = None,
) -> list[Optional]:
    def spread(values: fj.Tensor) -> fj.Tensor:
        return along(values, 1, x.ndim)

    if not training:
        mean, rstd = running_mean, fj.rsqrt(wide(running_variance) + eps)
    g, rstd = wide(g), wide(rstd)
    others = 0, *range(2, x.ndim)
    centred = wide(x) - spread(mean)
    of_bias, of_weight = fj.sum(g, others), fj.sum(g * centred, others) * rstd
    if training:
        g = g - spread(of_bias / _count(x)) - centred * spread(of_weight * rstd / _count(x))
    gradients = g * spread(rstd if weight is None else rstd * weight), of_weight, of_bias
    return [each if is_wanted else None for each, is_wanted in zip(gradients, wanted, strict=True)]
