"""Compiling without Dynamo, and so without its guards or its cost."""

from collections.abc import Callable
from typing import Any

import torch
from torch._guards import TracingContext, tracing
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import (
    DimDynamic,
    ShapeEnv,
    StatelessSymbolicContext,
)
from torch.utils import _pytree as trees

from ._backend import Compiler
from ._options import options_from


def lower(
    fn: Callable[..., Any],
    *examples: Any,
    name: str = "fn",
    dynamic: bool = False,
    **options: Any,
) -> Callable[..., Any]:
    """`fn` for tensors like these, which it may mutate. Its results have no gradients.

    Nothing checks later arguments. With `dynamic`, sizes above 1 may differ.
    """
    structures = []

    def flat(*arguments: Any) -> list[Any]:
        leaves, structure = trees.tree_flatten(fn(*arguments))
        structures.append(structure)
        return [x.detach() if getattr(x, "requires_grad", False) else x for x in leaves]

    module = torch.nn.Module()
    module.forward = flat
    mode = FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv())
    fakes = [_fake(mode, each, dynamic) for each in examples]
    with tracing(TracingContext(mode)):
        compiled = Compiler(name, options_from(options))(module, fakes)
    structure = structures[0]
    return lambda *arguments: structure.unflatten(compiled(*arguments))


def _fake(mode: Any, example: Any, dynamic: bool) -> Any:
    if not dynamic:
        return mode.from_tensor(example, static_shapes=True)
    context = StatelessSymbolicContext(dynamic_sizes=[DimDynamic.DUCK] * example.ndim)
    return mode.from_tensor(example, static_shapes=False, symbolic_context=context)
