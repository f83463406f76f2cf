"""Random ops. They follow PyTorch's seed, but the numbers are not those that eager mode draws."""

import math
from typing import Any

import torch

import fusejit as fj

from .layers import wide
from .registry import Unsupported, aten, expected_dtype, expected_shape, random_key, rule

_LEVELS = 1 << 16


def is_kept(key: fj.Tensor, shape: tuple[Any, ...], rate: float) -> fj.Tensor:
    """Dropout's mask. A decision takes 16 bits, so one block of the generator serves eight."""
    return fj.random.bits(key, shape, fj.uint16).astype(fj.int32) >= round(rate * _LEVELS)


def gain_of(rate: float) -> float:
    """What dropout multiplies the survivors by."""
    return 0 if rate == 1 else 1 / (1 - rate)


def _working_dtype() -> fj.DType:
    return fj.float64 if expected_dtype() == fj.float64 else fj.float32


def _unit() -> fj.Tensor:
    return fj.random.uniform(random_key(), expected_shape(), _working_dtype())


def _positive_unit() -> fj.Tensor:
    """Never 0 or 1, so its logarithm is neither infinite nor 0."""
    return fj.maximum(_unit(), fj.finfo(_working_dtype()).eps / 4)


@rule(aten.native_dropout)
def dropout(x: fj.Tensor, rate: float, training: bool | None) -> tuple[fj.Tensor, fj.Tensor]:
    if training is False:
        return x, fj.ones(x.shape, fj.bool)
    mask = is_kept(random_key(), x.shape, rate)
    return dropout_backward(x, mask, gain_of(rate)), mask


@rule(aten.native_dropout_backward)
def dropout_backward(g: fj.Tensor, mask: fj.Tensor, gain: float) -> fj.Tensor:
    g = wide(g)
    return g * (mask.astype(g.dtype) * gain)  # as in PyTorch, a NaN that is dropped stays


@rule(aten.bernoulli.default, aten.bernoulli.p, aten.bernoulli.Tensor)
def bernoulli(x: fj.Tensor, p: Any = None) -> fj.Tensor:
    return fj.random.bernoulli(random_key(), x if p is None else p, x.shape)


@rule(aten.uniform.default)
def uniform(_like: Any, low: Any, high: Any) -> fj.Tensor:
    return fj.random.uniform(random_key(), expected_shape(), expected_dtype(), low, high)


@rule(aten.rand, aten.rand_like)
def rand(_like: Any, *, dtype: Any) -> fj.Tensor:
    return uniform(None, 0, 1)


@rule(aten.randn, aten.randn_like)
def randn(_like: Any, *, dtype: Any = None) -> fj.Tensor:
    return fj.random.normal(random_key(), expected_shape(), _working_dtype())


@rule(aten.normal)
def normal(mean: Any, deviation: Any, _shape: Any = None, *, dtype: Any = None) -> fj.Tensor:
    return randn(None) * deviation + mean


@rule(aten.normal_functional)
def normal_like(_like: fj.Tensor, mean: float, deviation: float) -> fj.Tensor:
    return normal(mean, deviation)


@rule(aten.log_normal)
def log_normal(_like: fj.Tensor, mean: float, deviation: float) -> fj.Tensor:
    return fj.exp(normal(mean, deviation))


@rule(aten.exponential)
def exponential(_like: fj.Tensor, rate: float) -> fj.Tensor:
    return -fj.log(_positive_unit()) / rate


@rule(aten.geometric)
def geometric(_like: fj.Tensor, p: float) -> fj.Tensor:
    return fj.ceil(fj.log(_positive_unit()) / math.log1p(-p))


@rule(aten.cauchy)
def cauchy(_like: fj.Tensor, median: float, width: float) -> fj.Tensor:
    return median + width * fj.tan(math.pi * (_positive_unit() - 0.5))


def _integers(low: Any, high: Any) -> fj.Tensor:
    if isinstance(high, fj.Tensor):
        high = high.astype(fj.int64)
    return fj.random.randint(random_key(), expected_shape(), low, high)


@rule(aten.randint)
def randint(*arguments: Any, dtype: Any) -> fj.Tensor:
    *bounds, _shape = arguments
    return _integers(*[0, *bounds][-2:])


@rule(aten.randint_like, aten.random.to, getattr(aten.random, "from"))
def randint_like(_like: fj.Tensor, *bounds: Any, dtype: Any = None) -> fj.Tensor:
    if bounds[-1] is None:
        raise Unsupported("it has no upper bound")
    return _integers(*[0, *bounds][-2:])


@rule(aten.randperm)
def randperm(count: Any, *, dtype: Any) -> fj.Tensor:
    return fj.random.permutation(random_key(), count)


def save_draws(joint: Any) -> None:
    """The way back gets what was drawn, even under checkpointing or a memory budget."""
    for node in joint.graph.nodes:
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            is_tuple = isinstance(node.meta["val"], tuple | list)
            for each in (node, *node.users) if is_tuple else (node,):
                each.meta["recompute"] = torch.utils.checkpoint.CheckpointPolicy.MUST_SAVE
