"""Groups nodes into phases, each in one place, with as few regions as dependencies allow."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from ._nodes import is_item, is_op, mutates, owner_of, tensors_of
from ._placement import Place, Placement
from ._sizes import sizes_in


def phases_of(placement: Placement, wanted: Iterable[Any]) -> list[tuple[Any, list[Any]]]:
    """Each phase's place and nodes. Those that may be anywhere are in none."""
    places = placement.places
    before = _predecessors(placement)
    devices = {place for place in places.values() if not isinstance(place, Place)}
    # The places take turns. The CPU is first, since it may compute numbers for a GPU.
    turns = [Place.HOST]
    for device in sorted(devices, key=str):
        turns += [device, Place.HOST]

    numbers: dict[Any, int] = {}
    for node, others in before.items():
        number = max((numbers[other] for other in others), default=0)
        while turns[number % len(turns)] != places[node]:
            number += 1
        numbers[node] = number
    _postpone(numbers, before, places, {owner_of(node) for node in wanted})

    phases = defaultdict(list)
    for node in before:
        if is_item(node):
            numbers[node] = numbers.get(node.args[0], numbers[node])
        phases[numbers[node]].append(node)
    return [(turns[number % len(turns)], phases[number]) for number in sorted(phases)]


def _has_effect(node: Any) -> bool:
    """Custom ops and collectives count, whatever they declare."""
    if is_op(node):
        return node.target.namespace not in ("aten", "prims") or node.is_impure()
    return isinstance(node.target, torch._ops.HigherOrderOperator)


def _predecessors(placement: Placement) -> dict[Any, set[Any]]:
    """For each node that has a place of its own, those that it must not run before."""
    places = placement.places
    found: dict[Any, set[Any]] = {}
    readers: dict[Any, list[Any]] = defaultdict(list)
    placed: list[Any] = []
    last_effect: list[Any] = []
    last_barrier: list[Any] = []

    for node, place in places.items():
        operands = node.all_input_nodes if place is not Place.ANYWHERE or tensors_of(node) else []
        others = found[node] = set(last_barrier)
        for operand in operands:
            if places.get(operand) is Place.ANYWHERE:
                others |= found[operand]
            elif operand in places:
                others.add(operand)
        for size in sizes_in(node) if placement.binders and place is not Place.HOST else ():
            others.update(filter(None, map(placement.binders.get, size.node.expr.free_symbols)))
        if place is Place.ANYWHERE:
            continue

        if mutates(node) and place is Place.HOST:
            others.update(placed)
            placed, last_barrier = [], [node]
        elif mutates(node):
            others.update(readers[node.args[0]], last_effect)
        elif place is Place.HOST and _has_effect(node):
            others.update(last_effect)
            last_effect = [node]
        placed.append(node)
        for operand in operands:
            readers[owner_of(operand)].append(node)
    return {node: others for node, others in found.items() if places[node] is not Place.ANYWHERE}


def _postpone(
    numbers: dict[Any, int], before: dict[Any, set[Any]], places: dict[Any, Any], kept: set[Any]
) -> None:
    """Moves a value that only later regions need into the first of them, where it can fuse."""
    existing: dict[Any, Sequence[int]] = {
        place: sorted({numbers[node] for node in numbers if places[node] == place})
        for place in set(places.values()) - set(Place)
    }
    if all(len(each) == 1 for each in existing.values()):
        return
    deadlines: dict[Any, int] = {}
    for node in reversed(before):
        if places[node] is not Place.HOST and node in deadlines and node not in kept:
            numbers[node] = max(n for n in existing[places[node]] if n <= deadlines[node])
        for other in before[node]:
            deadlines[other] = min(deadlines.get(other, numbers[node]), numbers[node])
