"""Comparing a compiled layer or model with eager mode, results and gradients alike."""

import os

import torch
from torch.utils._pytree import tree_leaves

import fusejit as fj

RUNS_ALL = "FUSEJIT_TEST_ALL" in os.environ
IS_CUDA = fj.default_device().is_cuda


def sample(cases, every=1):
    """The names of the cases to run. A GPU's kernels take longer to compile, so it gets fewer."""
    return list(cases)[:: 1 if RUNS_ALL else every * (2 if IS_CUDA else 1)]


def strictly(fn, dynamic=False):
    torch._dynamo.reset()
    options = {"strict": True}
    return torch.compile(
        fn, backend=fj.torch.backend, options=options, dynamic=dynamic, fullgraph=True
    )


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def with_gradients(outputs, leaves):
    """The outputs, and the gradients for some fixed ones of theirs."""
    outputs = [each for each in tree_leaves(outputs) if isinstance(each, torch.Tensor)]
    ends = [each for each in outputs if each.requires_grad]
    if not ends:
        return outputs, ()
    generator = torch.Generator().manual_seed(1)
    given = [torch.randn(each.shape, generator=generator).to(each.dtype) for each in ends]
    leaves = [each for each in leaves if getattr(each, "requires_grad", False)]
    return outputs, torch.autograd.grad(ends, leaves, given, materialize_grads=True)


def assert_matches(compiled, fn, *args, tolerance=2e-5):
    got, wanted = (with_gradients(each(*args), args) for each in (compiled, fn))
    torch.testing.assert_close(got, wanted, rtol=tolerance, atol=tolerance, equal_nan=True)


def assert_matches_at_any_size(fn, draw):
    """`draw` gives the arguments for a batch size and a length."""
    torch.manual_seed(0)
    compiled = strictly(fn, dynamic=None)
    for sizes in (2, 8), (3, 11), (5, 13):
        assert_matches(compiled, fn, *draw(*sizes))
