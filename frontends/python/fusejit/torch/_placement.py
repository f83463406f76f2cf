"""Where each node runs: in a region on some device, or in PyTorch."""

import enum
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ._nodes import (
    SYMBOLIC,
    is_broadcast,
    is_control_flow,
    is_item,
    is_op,
    is_view,
    is_whole,
    leaves_of,
    mutates,
    owner_of,
    tensors_of,
    value_of,
)
from ._ops.registry import DTYPES, RULES, aten
from ._sizes import sizes_in, symbols_shown

_NUMBERS = (*SYMBOLIC, int, float, type(None))
_ASK_FOR_SIZES = {aten.sym_size, aten.sym_stride, aten.sym_numel, aten.sym_storage_offset}
_COPIES = {aten.copy_, aten.copy, aten._to_copy, torch.ops.prims.device_put}

# These compute nothing that a kernel could, so they are no fallbacks.
_BOOKKEEPING = _ASK_FOR_SIZES | {
    aten._assert_async,
    aten._assert_scalar,
    aten._local_scalar_dense,
    aten.as_strided,
    aten.copy_,
    aten.set_,
    aten.sym_constrain_range,
    aten.sym_constrain_range_for_size,
}


class Place(enum.Enum):
    """A place is one of these, or the device of a region."""

    HOST = enum.auto()
    # Views and sizes cost nothing, so whoever needs one makes it.
    ANYWHERE = enum.auto()


class Placement:
    """Of `nodes`, which are in order. What else they read is on the host already."""

    def __init__(
        self, nodes: Sequence[Any], refusals: Mapping[Any, str], symbols: Mapping[Any, Any]
    ) -> None:
        self.places: dict[Any, Any] = {}
        self.fallbacks: dict[Any, str] = {}
        # For each symbol, the node that first shows it; None if that is not among these.
        self.binders = dict.fromkeys(symbols)
        self._refusals = refusals
        self._last_readers = {
            owner_of(operand): node
            for node in nodes
            if not is_view(node)
            for operand in node.all_input_nodes
        }
        for node in nodes:
            self.places[node] = self._place(node)
            if self.places[node] is Place.HOST:
                for symbol, _ in symbols_shown(value_of(node)):
                    self.binders.setdefault(symbol, node)

    def _place(self, node: Any) -> Any:
        if self._is_formula(node):
            return Place.ANYWHERE
        if is_item(node):
            return self.places.get(node.args[0], Place.HOST)
        if not isinstance(node.target, torch._ops.OperatorBase):
            return Place.HOST  # Python's arithmetic on numbers
        reason = self._refusals.get(node) or self._obstacle(node)
        if reason is None:
            return Place.ANYWHERE if is_view(node) else tensors_of(node)[0].device
        if not _is_bookkeeping(node):
            self.fallbacks[node] = reason
        return Place.HOST

    def _knows(self, size: Any) -> bool:
        return all(symbol in self.binders for symbol in size.node.expr.free_symbols)

    def _is_formula(self, node: Any) -> bool:
        """Whether it is a number that follows from the symbols alone."""
        value = value_of(node)
        if any(self.places.get(each) is Place.HOST for each in node.all_input_nodes):
            return False  # a check may be about to compare it with its formula
        if is_op(node) and node.target.overloadpacket not in _ASK_FOR_SIZES:
            return False
        if isinstance(value, torch.SymInt):
            return self._knows(value) and not isinstance(
                node.target, torch._ops.HigherOrderOperator
            )
        return (is_op(node) or is_item(node)) and isinstance(value, int | float | None)

    def _obstacle(self, node: Any) -> str | None:
        if not is_op(node):
            return "it is a higher-order op"
        if node.target not in RULES:
            is_custom = node.target.namespace not in ("aten", "prims")
            return "it is a custom op" if is_custom else "fusejit has no rule for it"
        results = tensors_of(node)
        is_tuple = isinstance(value_of(node), tuple | list)
        if not results or (is_tuple and not all(map(is_item, node.users))):
            return "its results are not plain tensors"
        for each in (node, *node.all_input_nodes):
            for value in leaves_of(value_of(each)):
                if reason := _foreign(value):
                    return reason
            if not all(map(self._knows, sizes_in(each))):
                return "a size depends on data"
        if _spans_devices(node):
            return "its tensors are on several devices"
        if node.target.overloadpacket in (aten.as_strided, aten.as_strided_scatter):
            return None if _sees_only_its_operand(node) else "it reaches beyond its operand"
        return None if not mutates(node) or self._is_final_write(node) else "it mutates a tensor"

    def _is_final_write(self, node: Any) -> bool:
        """A region can store a result into an input that nothing reads afterwards."""
        target = node.args[0]
        return (
            target.op == "placeholder"
            and self._last_readers[target] is node
            and not is_broadcast(value_of(target))
        )


def _foreign(value: Any) -> str | None:
    """Why a region cannot hold such a value."""
    if not isinstance(value, torch.Tensor):
        return None if isinstance(value, _NUMBERS) else f"it takes a {type(value).__name__}"
    if value.dtype not in DTYPES:
        return f"fusejit has no {value.dtype}"
    if value.layout is not torch.strided or value.is_nested:
        return "a tensor is sparse or nested"
    if not (value.is_cpu or (value.is_cuda and torch.version.hip is None)):
        return f"fusejit does not run on {value.device}"
    return None


def _spans_devices(node: Any) -> bool:
    """A CPU tensor with no axes is a number to the other devices."""
    operands = [each for operand in node.all_input_nodes for each in tensors_of(operand)]
    tensors = tensors_of(node) + [each for each in operands if each.ndim or not each.is_cpu]
    return len({each.device for each in tensors}) > 1


def _sees_only_its_operand(node: Any) -> bool:
    """`as_strided` addresses memory, and an input may be part of more than its graph shows."""
    operand = node.args[0]
    may_reach_out = is_view(node) and owner_of(operand).op == "placeholder"
    return is_whole(operand) and not may_reach_out


def _is_bookkeeping(node: Any) -> bool:
    if not is_op(node):
        return is_control_flow(node)
    packet = node.target.overloadpacket
    is_transfer = packet in _COPIES and _spans_devices(node)
    return packet in _BOOKKEEPING or is_transfer or node.target.namespace == "profiler"
