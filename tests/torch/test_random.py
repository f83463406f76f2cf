"""Random ops."""

import math

import pytest
import torch
from layer_checks import normal, sample, strictly
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

COUNT = 20_000

# A draw in the shape of its argument, its mean, and its variance.
DRAWS = {
    "dropout": (lambda x: functional.dropout(x, 0.2), 1, 0.25),
    "rand": (lambda x: torch.rand(x.shape), 0.5, 1 / 12),
    "randn_like": (torch.randn_like, 0, 1),
    "bernoulli": (lambda x: torch.bernoulli(x * 0.3), 0.3, 0.21),
    "randint": (lambda x: torch.randint(3, 9, x.shape), 5.5, 35 / 12),
    "bernoulli_": (lambda x: torch.empty_like(x).bernoulli_(0.3), 0.3, 0.21),
    "rand_like": (lambda x: torch.rand_like(x, dtype=torch.float16), 0.5, 1 / 12),
    "randn": (lambda x: torch.randn(x.shape, dtype=torch.float64), 0, 1),
    "normal": (lambda x: torch.normal(x, 2.0), 1, 4),
    "normal_": (lambda x: x.clone().normal_(3, 0.5), 3, 0.25),
    "uniform_": (lambda x: x.clone().uniform_(-1, 5), 2, 3),
    "exponential_": (lambda x: x.clone().exponential_(2), 0.5, 0.25),
    "geometric_": (lambda x: x.clone().geometric_(0.25), 4, 12),
    "log_normal_": (lambda x: x.clone().log_normal_(1, 2).log(), 1, 4),
    "cauchy_": (lambda x: x.clone().cauchy_().atan(), 0, math.pi**2 / 12),
    "randint_like": (lambda x: torch.randint_like(x, 4), 1.5, 1.25),
    "randperm": (lambda x: torch.randperm(len(x)) / len(x), 0.5, 1 / 12),
    "dropout1d": (lambda x: functional.dropout1d(x[:, None], 0.5)[:, 0], 1, 1),
}


@pytest.mark.parametrize("name", sample(DRAWS, every=3))
def test_draws_are_fresh_independent_and_follow_the_seed(name):
    draw, mean, variance = DRAWS[name]
    compiled, ones = strictly(lambda x: (draw(x), draw(x)), dynamic=True), torch.ones(COUNT)
    torch.manual_seed(3)
    first, later = compiled(ones), compiled(ones)
    torch.manual_seed(3)
    assert all(map(torch.equal, compiled(ones), first))
    assert first[0].dtype == draw(ones).dtype
    draws = torch.stack([*first, *later]).double()
    assert (draws.mean(1) - mean).abs().max() < 5 * math.sqrt(variance / COUNT)
    assert (draws.var(1) / variance - 1).abs().max() < 0.1
    assert (draws.corrcoef() - torch.eye(4)).abs().max() < 5 / math.sqrt(COUNT)


def dropped(x):
    return functional.dropout(x, 0.5).square()


def with_noise(x):
    return (x * torch.rand_like(x)).square()


@pytest.mark.parametrize("layer", [dropped, with_noise])
@pytest.mark.parametrize("is_checkpointed", [False, True])
def test_the_way_back_sees_the_same_draws(layer, is_checkpointed):
    fn = (lambda x: checkpoint(layer, x, use_reentrant=False)) if is_checkpointed else layer
    x, compiled = normal(500), strictly(fn)
    y, other = compiled(x), compiled(x)
    torch.testing.assert_close(torch.autograd.grad(y.sum(), x)[0], 2 * y / x)
    assert not torch.equal(y, other)
