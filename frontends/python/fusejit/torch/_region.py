"""A region: nodes that run as one traced function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

import fusejit as fj

from ._exchange import Exchange
from ._foreach import tensor_by_tensor
from ._interpreter import Interpreter, Refused
from ._nodes import mutates, value_of
from ._options import Options
from ._records import GraphRecord, RegionRecord
from ._sizes import Dims, formula_for
from ._steps import Step, Values, getter_of


@dataclass
class Outline:
    device: Any
    nodes: list[Any]
    inputs: list[Any]
    sizes: list[Any]  # the atoms of its symbolic integers
    outputs: list[Any]
    hidden: set[Any]  # the outputs that the user never sees


class _Seeds:
    """One for each call that draws, from PyTorch's generator for the device."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._state_before: Any = None
        self._latest: Any = None
        # Attention counts as random even without dropout, so only a trace can tell.
        self.are_used = False

    def _generator(self) -> Any:
        if self._device.type == "cuda":
            return torch.cuda.default_generators[self._device.index]
        return torch.default_generator

    def example(self) -> Any:
        return torch.empty((), dtype=torch.int64, device=self._device)

    def next(self) -> Any:
        if self._latest is None:
            self._state_before = self._generator().get_state()
        elif not self.are_used:
            return self._latest
        self._latest = seed = self.example().random_()
        return seed

    def return_unused(self) -> None:
        state, self._state_before = self._state_before, None
        if state is not None and not self.are_used:
            self._generator().set_state(state)


def _may_draw(node: Any) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())


class Region:
    """Its first call traces it. If rules refuse then, `replan` cuts it into parts around them."""

    def __init__(
        self,
        outline: Outline,
        options: Options,
        graph: GraphRecord,
        replan: Callable[[Outline, dict[Any, str]], Sequence[Step]],
    ) -> None:
        self.reads = outline.inputs
        self._outline = outline
        self._graph = graph
        self._replan = replan
        self._gather = getter_of(outline.inputs)
        self._formulas = [formula_for(size) for size in outline.sizes]
        self._seeds = _Seeds(outline.device) if any(map(_may_draw, outline.nodes)) else None
        self._has_traced = False
        self._parts: Sequence[Step] | None = None

        examples = [*map(value_of, outline.inputs), *outline.sizes]
        if self._seeds:
            examples.append(self._seeds.example())
        results = list(enumerate(outline.outputs))
        positions = {node: position for position, node in enumerate(outline.inputs)}
        name = graph.name_for_region()
        self._exchange = Exchange(
            self._trace,
            examples,
            [value_of(node) for node in outline.outputs],
            outline.device,
            name=name,
            writes={i: positions[node.args[0]] for i, node in results if mutates(node)},
            hidden={i for i, node in results if node in outline.hidden},
            fast_math=options.fast_math,
            fuse=options.fuse,
            tf32=options.tf32,
        )
        self._record = RegionRecord(name, len(outline.nodes), self._exchange)

    def _trace(self, *arguments: Any) -> list[fj.Tensor]:
        outline, rest = self._outline, iter(arguments)
        inputs = dict(zip(outline.inputs, rest, strict=False))
        dims = Dims(zip(outline.sizes, rest, strict=False))
        interpreter = Interpreter(inputs, dims, next(rest, None))
        results = interpreter.run(tensor_by_tensor(outline.nodes, outline.outputs), outline.outputs)
        if self._seeds and interpreter.draws:
            self._seeds.are_used = True
        self._has_traced = True
        return results

    def __call__(self, values: Values) -> None:
        if self._parts is None:
            reasons = self._run(values)
            if reasons is None:
                return
            self._parts = self._replan(self._outline, reasons)
        for step in self._parts:
            step(values)

    def _run(self, values: Values) -> dict[Any, str] | None:
        """Either it runs, or it returns the nodes that were refused."""
        arguments = [*self._gather(values)]
        for formula in self._formulas:
            arguments.append(formula(values))
        if self._seeds:
            arguments.append(self._seeds.next())
        try:
            values.update(zip(self._outline.outputs, self._exchange(arguments), strict=True))
        except Refused as refused:
            return refused.reasons
        finally:
            if self._seeds:
                self._seeds.return_unused()
        if self._has_traced:
            self._has_traced = False
            self._graph.note_compilation(self._record)
        return None
