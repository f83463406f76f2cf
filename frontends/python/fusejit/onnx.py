"""ONNX models as traced functions. Only `Backend.run_node` needs the `onnx` package."""

from __future__ import annotations

import functools
import os
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._core import Device, DType, Report, Unsupported
from ._trace import options_for

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto

__all__ = ["Backend", "Model", "Operator", "Port", "Unsupported", "load", "load_bytes", "operators"]

_UNNAMED = "fn"  # the library's default, for which it takes the file's name


class Port(NamedTuple):
    """An input or an output, as the model declares it. What it leaves open is None."""

    name: str
    dtype: DType | None
    shape: tuple[int | str | None, ...] | None


class Operator(NamedTuple):
    """An operator that can be imported from these opsets."""

    name: str
    first_opset: int
    last_opset: int
    is_function: bool


@functools.lru_cache(maxsize=256)
def _outputs_type(names: tuple[str, ...]) -> Any:
    """A named tuple that is also indexed by name, since few of ONNX's are identifiers."""
    positions = {name: position for position, name in enumerate(names)}

    def get(self: tuple[Any, ...], key: Any) -> Any:
        if isinstance(key, str) and key not in positions:
            raise KeyError(f"the model has no output {key!r}, only {', '.join(map(repr, names))}")
        return tuple.__getitem__(self, positions[key] if isinstance(key, str) else key)

    def reduce(self: tuple[Any, ...]) -> Any:
        return _outputs, (names, tuple(self))

    fields = namedtuple("Outputs", names, rename=True)  # type: ignore[misc]
    return type("Outputs", (fields,), {"__slots__": (), "__getitem__": get, "__reduce__": reduce})


def _outputs(names: tuple[str, ...], values: Sequence[Any]) -> Any:
    """Stored pickles name this function."""
    return _outputs_type(names)._make(values)


def _check_inputs(inputs: Iterable[tuple[str, Any]]) -> None:
    for name, value in inputs:
        try:
            _core.ops.tensor(value)
        except TypeError:
            kind = type(value).__name__
            raise TypeError(
                f"the input {name!r} must be a tensor, an array or a number, got {kind}"
            ) from None


class Model:
    """What `load` returns. It compiles on its first call, and inside a trace it is inlined."""

    def __init__(self, model: _core.OnnxModel) -> None:
        self._model = model
        self.inputs = tuple(Port(*port) for port in model.inputs())
        self.outputs = tuple(Port(*port) for port in model.outputs())
        self._outputs_type = _outputs_type(tuple(port.name for port in self.outputs))

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Takes inputs in order, by name, or as one mapping.

        Returns a tuple of tensors, which is also indexed by the outputs' names.
        """
        if len(inputs) == 1 and isinstance(inputs[0], Mapping):
            return self(**inputs[0], **named)
        try:
            return self._call(inputs, named)
        except TypeError:
            names = (port.name for port in self.inputs)
            _check_inputs([*zip(names, inputs, strict=False), *named.items()])
            raise

    def __deepcopy__(self, memo: object) -> Model:
        """It is immutable, so a copy is itself."""
        return self

    def _call(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if not named:
            return self._outputs_type._make(self._model.call(inputs))
        if len(inputs) > len(self.inputs):
            raise _core.Error(
                f"the model has {len(self.inputs)} inputs, got {len(inputs)} in order"
            )
        names = tuple(port.name for port in self.inputs[: len(inputs)])
        if twice := [name for name in names if name in named]:
            raise _core.Error(f"the input {twice[0]!r} is given both in order and by name")
        outputs = self._model.call_named((*names, *named), (*inputs, *named.values()))
        return self._outputs_type._make(outputs)

    def dump(self, stage: str) -> str:
        """The given stage of the latest signature."""
        return self._model.dump(stage)

    def explain(self) -> str:
        """Each kernel, and why what it stores was not fused further."""
        return self._model.explain()

    def save(
        self, path: str | os.PathLike[str], targets: str | Device | Iterable[str] | None = None
    ) -> None:
        """Exports it for the declared inputs, with open axes symbolic, as `Program.save` does."""
        listed = [targets] if isinstance(targets, str | Device) else list(targets or ())
        self._model.save(path, listed or [_core.ops.default_device()])

    def report(self) -> Report:
        """What compiling and running have cost. It waits for pending work."""
        return self._model.report()

    def reset_report(self) -> None:
        """Forgets the step and call times."""
        self._model.reset_report()


def load(
    path: str | os.PathLike[str],
    *,
    name: str = "",
    fast_math: bool = False,
    fuse: bool = True,
    tf32: bool = False,
) -> Model:
    """Reads and checks a model and its weights. The options are those of `trace`.

    A model that needs what fusejit lacks raises `Unsupported`, which lists all such operators.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"load: expected a path, got {type(path).__name__}; see load_bytes")
    options = options_for(name or _UNNAMED, fast_math=fast_math, fuse=fuse, tf32=tf32)
    return Model(_core.onnx_load(path, options))


