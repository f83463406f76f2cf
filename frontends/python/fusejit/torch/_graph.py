"""An ATen graph from AOTAutograd, ready to run."""

import functools
import operator
import time
from collections.abc import Callable
from typing import Any

import torch

import fusejit as fj

from ._foreach import unroll_foreach
from ._nodes import is_control_flow, value_of
from ._ops.registry import aten
from ._options import Options
from ._planner import Planner
from ._records import GraphRecord
from ._steps import getter_of


class CompiledGraph:
    """Called with a list, which it empties. The first `visible` outputs reach the user."""

    def __init__(
        self, module: Any, options: Options, record: GraphRecord, visible: int | None = None
    ) -> None:
        graph = _prepared(module.graph)
        self._boxed_call = True
        self._record = record
        self._inputs = graph.find_nodes(op="placeholder")
        self._constants = _constants_of(module, options, record.name)
        results = graph.output_node().args[0]
        results = [results] if _is_node(results) else results
        keys = [each if _is_node(each) else object() for each in results]
        self._constants.update((k, v) for k, v in zip(keys, results, strict=True) if k is not v)
        self._results = getter_of(keys)

        planner = Planner(options, record, filter(_is_node, results[:visible]))
        nodes = [node for node in graph.nodes if node.op == "call_function"]
        try:
            self._steps = planner.plan(self._inputs, nodes, list(filter(_is_node, results)))
        except fj.Error as error:
            self._steps = [_Failure(str(error))]

    def __call__(self, arguments: list[Any]) -> list[Any]:
        start = time.perf_counter()
        values = dict(zip(self._inputs, arguments, strict=True))
        values.update(self._constants)
        arguments.clear()
        for step in self._steps:
            step(values)
        self._record.note_call(time.perf_counter() - start)
        return [*self._results(values)]


class _Failure:
    """Dynamo would wrap an error of the compiler, or might suppress it. A call's gets through."""

    def __init__(self, message: str) -> None:
        self.reads: list[Any] = []
        self._message = message

    def __call__(self, values: Any) -> None:
        raise fj.Error(self._message)


def _constants_of(module: Any, options: Options, name: str) -> dict[Any, Any]:
    """The bodies of control flow are among them, and are compiled in turn."""

    @functools.cache
    def compiled(body: Any) -> Callable[..., Any]:
        graph = CompiledGraph(body, options, GraphRecord(name, "body"))
        if _is_node(body.graph.output_node().args[0]):
            return lambda *arguments: graph([*arguments])[0]
        return lambda *arguments: tuple(graph([*arguments]))

    constants = {}
    for node in module.graph.find_nodes(op="get_attr"):
        constant = operator.attrgetter(node.target)(module)
        if value_of(node) is None:
            node.meta["val"] = constant
        is_body = isinstance(constant, torch.fx.GraphModule) and all(
            map(is_control_flow, node.users)
        )
        constants[node] = compiled(constant) if is_body else constant
    return constants


def _is_node(x: Any) -> bool:
    return isinstance(x, torch.fx.Node)


def _prepared(graph: Any) -> Any:
    # Tracing has checked these.
    for node in graph.find_nodes(op="call_function", target=aten._assert_tensor_metadata.default):
        graph.erase_node(node)
    unroll_foreach(graph)
    return graph
