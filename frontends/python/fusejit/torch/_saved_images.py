"""Images go to the way back with their channels last, as both ways compute them."""

from typing import Any

import torch

from ._nodes import is_view, memory_order, tensors_of, value_of
from ._ops.registry import aten


def _images(graph: Any) -> set[Any]:
    """The convolutions, and what is made of their results with the axes in the same places."""
    found = set()
    for node in graph.nodes:
        if node.op != "call_function" or is_view(node) or not tensors_of(node):
            continue
        rank = tensors_of(node)[0].ndim
        sources = [tensors_of(each)[0] for each in node.all_input_nodes if each in found]
        if node.target is aten.convolution.default or any(x.ndim == rank for x in sources):
            found.add(node)
    return found


def _call(graph: Any, op: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    node = graph.call_function(op, (x, *args), kwargs)
    node.meta["val"] = op(value_of(x), *args, **kwargs)
    return node


def _permuted(graph: Any, x: Any, order: list[int]) -> Any:
    """Within a region neither op costs anything."""
    view = _call(graph, aten.permute.default, x, order)
    return _call(graph, aten.clone.default, view, memory_format=torch.contiguous_format)


def save_channels_last(forward: Any, backward: Any, visible: int) -> None:
    """The first `visible` outputs of `forward` are the user's, and the rest are saved."""
    images, output = _images(forward.graph), forward.graph.output_node()
    if not images:
        return
    results = list(output.args[0])
    readers = {node.name: node for node in backward.graph.find_nodes(op="placeholder")}
    first_op = next(node for node in backward.graph.nodes if node.op != "placeholder")
    for position, node in enumerate(results[visible:], visible):
        if node not in images or node in results[:visible] or node.name not in readers:
            continue
        reader, image = readers[node.name], value_of(node)
        if image.ndim < 3 or memory_order(image) != [*range(image.ndim)]:
            continue
        last = image.ndim - 1
        with forward.graph.inserting_before(output):
            results[position] = _permuted(forward.graph, node, [0, *range(2, last + 1), 1])
        users = list(reader.users)
        reader.meta["val"] = value_of(results[position])
        with backward.graph.inserting_before(first_op):
            restored = _permuted(backward.graph, reader, [0, last, *range(1, last)])
        for user in users:
            user.replace_input_with(reader, restored)
    output.args = (tuple(results),)
    forward.recompile()
    backward.recompile()
