"""Whole networks train as they do in PyTorch. FUSEJIT_TEST_ALL adds their real sizes on the CPU."""

import os
from functools import partial

import convnets
import numpy as np
import pytest

import fusejit as fj
from fusejit import nn

STEPS = 3
RATE = 1e-3
MOMENTUM = 0.9
IS_CUDA = fj.default_device().is_cuda


class Operations:
    """The `ops` of a network. The key holds dropout's draws, so that PyTorch can share them."""

    mean = staticmethod(fj.mean)

    def __init__(self, stats):
        self.old_stats = iter(stats)
        self.stats = []

    def __getattr__(self, name):
        return getattr(nn, name)

    def concat(self, xs, axis):
        return fj.concat(xs, axis=axis)

    def batch_norm(self, x, scale, bias):
        y, stats = nn.batch_norm_training(x, next(self.old_stats), scale, bias)
        self.stats.append(stats)
        return y

    def dropout(self, x, rate, key, layer):
        return x * (key[layer, :, : x.shape[1]] >= rate) / (1 - rate)


def fresh_stats(network, dtype):
    widths = [shape[0] for shape in network.layers[:-1] if network.has_batch_norm]
    return [nn.RunningStats(np.zeros(n, dtype), np.ones(n, dtype)) for n in widths]


def train(network, params, stats, batches):
    """Each step's loss, gradients and running statistics."""
    sgd = fj.optim.Sgd(RATE, MOMENTUM)

    def loss_of(params, stats, batch):
        ops = Operations(stats)
        return network.loss(ops, params, *batch), ops.stats

    @fj.trace(donate=("params", "state", "stats"))
    def step(params, state, stats, batch):
        (loss, stats), grads = fj.value_and_grad(loss_of, has_aux=True)(params, stats, batch)
        return *sgd.update(params, grads, state), stats, loss, grads

    params, stats = fj.tree_map(partial(fj.asarray, copy=True), (params, stats))
    state = fj.trace(sgd.init)(params)
    for batch in batches:
        params, state, stats, loss, grads = step(params, state, stats, batch)
        yield [np.array(x) for x in fj.tree_leaves((loss, grads, stats))]
    assert step.report().compilations == 1


# In f32, a value that rounds to the other side of a kink changes the gradients by far more than
# rounding does. That is bound to happen in a large network, but not in a small one or in f64.
TOLERANCES = {np.float32: 1e-4, np.float64: 1e-9}
CASES = {
    "small alexnet": (convnets.alexnet(63, shrink=16), 2, np.float32),
    "small googlenet": (convnets.googlenet(24, shrink=8, depth=1), 2, np.float32),
}
if not IS_CUDA:
    CASES["narrow alexnet"] = (convnets.alexnet(95, shrink=8), 3, np.float64)
    CASES["narrow googlenet"] = (convnets.googlenet(64, shrink=8, depth=4), 4, np.float64)
    if "FUSEJIT_TEST_ALL" in os.environ:
        CASES["alexnet"] = (convnets.alexnet(), 2, np.float64)
        CASES["googlenet"] = (convnets.googlenet(), 2, np.float64)


@pytest.mark.parametrize(("network", "rows", "dtype"), CASES.values(), ids=CASES)
def test_training_steps_match_torch(in_torch, network, rows, dtype):
    draws = np.random.default_rng(2).random((STEPS, 2, rows, network.layers[-1][0]), dtype)
    batches = [(*network.draw_batch(rows, dtype, step), draws[step]) for step in range(STEPS)]
    start = (network, network.draw_params(dtype), fresh_stats(network, dtype), batches)
    twins = in_torch("train", *start, RATE, MOMENTUM)
    for step, (ours, theirs) in enumerate(zip(train(*start), twins, strict=True)):
        errors = [abs(a - b).max() / abs(b).max() for a, b in zip(ours, theirs, strict=True)]
        print(f"step {step}: loss {ours[0]:.6f}, largest relative error {np.max(errors):.1e}")
        assert np.max(errors) < TOLERANCES[dtype]
