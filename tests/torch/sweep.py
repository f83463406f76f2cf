"""Runs the samples of PyTorch's operator database through the back end, and compares with eager."""

import contextlib
import copy
import itertools
import math
import random
import re
from dataclasses import dataclass

import torch
from torch._subclasses.fake_tensor import DataDependentOutputException, DynamicOutputShapeException
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as trees
from torch.utils._python_dispatch import TorchDispatchMode

from fusejit.torch import backend, report, reset_report
from fusejit.torch._lower import lower

OPS = {info.full_name: info for info in op_db}
SPECIAL_VALUES = [math.nan, math.inf, -math.inf, 0.0, -0.0]
NEEDS_A_GRAPH_BREAK = (
    DataDependentOutputException,
    DynamicOutputShapeException,
    GuardOnDataDependentSymNode,
)
UNINITIALISED = re.compile("empty|resize")


@dataclass(frozen=True)
class Variant:
    dtype: torch.dtype
    samples: int
    gradients: bool = False
    strided: bool = False
    special_values: bool = False
    symbolic: bool = False


VARIANTS = {
    "f32": Variant(torch.float32, 8, gradients=True),
    "f64": Variant(torch.float64, 2, gradients=True, strided=True),
    "bf16": Variant(torch.bfloat16, 2, gradients=True),
    "f16": Variant(torch.float16, 2),
    "i64": Variant(torch.int64, 3),
    "i32": Variant(torch.int32, 1, strided=True),
    "u8": Variant(torch.uint8, 2),
    "bool": Variant(torch.bool, 2),
    "special": Variant(torch.float32, 3, special_values=True),
    "symbolic": Variant(torch.float32, 2, gradients=True, symbolic=True),
}


def is_float(x):
    return isinstance(x, torch.Tensor) and x.is_floating_point()


def copies(tensors):
    """With their strides and their whole storage, which `as_strided` can see."""
    return [copy.deepcopy(x) if x.layout == torch.strided else x.clone() for x in tensors]


def with_special_values(x):
    if not is_float(x) or x.layout != torch.strided:
        return x
    values = torch.tensor(SPECIAL_VALUES, dtype=x.dtype)[torch.randint(5, x.shape)]
    return torch.where(torch.rand(x.shape) < 0.2, values, x)


class DrawWatcher(TorchDispatchMode):
    """Random results have other values here than in eager."""

    has_drawn = False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        before = torch.get_rng_state()
        result = op(*args, **(kwargs or {}))
        self.has_drawn |= not torch.equal(before, torch.get_rng_state())
        return result


class Case:
    """One sample, as a function of its tensors and of its results' cotangents."""

    def __init__(self, info, sample, variant):
        self.op = info.op
        arguments = sample.input, sample.args, sample.kwargs
        self.leaves, self.structure = trees.tree_flatten(arguments)
        self.places = [i for i, x in enumerate(self.leaves) if isinstance(x, torch.Tensor)]
        self.tensors = [self.leaves[i].detach() for i in self.places]
        self.label = repr(trees.tree_map_only(torch.Tensor, lambda x: [*x.shape], arguments))
        self.varying = [k for k, i in enumerate(self.places) if self.leaves[i].requires_grad]
        if variant.special_values:
            self.tensors = [with_special_values(x) for x in self.tensors]
        with DrawWatcher() as watcher:
            results, _ = self.forward(copies(self.tensors))
        self.tensors += [torch.randn_like(y) for y in results if y.requires_grad]
        self.expected = self(*copies(self.tensors))
        self.has_values = not watcher.has_drawn and not UNINITIALISED.search(info.name)

    def forward(self, tensors):
        leaves = list(self.leaves)
        for k, i in enumerate(self.places):
            leaves[i] = tensors[k].detach().requires_grad_() if k in self.varying else tensors[k]
        first, args, kwargs = trees.tree_unflatten(leaves, self.structure)
        results = trees.tree_leaves(self.op(first, *args, **kwargs))
        inputs = [leaves[self.places[k]] for k in self.varying]
        return [y for y in results if isinstance(y, torch.Tensor)], inputs

    def __call__(self, *tensors):
        with torch.enable_grad():
            results, inputs = self.forward(tensors)
            varying = [y for y in results if y.requires_grad]
            if varying:
                cotangents = tensors[len(self.places) :]
                results += torch.autograd.grad(varying, inputs, cotangents, allow_unused=True)
        return [y.detach() for y in results if y is not None]

    def check(self, results):
        assert len(results) == len(self.expected)
        for i, (result, expected) in enumerate(zip(results, self.expected, strict=True)):
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape), self.label
            if not self.has_values:
                continue
            try:
                torch.testing.assert_close(result, expected, equal_nan=True)
            except AssertionError as error:
                if not self.is_as_accurate(i, result):
                    raise AssertionError(f"result {i} of {self.label}: {error}") from None

    def is_as_accurate(self, i, result):
        """Where roundings differ, f64 is the judge: ours may be off by a few times eager's."""
        expected = self.expected[i]
        if not is_float(result):
            return False
        exact = self(*[x.double() if is_float(x) else x for x in self.tensors])[i].double()
        finite = exact.isfinite() & expected.isfinite()
        agrees = torch.isclose(result, expected, equal_nan=True) | (result == exact)
        if not (finite | agrees).all() or not finite.any():
            return False
        ours, eager = ((y.double() - exact)[finite].abs().max() for y in (result, expected))
        return ours <= 2 * eager + 4 * torch.finfo(result.dtype).eps * exact[finite].abs().max()


def cases_of(info, variant, seed=0):
    """A few samples, the same in each run. Those that eager refuses are left out."""
    if variant.dtype not in info.supported_dtypes("cpu"):
        return []
    gradients = variant.gradients and variant.dtype in info.supported_backward_dtypes("cpu")
    torch.manual_seed(seed)
    samples = info.sample_inputs("cpu", variant.dtype, requires_grad=gradients)
    samples = list(itertools.islice(samples, 200))
    random.Random(f"{seed} {variant}").shuffle(samples)
    cases = []
    for sample in samples[: variant.samples]:
        try:
            cases.append(Case(info, sample.noncontiguous() if variant.strided else sample, variant))
        except (RuntimeError, ValueError, IndexError):
            if not (variant.special_values or variant.strided):
                raise
    return cases


def run_together(cases, symbolic, by_dynamo=False):
    """Checks them as one graph, and gives the ops that fell back, with the reasons."""
    ends = list(itertools.accumulate((len(case.tensors) for case in cases), initial=0))
    tensors = [x for case in cases for x in case.tensors]

    def together(*tensors):
        return [case(*tensors[a:b]) for case, a, b in zip(cases, ends, ends[1:], strict=False)]

    reset_report()
    compiled = None
    if not by_dynamo:
        with contextlib.suppress(*NEEDS_A_GRAPH_BREAK):
            compiled = lower(together, *tensors, dynamic=symbolic)
    if compiled is None:
        torch.compiler.reset()
        compiled = torch.compile(together, backend=backend, dynamic=symbolic)
    for case, result in zip(cases, compiled(*tensors), strict=True):
        case.check(result)
    return {(each.op, each.reason) for each in report().fallbacks}
