"""Questions about FX nodes and their fake values. None of them adds a guard."""

import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import optimization_hint, statically_known_true

# What a size that depends on data counts as, when only a layout is at stake.
_TYPICAL_SIZE = 1024

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def value_of(node: Any) -> Any:
    return node.meta.get("val")


def leaves_of(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for each in value:
            yield from leaves_of(each)
    else:
        yield value


def tensors_of(node: Any) -> list[Any]:
    return [each for each in leaves_of(value_of(node)) if isinstance(each, torch.Tensor)]


def is_op(node: Any) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def is_item(node: Any) -> bool:
    """Whether it picks one of several results."""
    return node.target is operator.getitem


def is_control_flow(node: Any) -> bool:
    """Whether it only decides when to call the graphs that it is given."""
    is_higher_order = isinstance(node.target, torch._ops.HigherOrderOperator)
    return is_higher_order and node.target.name() in ("cond", "while_loop", "invoke_subgraph")


def mutates(node: Any) -> bool:
    return is_op(node) and node.target._schema.is_mutable


def is_view(node: Any) -> bool:
    return is_view(node.args[0]) if is_item(node) else is_op(node) and node.target.is_view


def owner_of(node: Any) -> Any:
    """The node in whose memory this one's value lies."""
    while (is_view(node) or mutates(node)) and isinstance(node.args[0], torch.fx.Node):
        node = node.args[0]
    return node


def _hint(size: Any) -> int:
    return optimization_hint(size, _TYPICAL_SIZE)


def memory_order(tensor: Any) -> list[int]:
    """The axes, outermost first."""
    keys = [(_hint(s), _hint(n)) for s, n in zip(tensor.stride(), tensor.shape, strict=True)]
    return sorted(range(tensor.ndim), key=keys.__getitem__, reverse=True)


def is_dense(tensor: Any, *, exactly: bool = False) -> bool:
    """Whether the elements fill their memory from its start, each in a place of its own.

    `exactly` also asks that an axis of size 1, whose stride leads nowhere, has the usual one.
    """
    filled = 1
    for axis in reversed(memory_order(tensor)):
        size = _hint(tensor.shape[axis])
        if (exactly or size > 1) and _hint(tensor.stride(axis)) != filled:
            return False
        filled *= max(size, 1)
    return statically_known_true(tensor.storage_offset() == 0)


def is_broadcast(tensor: Any) -> bool:
    axes = zip(tensor.shape, tensor.stride(), strict=True)
    return any(_hint(stride) == 0 and _hint(size) > 1 for size, stride in axes)


def is_whole(node: Any) -> bool:
    """Whether its value is all of its owner's memory, and so could stand in for the owner."""
    view, owner = value_of(node), value_of(owner_of(node))
    return (
        isinstance(view, torch.Tensor)
        and isinstance(owner, torch.Tensor)
        and view.dtype == owner.dtype
        and is_dense(view)
        and is_dense(owner)
        and statically_known_true(view.numel() == owner.numel())
    )
