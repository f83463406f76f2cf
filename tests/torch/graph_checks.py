"""Comparing a compiled function with eager mode: values, layouts, aliases and mutation."""

import copy
import inspect

import torch
from torch.utils._pytree import tree_leaves

import fusejit.torch
from fusejit.torch import report


def compiled(fn, *, strict=True, dynamic=None, fullgraph=True, **options):
    fusejit.torch.reset_report()
    options["strict"] = strict
    return torch.compile(
        fn, backend="fusejit", dynamic=dynamic, fullgraph=fullgraph, options=options
    )


def tensors_in(tree):
    return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor)]


def aliases(tensors):
    return [[torch._C._is_alias_of(a, b) for a in tensors] for b in tensors]


def check(fn, own, *arguments):
    """`own` is `fn`, compiled. Each gets a copy of the arguments, laid out as they are."""
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    versions = [x._version for x in tensors_in((ours, theirs))]
    actual, expected = (own(*ours), ours), (fn(*theirs), theirs)
    torch.testing.assert_close(actual, expected, check_stride=True)
    actual, expected = tensors_in(actual), tensors_in(expected)
    assert [x.storage_offset() for x in actual] == [x.storage_offset() for x in expected]
    assert aliases(actual) == aliases(expected)
    changed = [x._version > v for x, v in zip(tensors_in((ours, theirs)), versions, strict=True)]
    assert changed[: len(changed) // 2] == changed[len(changed) // 2 :]


def check_once(fn, *arguments, **options):
    check(fn, compiled(fn, **options), *arguments)


def check_gradients(fn, own, *arguments):
    inputs = [x for x in tensors_in(arguments) if x.requires_grad]
    if isinstance(fn, torch.nn.Module):
        inputs += fn.parameters()
    actual, expected = own(*arguments), fn(*arguments)
    weights = torch.randn_like(expected)
    torch.testing.assert_close(
        (actual, torch.autograd.grad(actual, inputs, weights)),
        (expected, torch.autograd.grad(expected, inputs, weights)),
    )


def region_counts():
    return [len(graph.regions) for graph in report().graphs]


def fallback_ops():
    return sorted({fallback.op for fallback in report().fallbacks})


def line_of(fn, text):
    """As reports spell the line of `fn` that has `text`."""
    lines, first = inspect.getsourcelines(fn)
    (offset,) = (i for i, line in enumerate(lines) if text in line)
    return f"{inspect.getsourcefile(fn)}:{first + offset}"
