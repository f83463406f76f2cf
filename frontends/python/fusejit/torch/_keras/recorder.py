"""Writes down the ATen ops that PyTorch runs, as an FX graph, and can undo what they wrote."""

import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.weak import WeakIdKeyDictionary

from . import draws

aten = torch.ops.aten


def _memory(tensor: Any) -> Any:
    return StorageWeakRef(tensor.untyped_storage())


def tensors_in(tree: Any) -> list[Any]:
    return [each for each in tree_leaves(tree) if isinstance(each, torch.Tensor)]


def is_ordinary(tensor: Any) -> bool:
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided


def _written(op: Any, args: Any, kwargs: dict[str, Any]) -> Iterator[Any]:
    for position, argument in enumerate(op._schema.arguments):
        if argument.alias_info and argument.alias_info.is_write:
            yield from tensors_in(
                args[position] if position < len(args) else kwargs.get(argument.name)
            )


def _has_shape_from_data(op: Any, args: Any) -> bool:
    if op is aten.index.Tensor:
        return any(each.dtype in (torch.bool, torch.uint8) for each in tensors_in(args[1]))
    return torch.Tag.dynamic_output_shape in op.tags


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """The ops run for real, so a step that cannot be replayed has still been taken.

    Any tensor that no op has made is an input. Where Python reads a value that may differ next
    time, as `keras.ops.cond` does, the graph assumes that value and has a node that checks it.
    """

    def __init__(self, batch: list[Any]) -> None:
        super().__init__()
        self.graph = Graph()
        self.inputs: list[Any] = []
        self.constants: dict[str, Any] = {}
        self.assumptions: list[tuple[Node, Any]] = []
        self.refusal: str | None = None
        self._nodes = WeakIdKeyDictionary()
        self._end_of_inputs: Node | None = None
        self._made: set[Any] = set()  # memory that the ops have allocated
        self._varying: set[Any] = set()  # memory whose values depend on an input or a draw
        self._overwritten: dict[Any, tuple[Any, Any]] = {}
        self._last_read: tuple[Node, Any] | None = None
        self._at_start = self._after_last_draw = draws.GlobalGenerators()
        for tensor in batch:
            self.node_of(tensor)

    def refuse(self, reason: str) -> None:
        self.refusal = self.refusal or reason

    def node_of(self, tensor: Any) -> Node:
        if tensor not in self._nodes:
            if _memory(tensor) in self._made:
                self.refuse("it makes a tensor of another's memory, outside PyTorch's ops")
            last = self._end_of_inputs
            with self.graph.inserting_after(last) if last else self.graph.inserting_before():
                self._end_of_inputs = self.graph.placeholder(f"input{len(self.inputs)}")
            self._nodes[tensor] = self._end_of_inputs
            self.inputs.append(tensor)
            self._varying.add(_memory(tensor))
        return self._nodes[tensor]

    def has_made(self, tensor: Any) -> bool:
        return _memory(tensor) in self._made

    def overwrites(self, tensor: Any) -> bool:
        return _memory(tensor) in self._overwritten

    def constant(self, value: Any) -> Node:
        name = f"constant{len(self.constants)}"
        self.constants[name] = value.detach().clone()
        return self.graph.call_function(aten.lift_fresh_copy.default, (self.graph.get_attr(name),))

    def read(self, tensor: Any) -> None:
        """Notes that Python has got at the tensor's values."""
        node = self.graph.call_function(aten.clone.default, (self.node_of(tensor),))
        self._last_read = node, tensor.detach().clone()
        if _memory(tensor) not in self._varying:
            return
        if tensor.is_floating_point() or tensor.is_complex():
            self.refuse("it reads a float tensor into Python, as item(), numpy() and print() do")
        self.assumptions.append(self._last_read)

    def finish(self) -> None:
        """The checks that need the whole step."""
        self._check_generators()
        written = [_memory(each) for each in self.inputs if self.overwrites(each)]
        if len(set(written)) < len(written):
            self.refuse("it writes to a tensor that shares its memory with another")

    def undo(self) -> None:
        for storage, saved in self._overwritten.values():
            storage.copy_(saved)
        self._at_start.restore()

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        operands = tensors_in((args, kwargs))
        if op.namespace == "profiler" or any(each.is_meta for each in operands):
            return op(*args, **kwargs)  # Keras infers shapes with meta tensors
        if not all(map(is_ordinary, operands)):
            self.refuse(f"{op} gets a sparse tensor or one of a subclass")
            return op(*args, **kwargs)
        if op is aten.lift_fresh.default:
            self._bind(args[0], self.constant(args[0]), varies=False)
            return args[0]
        if op is aten._local_scalar_dense.default:
            self.read(args[0])
            return op(*args)
        if op is aten.native_batch_norm.default and args[3] is not None:
            op = aten._native_batch_norm_legit.default  # whose schema admits to its writes

        node_args, node_kwargs = tree_map_only(torch.Tensor, self.node_of, (args, kwargs))
        written = list(_written(op, args, kwargs))
        for tensor in written:
            self._save(op, tensor)
        is_random = torch.Tag.nondeterministic_seeded in op.tags
        varies = is_random or any(_memory(each) in self._varying for each in operands)
        draw = self._seeded_draw(op, args, kwargs) if kwargs.get("generator") else None
        if is_random:
            self._check_generators()

        result = op(*args, **kwargs)

        if is_random:
            self._after_last_draw = draws.GlobalGenerators()
        if varies:
            self._varying.update(map(_memory, written))
        if not all(map(is_ordinary, tensors_in(result))):
            self.refuse(f"{op} gives a sparse tensor")
        elif _has_shape_from_data(op, args) or torch.Tag.data_dependent_output in op.tags:
            if varies:
                self.refuse(f"{op} gives a shape or a number that depends on the data")
            for tensor in tensors_in(result):
                self._bind(tensor, self.constant(tensor), varies)
        elif op.name().startswith(("aten::cudnn_batch_norm", "aten::miopen_batch_norm")):
            self.refuse(f"{op} does not declare its writes")
        else:
            self._bind(result, draw or self.graph.call_function(op, node_args, node_kwargs), varies)
        return result

    def _bind(self, result: Any, node: Node, varies: bool) -> None:
        if isinstance(result, list | tuple):
            for position, each in enumerate(result):
                if each is not None:
                    item = self.graph.call_function(operator.getitem, (node, position))
                    self._bind(each, item, varies)
        elif isinstance(result, torch.Tensor) and result not in self._nodes:
            self._nodes[result] = node
            if (memory := _memory(result)) not in self._varying:  # else a view of known memory
                self._made.add(memory)
                if varies:
                    self._varying.add(memory)

    def _save(self, op: Any, tensor: Any) -> None:
        if torch.Tag.inplace_view in op.tags:
            if self._nodes[tensor].op == "placeholder" or op.overloadpacket is aten.set_:
                self.refuse(f"it changes a tensor's shape or memory in place, by {op}")
        elif not self.has_made(tensor) and not self.overwrites(tensor):
            storage = tensor.untyped_storage()
            self._overwritten[_memory(tensor)] = storage, storage.clone()

    def _seeded_draw(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Node | None:
        read, self._last_read = self._last_read, None
        is_seed = read is not None and read[1].ndim == 0 and not read[1].is_floating_point()
        if read and is_seed and not op._schema.is_mutable:
            node, seed = read
            if draws.is_fresh_from(kwargs["generator"], int(seed)):
                self.assumptions = [each for each in self.assumptions if each is not read]
                operands, draw = draws.describe(op, args, kwargs)
                operands = [self.node_of(each) for each in operands]
                return self.graph.call_function(draws.seeded_draw, (node, operands, draw))
        self.refuse(f"{op} draws from a torch.Generator")
        return None

    def _check_generators(self) -> None:
        if self._after_last_draw.moved():
            self.refuse("it sets the state of PyTorch's random generator")
