"""The entry point: from Dynamo's graph, through AOTAutograd, to compiled graphs."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.utils import counters, flatten_graph_inputs
from torch._functorch.aot_autograd import aot_module_simplified
from torch._guards import CompileContext, TracingContext

import fusejit as fj

from . import _records
from ._graph import CompiledGraph
from ._ops.decompositions import decompositions
from ._ops.whole import kept_whole
from ._options import Options, options_from
from ._overlap import guard_overlap, uses_of
from ._partition import partition


def backend(
    module: Any,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(model, backend="fusejit", options={...})` calls for each graph.

    Options:
        strict: an op that would have to run in PyTorch is an error.
        fast_math: allows rewrites that change rounding, NaN, infinities and the sign of zero.
        fuse: when False, each op is a kernel of its own.
    """
    settings = options_from(options or {}, mode)
    compiler = Compiler(name or _name_of_frame(), settings)
    if any(isinstance(each, list | tuple | dict) for each in inputs):  # compiled autograd's are
        return flatten_graph_inputs(module, inputs, compiler)

    def on_overlap(*arguments: Any) -> Any:
        reason = "an input that it writes overlaps another, as none did when it was compiled"
        if settings.strict:
            raise fj.Error(f"strict: a whole graph would run in PyTorch: {reason}")
        _records.note_fallback("a whole graph", reason)
        return module.forward(*arguments)

    uses = uses_of(module)
    return guard_overlap(uses, compiler(module, inputs), _unseen_by_dynamo(on_overlap))


def _name_of_frame() -> str:
    """That of the function traced; or if that looks like a decorator's, of the method within."""
    codes = TracingContext.get_traced_code() or []
    if codes and codes[0].co_name.startswith(("_", "inner", "wrap")):
        # An inlined function is listed when it returns, so the outermost is the last.
        codes = [code for code in codes[::-1] if code.co_name in ("forward", "step")] or codes
    names = (getattr(code, "co_qualname", code.co_name) for code in codes)
    return next(names, "graph").rpartition("<locals>.")[2]


def _unseen_by_dynamo(function: Callable[..., Any]) -> Any:
    return torch.compiler.disable(function)


class Compiler:
    """For one graph of Dynamo's, which becomes one for inference or two for training."""

    def __init__(self, name: str, options: Options) -> None:
        self._name = name
        self._options = options
        self._own_ms = 0.0
        self._forward_results: int | None = None

    def __call__(self, module: Any, inputs: Sequence[Any]) -> Callable[..., Any]:
        start = time.perf_counter()
        counters["aot_autograd"]["total"] += 1  # how DistributedDataParallel's cutter can tell
        with kept_whole():
            function = aot_module_simplified(
                module,
                inputs,
                fw_compiler=self._compile_forward,
                inference_compiler=lambda graph, _: self._compile(graph, "inference"),
                # The way back is compiled and run later, maybe inside another compiled function.
                bw_compiler=_unseen_by_dynamo(
                    lambda graph, _: _unseen_by_dynamo(self._compile(graph, "backward"))
                ),
                partition_fn=self._partition,
                decompositions=decompositions(),
                keep_inference_input_mutations=True,
            )
        total_ms = (time.perf_counter() - start) * 1e3
        frame = CompileContext.current_compile_id()
        _records.ledger.note_backend(frame, self._name, total_ms, self._own_ms)
        return function

    def _partition(self, joint: Any, inputs: Any, **settings: Any) -> tuple[Any, Any]:
        self._forward_results = settings["num_fwd_outputs"]
        return partition(joint, inputs, **settings)

    def _compile_forward(self, module: Any, _inputs: Any) -> CompiledGraph:
        # No region writes over a saved activation, so `retain_graph` may be asked for at any time.
        if context := TracingContext.try_get():
            context.fw_metadata.bw_donated_idxs = []
        return self._compile(module, "forward", self._forward_results)

    def _compile(self, module: Any, kind: str, visible: int | None = None) -> CompiledGraph:
        start = time.perf_counter()
        graph = CompiledGraph(
            module, self._options, _records.GraphRecord(self._name, kind), visible
        )
        milliseconds = (time.perf_counter() - start) * 1e3
        self._own_ms += milliseconds
        _records.ledger.phases_ms["fusejit"] += milliseconds
        return graph
