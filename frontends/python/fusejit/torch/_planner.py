"""Turns nodes into steps: regions, and what PyTorch does around them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch

import fusejit as fj

from ._nodes import (
    is_broadcast,
    is_dense,
    is_view,
    is_whole,
    mutates,
    owner_of,
    tensors_of,
    value_of,
)
from ._options import Options
from ._phases import phases_of
from ._placement import Place, Placement
from ._records import GraphRecord
from ._region import Outline, Region
from ._sizes import atoms_of, sizes_in, symbols_shown
from ._source import line_of
from ._steps import Bind, Call, Formula, Free, Restride, Step


class Planner:
    """For one graph. `visible` are the outputs that reach the user."""

    def __init__(self, options: Options, record: GraphRecord, visible: Iterable[Any]) -> None:
        self.options = options
        self.record = record
        self.visible = {owner_of(node) for node in visible}
        self.symbols: dict[Any, Any] = {}

    def plan(
        self, inputs: Sequence[Any], nodes: Sequence[Any], wanted: Sequence[Any]
    ) -> list[Step]:
        binds = [step for node in inputs for step in self.binds(node)]
        return _freeing(binds + self._steps(nodes, wanted, {}), wanted)

    def replan(self, outline: Outline, refusals: dict[Any, str]) -> list[Step]:
        steps = self._steps(outline.nodes, outline.outputs, refusals)
        # Steps outside may have made the same views, and will drop them themselves.
        views = filter(is_view, outline.nodes)
        return _freeing(steps, [*outline.inputs, *outline.outputs, *views])

    def binds(self, node: Any) -> Iterator[Step]:
        for symbol, read in symbols_shown(value_of(node)):
            if self.symbols.setdefault(symbol, node) is node:
                yield Bind(symbol, node, read)

    def _steps(
        self, nodes: Sequence[Any], wanted: Sequence[Any], refusals: Mapping[Any, str]
    ) -> list[Step]:
        placement = Placement(nodes, refusals, self.symbols)
        for node, reason in placement.fallbacks.items():
            line = line_of(node)
            if self.options.strict:
                where = f" (at {line})" if line else ""
                raise fj.Error(f"strict: {node.target} would run in PyTorch: {reason}{where}")
            self.record.note_fallback(str(node.target), reason, str(line or ""))
        return _Plan(self, placement, wanted).steps


class _Plan:
    def __init__(self, planner: Planner, placement: Placement, wanted: Sequence[Any]) -> None:
        self._planner = planner
        self._places = placement.places
        self._order = {node: position for position, node in enumerate(self._places)}
        self._has_symbols = bool(placement.binders)
        self._depends_on_data = any(placement.binders.values())
        self._made: set[Any] = set()
        self.steps: list[Step] = []

        phases = phases_of(placement, wanted)
        # For each node: what of it must be on the host, itself or its views.
        self._needs: dict[Any, set[Any]] = defaultdict(set)
        for node in wanted:
            self._need(node)
        for place, nodes in phases:
            operands = _operands_of(nodes) if place is Place.HOST else self._reach(place, nodes)[1]
            for operand in operands:
                self._need(operand)

        for place, nodes in phases:
            if place is Place.HOST:
                self._add_calls(nodes)
            else:
                self._add_region(place, nodes)
        for node in wanted:
            self._make(node)

    def _is_free(self, node: Any) -> bool:
        return self._places.get(node) is Place.ANYWHERE

    def _reach(self, device: Any, members: list[Any]) -> tuple[set[Any], list[Any]]:
        """A region's nodes and its inputs. It makes its own views, and is told sizes apart."""
        inside, pending = set(members), list(members)
        inputs: dict[Any, None] = {}
        for node in pending:
            for operand in node.all_input_nodes:
                if operand in inside:
                    continue
                tensors = tensors_of(operand)
                if self._is_free(operand) and all(each.device == device for each in tensors):
                    inside.add(operand)
                    pending += [operand] if tensors else []
                elif not isinstance(value_of(operand), torch.SymInt):
                    inputs[operand] = None
        return inside, list(inputs)

    def _need(self, node: Any) -> None:
        base = node
        while self._is_free(base) and tensors_of(base):
            for operand in base.all_input_nodes[1:]:
                self._need(operand)
            base = base.args[0]
        self._needs[base].add(node)

    def _export_for(self, node: Any) -> Any:
        """If one view is all that is needed of a node, the region can store that instead."""
        view, *others = self._needs.get(node, [node])
        if others or mutates(node) or self._depends_on_data or view is node or not is_whole(view):
            return node
        return view

    def _add_region(self, device: Any, members: list[Any]) -> None:
        exports = {x: self._export_for(x) for x in members if x in self._needs or mutates(x)}
        if not exports:
            return
        inside, inputs = self._reach(device, [*members, *exports.values()])
        nodes = sorted(inside, key=self._order.__getitem__)
        for node in inputs:
            self._make(node)
        operands = _operands_of(filter(tensors_of, nodes))
        sizes = _atoms_in([*nodes, *operands]) if self._has_symbols else []
        hidden = {each for node, each in exports.items() if node not in self._planner.visible}
        outline = Outline(device, nodes, inputs, sizes, list(exports.values()), hidden)
        planner = self._planner
        self.steps.append(Region(outline, planner.options, planner.record, planner.replan))
        self._made.update(outline.outputs)
        for node in outline.outputs:
            fake = value_of(node)
            if not (
                mutates(node) or is_dense(fake, exactly=node not in hidden) or is_broadcast(fake)
            ):
                self.steps.append(Restride(node))

    def _add_calls(self, nodes: list[Any]) -> None:
        for node in nodes:
            for operand in node.all_input_nodes:
                self._make(operand)
            self.steps += [Call(node), *self._planner.binds(node)]

    def _make(self, node: Any) -> None:
        """A view or a size, on the host."""
        if self._is_free(node) and node not in self._made:
            self._made.add(node)
            if tensors_of(node):
                self._add_calls([node])
            else:
                self.steps.append(Formula(node))


def _operands_of(nodes: Iterable[Any]) -> Iterator[Any]:
    return (operand for node in nodes for operand in node.all_input_nodes)


def _atoms_in(nodes: Iterable[Any]) -> list[Any]:
    sizes = (size for node in dict.fromkeys(nodes) for size in sizes_in(node))
    environments = {size.node.expr: size.node.shape_env for size in sizes}
    atoms = {atom: env for whole, env in environments.items() for atom in atoms_of(whole)}
    return [env.create_symintnode(atom, hint=None) for atom, env in atoms.items()]


def _freeing(steps: list[Step], kept: Collection[Any]) -> list[Step]:
    """Drops each tensor after its last reader, unless only views are still to come."""
    seen = set(kept)
    result: list[Step] = []
    is_worth_it = False
    for step in reversed(steps):
        last = [node for node in step.reads if node not in seen and tensors_of(node)]
        seen.update(last)
        if last and is_worth_it:
            result.append(Free(last))
        is_worth_it = is_worth_it or not (isinstance(step, Call) and is_view(step.node))
        result.append(step)
    return result[::-1]
