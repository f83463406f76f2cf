"""Spells the `_foreach_` ops of optimisers tensor by tensor. Fusion joins them up again."""

import functools
from typing import Any

from ._nodes import is_item, is_op, mutates, tensors_of, value_of
from ._ops.registry import RULES, aten

_PREFIX = "_foreach_"
# Where the op on one tensor goes by another name, or by either of two.
_NAMES = {
    "norm": ("linalg_vector_norm",),
    "zero": ("zeros_like",),
    "maximum": ("maximum", "clamp_min"),
    "minimum": ("minimum", "clamp_max"),
}
_TAKE_NUMBERS_AS_TENSORS = ("add", "sub", "mul", "div")


def unroll_foreach(graph: Any) -> None:
    for node in list(graph.nodes):
        if is_op(node) and node.target._opname.startswith(_PREFIX) and not mutates(node):
            _unroll(graph, node)


def tensor_by_tensor(nodes: list[Any], outputs: list[Any]) -> list[Any]:
    """A region's nodes, depth first if some were unrolled.

    Else the planner would fuse one op across all parameters, and not all ops of one parameter.
    """
    if not any(_PREFIX in node.meta for node in nodes):
        return nodes
    unseen = set(nodes)
    ordered, stack = [], [(node, False) for node in reversed(outputs)]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            ordered.append(node)
        elif node in unseen:
            unseen.remove(node)
            stack += [(node, True), *((each, False) for each in reversed(node.all_input_nodes))]
    return ordered


def _unroll(graph: Any, node: Any) -> None:
    calls = [_call_for(node, index) for index in range(len(value_of(node)))]
    if None in calls or not all(map(is_item, node.users)):
        return
    with graph.inserting_before(node):
        for item in list(node.users):
            single = graph.call_function(*calls[item.args[1]])
            single.meta = {**node.meta, "val": value_of(node)[item.args[1]], _PREFIX: True}
            item.replace_all_uses_with(single)
            graph.erase_node(item)
    graph.erase_node(node)


def _call_for(node: Any, index: int) -> Any:
    name = node.target._opname.removeprefix(_PREFIX)
    args = [each[index] if isinstance(each, list | tuple) else each for each in node.args]
    kwargs = dict(node.kwargs)
    if name in ("addcmul", "addcdiv") and len(args) == 4:
        if node.target._overloadname == "Tensor":  # one tensor has all the factors
            return None
        kwargs["value"] = args.pop()
    if name == "norm" and len(args) == 3:
        kwargs["dtype"] = args.pop()
    are_tensors = tuple(hasattr(each, "meta") and bool(tensors_of(each)) for each in args)
    op = _overload(name, are_tensors, tuple(kwargs))
    return op and (op, tuple(args), kwargs)


@functools.cache
def _overload(name: str, are_tensors: tuple[bool, ...], keywords: tuple[str, ...]) -> Any:
    """The one that has a rule, and takes such arguments."""
    if name in _TAKE_NUMBERS_AS_TENSORS:
        return getattr(aten, name).Tensor
    packets = [getattr(aten, each) for each in _NAMES.get(name, (name,)) if hasattr(aten, each)]
    for op in (getattr(packet, each) for packet in packets for each in packet.overloads()):
        parameters = op._schema.arguments
        given, rest = parameters[: len(are_tensors)], parameters[len(are_tensors) :]
        if (
            op in RULES
            and tuple("Tensor" in str(each.type) for each in given) == are_tensors
            and all(each.has_default_value() for each in rest)
            and set(keywords) <= {each.name for each in rest}
        ):
            return op
    return None
