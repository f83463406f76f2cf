"""What PyTorch does between regions. A step reads and writes a dict of the values so far."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from torch.fx.node import map_arg

from ._nodes import is_dense, value_of
from ._sizes import formula_for

# Values by their nodes, and symbols by their names.
Values = dict[Any, Any]


class Step(Protocol):
    reads: list[Any]

    def __call__(self, values: Values, /) -> None: ...


def getter_of(keys: Sequence[Any]) -> Callable[[Values], Sequence[Any]]:
    if len(keys) > 1:
        return operator.itemgetter(*keys)
    return lambda values: [values[key] for key in keys]


class Call:
    """Runs a node as it is."""

    def __init__(self, node: Any) -> None:
        self.reads = node.all_input_nodes
        self.node = node
        self._arguments = node.args, node.kwargs

    def __call__(self, values: Values) -> None:
        args, kwargs = map_arg(self._arguments, values.__getitem__)
        values[self.node] = self.node.target(*args, **kwargs)


class Formula:
    """Computes a size from the symbols, so that it needs no tensor in memory."""

    def __init__(self, node: Any) -> None:
        self.reads: list[Any] = []
        self._node = node
        value = value_of(node)
        self._formula = formula_for(value) if hasattr(value, "node") else lambda values: value

    def __call__(self, values: Values) -> None:
        values[self._node] = self._formula(values)


class Bind:
    """Reads a symbol off a value."""

    def __init__(self, symbol: Any, node: Any, read: Callable[[Any], Any]) -> None:
        self.reads = [node]
        self._name = symbol.name
        self._read = read

    def __call__(self, values: Values) -> None:
        values[self._name] = self._read(values[self.reads[0]])


class Restride:
    """Gives a region's dense result the unusual strides or offset that it has in eager mode."""

    def __init__(self, node: Any) -> None:
        self.reads = [node]
        fake = value_of(node)
        self._must_move = not is_dense(fake)
        self._formulas = [formula_for(each) for each in (fake.storage_offset(), *fake.stride())]

    def __call__(self, values: Values) -> None:
        dense = values[self.reads[0]]
        offset, *strides = (formula(values) for formula in self._formulas)
        if self._must_move:
            last = sum(max(n - 1, 0) * step for n, step in zip(dense.shape, strides, strict=True))
            memory = dense.new_zeros(offset + last + 1)
            values[self.reads[0]] = memory.as_strided_(dense.shape, strides, offset).copy_(dense)
        else:
            dense.as_strided_(dense.shape, strides)


class Free:
    def __init__(self, nodes: list[Any]) -> None:
        self.reads = nodes

    def __call__(self, values: Values) -> None:
        for node in self.reads:
            del values[node]