def load_bytes(
    contents: bytes | bytearray | memoryview,
    folder: str | os.PathLike[str] | None = None,
    *,
    name: str = "",
    fast_math: bool = False,
    fuse: bool = True,
    tf32: bool = False,
) -> Model:
    """`load` for the contents of a file. External data is read from `folder`."""
    if not isinstance(contents, bytes | bytearray | memoryview):
        kind = type(contents).__name__
        raise TypeError(f"load_bytes: expected bytes, got {kind}; a proto has SerializeToString()")
    options = options_for(name or _UNNAMED, fast_math=fast_math, fuse=fuse, tf32=tf32)
    return Model(_core.onnx_load_bytes(bytes(contents), folder, options))


def operators() -> list[Operator]:
    """All that can be imported, by name and then by opset."""
    return [Operator(*row) for row in _core.onnx_operators()]


class _Prepared:
    def __init__(self, model: Model, device: str) -> None:
        self.model = model
        self._device = device.lower()

    def run(self, inputs: Any, **_: Any) -> Any:
        """NumPy arrays for a list of inputs, a mapping, or a single array."""

        def place(array: Any) -> _core.Tensor:
            return _core.asarray(array, device=self._device)

        if isinstance(inputs, Mapping):
            outputs = self.model({name: place(array) for name, array in inputs.items()})
        else:
            outputs = self.model(*map(place, inputs if isinstance(inputs, Sequence) else [inputs]))
        return outputs._make(tensor.numpy() for tensor in outputs)


class Backend:
    """The interface of `onnx.backend.base.Backend`, for ONNX's test runner.

    A device is "CPU", "CUDA" or "CUDA:N".
    """

    @classmethod
    def supports_device(cls, device: str) -> bool:
        try:
            _core.asarray([], device=device.lower())
        except _core.Error:
            return False
        return True

    @classmethod
    def is_compatible(cls, model: ModelProto, device: str = "CPU", **_: Any) -> bool:
        """It leaves judging the model to `prepare`, which says what is missing."""
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: ModelProto, device: str = "CPU", **options: Any) -> _Prepared:
        """The runner also passes its own keywords, such as tolerances, which are ignored."""
        ours = {key: options[key] for key in ("fast_math", "fuse", "tf32") if key in options}
        return _Prepared(load_bytes(model.SerializeToString(), **ours), device)

    @classmethod
    def run_model(cls, model: ModelProto, inputs: Any, device: str = "CPU", **options: Any) -> Any:
        return cls.prepare(model, device, **options).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: NodeProto,
        inputs: Sequence[Any],
        device: str = "CPU",
        outputs_info: Any = None,
        **options: Any,
    ) -> Any:
        """Runs one operator, of `opset_version` or else the latest."""
        from onnx import defs, helper

        arrays = dict(zip(filter(None, node.input), inputs, strict=True))
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", options.get("opset_version", defs.onnx_opset_version()))
        graph = helper.make_graph([node], node.op_type, declared, results)
        return cls.run_model(
            helper.make_model(graph, opset_imports=[opset]), arrays, device, **options
        )
