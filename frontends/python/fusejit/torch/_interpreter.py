"""Traces FX nodes with fusejit's ops, by their rules."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.node import map_arg

import fusejit as fj

from ._nodes import is_item, tensors_of, value_of
from ._ops.registry import DTYPES, RULES, Lowering, Unsupported, is_used, lowering
from ._sizes import Dims
from ._source import caller_at, line_of


class Refused(Exception):  # noqa: N818
    """Some nodes must run in PyTorch after all."""

    def __init__(self, reasons: dict[Any, str]) -> None:
        super().__init__()
        self.reasons = reasons


class Interpreter:
    def __init__(self, inputs: dict[Any, Any], dims: Dims, seed: fj.Tensor | None) -> None:
        self._dims = dims
        self._seed = seed
        self._values = {node: self._tied(x, value_of(node)) for node, x in inputs.items()}
        self.draws = 0

    def run(self, nodes: Sequence[Any], outputs: Sequence[Any]) -> list[fj.Tensor]:
        """It goes on after a refusal, so that one trace finds them all."""
        reasons = {}
        for node in filter(tensors_of, nodes):
            try:
                self._values[node] = caller_at(line_of(node))(self._lower, node)
            except (Unsupported, fj.Error) as refusal:
                reasons[node] = str(refusal).rsplit(" (at ", 1)[0]
                self._values[node] = self._zeros(value_of(node))
        if reasons:
            raise Refused(reasons)
        return [self._values[node] for node in outputs]

    def _tied(self, x: Any, fake: Any) -> Any:
        """An axis such as `s0 * s1` comes as a size of its own, and here becomes that product."""
        if isinstance(fake, torch.Tensor) and any(type(size) is not int for size in fake.shape):
            return fj.broadcast_to(x, self._shape(fake))
        return x

    def _shape(self, fake: Any) -> tuple[Any, ...]:
        return tuple(map(self._dims, fake.shape))

    def _operand(self, node: Any) -> Any:
        value = value_of(node)
        if isinstance(value, torch.SymInt):
            return self._dims(value)
        return self._values.get(node, value)

    def _lower(self, node: Any) -> Any:
        if is_item(node):
            return self._values[node.args[0]][node.args[1]]
        fake = value_of(node)
        if isinstance(fake, torch.Tensor) and any(type(n) is int and n == 0 for n in fake.shape):
            return self._zeros(fake)
        args, kwargs = map_arg((node.args, node.kwargs), self._operand)
        with lowering(Lowering(node, self._dims, self._random_key)):
            result = RULES[node.target](node.target, args, kwargs)
            if not isinstance(fake, tuple | list):
                return self._checked(result, fake)
            return [
                self._checked(x, like) if isinstance(like, torch.Tensor) and is_used(i) else None
                for i, (x, like) in enumerate(zip(result, fake, strict=True))
            ]

    def _checked(self, x: Any, fake: Any) -> fj.Tensor:
        if x is None:
            raise Unsupported("a result is needed that its rule lacks")
        x = fj.astype(x, DTYPES[fake.dtype], copy=False)
        if x.shape != self._shape(fake):
            raise Unsupported(f"its rule gives the shape {x.shape}, not {self._shape(fake)}")
        return x

    def _zeros(self, fake: Any) -> Any:
        if isinstance(fake, tuple | list):
            return [self._zeros(each) for each in fake]
        is_tensor = isinstance(fake, torch.Tensor)
        return fj.zeros(self._shape(fake), DTYPES[fake.dtype]) if is_tensor else fake

    def _random_key(self) -> fj.Tensor:
        if self._seed is None:
            raise Unsupported("it draws random numbers, and PyTorch does not say so")
        self.draws += 1
        return fj.random.fold_in(fj.random.key(self._seed), self.draws)
