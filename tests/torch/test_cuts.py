"""Random programs of views, writes and fallbacks, whose rules refuse at random."""

import os
import random

import pytest
import torch
from graph_checks import check

from fusejit.torch._lower import lower
from fusejit.torch._ops.registry import RULES, Rule, Unsupported, aten

# Each takes two square matrices, and gives one.
OPS = [
    lambda a, b: a + b,
    lambda a, b: a.sin() * b.shape[0],
    lambda a, b: a.t(),
    lambda a, b: a[:1].expand_as(b).clone(),
    lambda a, b: (a @ b).tanh(),
    lambda a, b: a - b.max(1, keepdim=True).values,
    lambda a, b: torch.cat([a, b]).split(a.shape[0])[1],
    lambda a, b: a.flatten().view_as(b),
    lambda a, b: torch.fft.fft(a).abs().contiguous() / 4,
    lambda a, b: a.add_(b.cos()),
    lambda a, b: (a[1].mul_(b[0].sin()), a)[1],
    lambda a, b: a.copy_(b.clone()),
]
REFUSABLE = [
    aten.sin.default,
    aten.permute.default,
    aten.t.default,
    aten.view.default,
    aten.max.dim,
    aten.split.Tensor,
    aten.select.int,
    aten.mm.default,
    aten.copy_.default,
]


def program(choose):
    steps = [(choose.choice(OPS), choose.randrange(n), choose.randrange(n)) for n in range(3, 13)]
    results = choose.sample(range(13), 4)

    def fn(*inputs):
        values = list(inputs)
        for op, a, b in steps:
            values.append(op(values[a], values[b]))
        return [values[i] for i in results]

    return fn


def refuse(*arguments, **keywords):
    raise Unsupported("by chance")


@pytest.mark.parametrize("seed", range(200 if "FUSEJIT_TEST_ALL" in os.environ else 8))
def test_a_random_program_is_as_in_eager_mode(seed, monkeypatch):
    choose = random.Random(seed)
    fn, is_dynamic = program(choose), seed % 4 == 3
    for op in choose.sample(REFUSABLE, seed % 3 * 2):
        monkeypatch.setitem(RULES, op, Rule(refuse))

    def inputs(n):
        return [torch.randn(n, n, dtype=torch.float64) for _ in range(3)]

    own = lower(fn, *inputs(3), dynamic=is_dynamic)
    for n in (3, 5 if is_dynamic else 3):
        check(fn, own, *inputs(n))
