"""A guard that Dynamo lacks: on how the inputs that a graph writes overlap its other inputs.

AOTAutograd removes mutation on the assumption that inputs always share memory as they did in the
first call. If `f(a, b)` changes `a`, and a later `b` is a view of it, the reads of `b` are stale.
"""

from collections.abc import Callable
from typing import Any

import torch

from .. import _core
from ._hosts import CpuHost

Graph = Callable[..., Any]


def uses_of(module: Any) -> str:
    """For each input of Dynamo's graph, 'w' if it is written, 'r' if it is only read, or '-'."""
    examples = [
        node.meta.get("example_value") for node in module.graph.find_nodes(op="placeholder")
    ]
    return "".join(
        "-" if not isinstance(x, torch.Tensor) else "w" if x._version > 0 else "r" for x in examples
    )


def guard_overlap(uses: str, compiled: Graph, otherwise: Graph) -> Graph:
    """Calls `compiled` where the inputs overlap as AOTAutograd saw them do."""
    if "w" not in uses or len(uses) - uses.count("-") < 2:
        return compiled
    assumed: list[Any] = []

    def guarded(*arguments: Any) -> Any:
        overlaps = sorted(_core.overlaps(CpuHost.exchange_api, arguments, uses))
        # Two tensors over one NumPy array have two storages, and AOTAutograd sees no aliases.
        is_seen = all(torch._C._is_alias_of(arguments[i], arguments[j]) for i, j, _ in overlaps)
        if not assumed:
            assumed.append(overlaps if is_seen else [])
        return (compiled if is_seen and overlaps == assumed[0] else otherwise)(*arguments)

    return guarded
