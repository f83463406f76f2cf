"""Attention in each of its forms."""

from functools import partial

import pytest
import torch
from layer_checks import (
    IS_CUDA,
    assert_matches,
    assert_matches_at_any_size,
    normal,
    sample,
    strictly,
    with_gradients,
)
from torch.nn.functional import scaled_dot_product_attention as attend
from torch.utils.checkpoint import checkpoint

import fusejit as fj
from fusejit.torch._ops.registry import RULES

aten = torch.ops.aten


def operands(batch, length, groups=4, mask=None, keys=None):
    keys = keys or length
    qkv = normal(batch, 4, length, 8), *(normal(batch, groups, keys, 8) for _ in "kv")
    return *qkv, *([mask(batch, length, keys)] if mask else [])


def hiding(batch, length, keys):
    """The second query sees nothing."""
    return (torch.rand(batch, 1, length, keys) < 0.7).index_fill(2, torch.tensor(1), False)


def hiding_by_infinity(*sizes):
    return torch.where(hiding(*sizes), 0.5, -torch.inf)


def learnt(_batch, length, keys):
    return normal(4, length, keys)


def as_models_do(q, k, v):
    """The `view` needs the strides that eager mode gives."""
    heads = (each.transpose(1, 2).contiguous().transpose(1, 2) for each in (q, k, v))
    return attend(*heads).transpose(1, 2).view(q.shape[0], q.shape[2], -1)


def cpu_flash(q, k, v, mask):
    return aten._scaled_dot_product_flash_attention_for_cpu(q, k, v, 0.0, True, attn_mask=mask)[0]


CASES = {
    "grouped and causal": (
        partial(attend, is_causal=True, enable_gqa=True),
        partial(operands, groups=2),
    ),
    "a mask of bools": (partial(attend, scale=0.7), partial(operands, mask=hiding, keys=6)),
    "a learnt mask": (attend, partial(operands, mask=learnt)),
    "a mask of floats": (attend, partial(operands, mask=hiding_by_infinity)),
    "PyTorch's kernel for the CPU": (cpu_flash, partial(operands, mask=hiding_by_infinity)),
    "strides": (as_models_do, operands),
    "causal with more keys": (partial(attend, is_causal=True), partial(operands, keys=17)),
    "no heads": (lambda *qkv: attend(*(each[0, 0] for each in qkv)), operands),
    "keys that broadcast": (lambda q, k, v: attend(q, k[:1], v[:1]), operands),
}


@pytest.mark.parametrize("name", sample(CASES))
def test_static_sizes(name):
    fn, draw = CASES[name]
    assert_matches(strictly(fn), fn, *draw(3, 10))


@pytest.mark.parametrize("name", sample(CASES, every=9))
def test_symbolic_sizes(name):
    assert_matches_at_any_size(*CASES[name])


def test_long_causal_attention_skips_keys_and_stores_no_scores():
    fn, (q, k, v) = partial(attend, is_causal=True, enable_gqa=True), operands(1, 515, groups=2)
    fj.torch.reset_report()
    assert_matches(strictly(fn), fn, q, k, v)
    if not IS_CUDA:
        assert [count_bands(graph) for graph in fj.torch.report().graphs] == [2, 2]


def count_bands(graph):
    [region] = graph.regions
    return sum(kernel["name"].startswith("banded") for kernel in region.report().kernels)


def flash(q, k, v, rate):
    return aten._scaled_dot_product_flash_attention(q, k, v, rate, True)[0]


def efficient(q, k, v, rate):
    return aten._scaled_dot_product_efficient_attention(q, k, v, None, True, rate, True)[0]


def cudnn(q, k, v, rate):
    return aten._scaled_dot_product_cudnn_attention(q, k, v, None, True, rate, True)[0]


def public(q, k, v, rate):
    return attend(q, k, v, None, rate, True)


def checkpointed(q, k, v, rate):
    return checkpoint(lambda *own: public(*own, rate), q, k, v, use_reentrant=False)


@pytest.mark.parametrize("kernel", [public, checkpointed, flash, efficient, cudnn])
def test_the_way_back_drops_what_the_way_there_did(kernel):
    """A GPU's kernels are only traced, so tensors on the CPU will do. `v` shows the weights."""
    q, k, v = normal(3, 4, 16, 16), normal(3, 4, 16, 16), torch.eye(16).repeat(3, 4, 1, 1)
    leaves = q, k, v.requires_grad_()
    fj.torch.reset_report()
    compiled = strictly(kernel)
    [y], _ = got = with_gradients(compiled(*leaves, 0.25), leaves)
    is_kept = y != 0
    assert is_kept.sum() / (12 * 136) == pytest.approx(0.75, abs=0.05)
    weights = attend(q, k, v.detach(), is_causal=True)
    torch.testing.assert_close(got, with_gradients(weights * is_kept / 0.75 @ v, leaves))
    if not IS_CUDA:
        assert [count_bands(graph) for graph in fj.torch.report().graphs] == [1, 1]
    assert not torch.equal(compiled(*leaves, 0.25), y)


def test_attention_that_falls_back_keeps_its_dropout(monkeypatch):
    """As on a GPU that fusejit cannot use."""
    for name in "attention", "attention_backward":
        monkeypatch.delitem(RULES, getattr(torch.ops.fusejit, name).default)
    q, k, v = normal(3, 4, 16, 16), normal(3, 4, 16, 16), torch.eye(16).repeat(3, 4, 1, 1)
    leaves = q, k, v.requires_grad_(), normal(16, 16)
    compiled = torch.compile(partial(attend, dropout_p=0.5), backend=fj.torch.backend)
    [y], _ = got = with_gradients(compiled(*leaves), leaves)
    weights = attend(q, k, v.detach(), leaves[3])
    assert (y != 0).float().mean() == pytest.approx(0.5, abs=0.05)
    torch.testing.assert_close(got, with_gradients(weights * (y != 0) * 2 @ v, leaves))
