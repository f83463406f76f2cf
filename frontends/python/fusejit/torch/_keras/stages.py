"""Cuts a step in two, so that it writes nothing until its assumptions are known to hold."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx


def _ancestors(roots: Iterable[Node], is_given: Callable[[Node], bool]) -> set[Node]:
    found, pending = set(), list(roots)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += [] if is_given(node) else node.all_input_nodes
    return found


def _is_view(node: Node) -> bool:
    source = node.args[0] if node.target is operator.getitem else node
    return bool(getattr(source.target, "is_view", False))


def _extract(module: Any, nodes: set[Node], given: list[Node], results: Any) -> Any:
    graph = Graph()
    copies = {each: graph.placeholder(each.name) for each in given}
    for node in module.graph.nodes:
        if node in nodes and node not in copies:
            copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output([copies[each] for each in results])
    return GraphModule(module, graph)


def split(module: Any, inputs: list[Any]) -> tuple[Any, Any]:
    """`module`'s first result says whether the assumptions hold. The first stage computes that,
    and then what the second needs of its work. The second takes the inputs followed by those
    values, makes all the writes, and gives the other results."""
    pure = make_fx(
        torch.func.functionalize(module), tracing_mode="fake", _allow_non_fake_inputs=True
    )(*(each.detach() for each in inputs))
    nodes = list(pure.graph.nodes)
    arguments = [each for each in nodes if each.op == "placeholder"]
    verdict, *results = nodes[-1].args[0]
    writes = [each for each in nodes if each.target is torch.ops.aten.copy_.default]

    early = _ancestors([verdict], lambda node: False)
    early |= {each for each in nodes if each.target is operator.getitem and each.args[0] in early}

    def is_handed_over(node: Node) -> bool:
        # A view is made again: it may be of an input that the second stage writes.
        return node in early and node.op == "call_function" and not _is_view(node)

    late = _ancestors([*results, *writes], is_handed_over)
    handed = [each for each in nodes if each in late and is_handed_over(each)]
    return (
        _extract(pure, early, arguments, [verdict, *handed]),
        _extract(pure, late, arguments + handed, results),
    )
