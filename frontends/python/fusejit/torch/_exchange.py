"""Calling a traced function on PyTorch's tensors, with no copies."""

from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import torch

import fusejit as fj

from .. import _core
from .._trace import options_for
from . import _hosts
from ._ops.registry import dtype_of

Order = tuple[int, ...]


def _hint(size: Any) -> int:
    """A typical value, which unlike `int` makes no guard."""
    if isinstance(size, int):
        return size
    return 2 if size.node.hint is None else int(size.node.hint)


def _memory_order(tensor: Any) -> Order:
    """The axes from the outermost in memory to the innermost. Broadcast ones keep their places."""
    keys = [(_hint(s), _hint(n)) for s, n in zip(tensor.stride(), tensor.shape, strict=True)]
    stored = [axis for axis, (stride, _) in enumerate(keys) if stride != 0]
    ordered = iter(sorted(stored, key=keys.__getitem__, reverse=True))
    return tuple(next(ordered) if axis in stored else axis for axis in range(len(keys)))


def _permuted(x: fj.Tensor, order: Sequence[int]) -> fj.Tensor:
    return x if list(order) == sorted(order) else fj.permute_dims(x, tuple(order))


def _is_symbolic(size: Any) -> bool:
    return isinstance(size, torch.SymInt) and not size.node.expr.is_number


class _Input:
    """How one argument travels: its `kind` for the library, and its symbolic axes by name."""

    def __init__(self, example: Any, device: Any) -> None:
        self.kind: Order | str = "number"
        self.symbols: dict[int, str] = {}
        # Set for a CPU's number among a GPU's tensors, which is read on the host.
        self.dtype: fj.DType | None = None
        if isinstance(example, int | torch.SymInt) and not isinstance(example, bool):
            self.kind = "size"
            self.symbols = {-1: str(example) if _is_symbolic(example) else ""}
        elif isinstance(example, torch.Tensor):
            if example.ndim == 0 and example.device.type == "cpu" != device.type:
                self.dtype = dtype_of(example.dtype)
            else:
                self.kind = _memory_order(example)
                sizes = enumerate(example.shape[axis] for axis in self.kind)
                self.symbols = {axis: str(size) for axis, size in sizes if _is_symbolic(size)}

    def as_pytorch_has_it(self, x: fj.Tensor) -> Any:
        if isinstance(self.kind, tuple):
            return _permuted(x, [self.kind.index(axis) for axis in range(x.ndim)])
        if self.kind == "size":
            return x.shape[-1] if x.ndim == 2 else -x.shape[-1]
        return x if self.dtype is None else fj.asarray(x, self.dtype)


def _plain_copy(tensor: Any) -> Any:
    """Of a tensor that is negated, sparse, unaligned, or all zeros with no memory."""
    tensor = tensor.detach().to_dense()
    return torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device).copy_(tensor)


class Exchange:
    """`body`, traced, as a function from a list of PyTorch's tensors and numbers to another.

    `inputs` and `outputs` are examples, mostly fake, that give the order of the axes in memory and
    the symbolic sizes. `body` gets a `Dim` for an integer. `writes` maps a result to the input that
    it replaces, after all reads. The user never sees the `hidden` results, which need not resize.
    """

    def __init__(
        self,
        body: Callable[..., Sequence[fj.Tensor]],
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        device: Any,
        *,
        name: str = "region",
        writes: Mapping[int, int] = MappingProxyType({}),
        hidden: Collection[int] = (),
        fast_math: bool = False,
        fuse: bool = True,
        tf32: bool = False,
    ) -> None:
        self._host = _hosts.host_for(device)
        self._writes = dict(writes)
        own = [_Input(each, device) for each in inputs]
        self._read_on_host = [i for i, each in enumerate(own) if each.dtype is not None]
        orders = [
            _memory_order(inputs[writes[i]] if i in writes else x) for i, x in enumerate(outputs)
        ]
        pooled = set(hidden) if self._host.takes_our_memory else set()

        def in_memory_order(*values: fj.Tensor) -> list[fj.Tensor]:
            results = body(*map(_Input.as_pytorch_has_it, own, values))
            return [_permuted(x, order) for x, order in zip(results, orders, strict=True)]

        self._body = in_memory_order
        options = options_for(name, fast_math=fast_math, fuse=fuse, tf32=tf32)
        options["donate"] = list(writes.values())
        options["symbolic_axes"] = [
            (i, axis, symbol) for i, each in enumerate(own) for axis, symbol in each.symbols.items()
        ]
        self._region = _core.Region(
            options,
            self._host.device,
            self._host.exchange_api,
            [each.kind for each in own],
            [
                (orders[i], writes.get(i), None if i in pooled else x.dtype)
                for i, x in enumerate(outputs)
            ],
        )
        self.report = self._region.report
        self.reset_report = self._region.reset_report
        self.dump = self._region.dump
        self.explain = self._region.explain

    def __call__(self, arguments: list[Any]) -> list[Any]:
        """Unless it fails it empties `arguments`, so that what nothing else holds is freed."""
        values = arguments.copy()
        for i in self._read_on_host:
            values[i] = values[i].item()
        results = self._host.run(self._region, values, self._body)
        if isinstance(results, int):
            results = self._run_on_copies(values, results)
        arguments.clear()
        return results

    def _run_on_copies(self, values: list[Any], first: int) -> list[Any]:
        originals: dict[int, Any] = {}
        outcome: list[Any] | int = first
        while isinstance(outcome, int):
            value = values[outcome]
            if outcome in originals or not isinstance(value, torch.Tensor):
                raise fj.Error(f"fusejit cannot read the memory of a {type(value).__name__}")
            originals[outcome], values[outcome] = value, _plain_copy(value)
            outcome = self._host.run(self._region, values, self._body)
        for output, position in self._writes.items():
            if position in originals:
                originals[position].detach().copy_(outcome[output])
                outcome[output] = originals[position]
        return outcome
