"""Exported programs."""

import functools
from collections import namedtuple
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import _core
from ._core import DType, Error, Tensor
from ._types import Path


class Port(NamedTuple):
    """An input or an output. A symbolic axis has a name in place of its size."""

    name: str
    dtype: DType
    shape: tuple[int | str, ...]


@functools.cache
def _stand_in(kind: str, name: str, fields: tuple[str, ...]) -> Any:
    """A file holds no Python code, so a class comes back as one with its name and its fields."""
    from dataclasses import make_dataclass  # here, since it is slow to import

    if kind == "dataclass":
        return make_dataclass(name, fields)
    return namedtuple(name, fields, rename=True)


def _fill(outline: Any, results: Iterator[Tensor]) -> Any:
    """`Outline::literal` in tree.h has the form."""
    if outline is ...:
        return next(results)
    if isinstance(outline, tuple | list):
        return type(outline)(_fill(child, results) for child in outline)
    if not isinstance(outline, dict):
        return outline.decode() if isinstance(outline, bytes) else outline
    items = {_fill(k, results): _fill(v, results) for k, v in outline.items() if k is not ...}
    return _stand_in(*outline[...], tuple(items))(*items.values()) if ... in outline else items


def _listed(structure: str) -> str:
    return "; ".join(structure.splitlines())


class LoadedProgram(_core.LoadedProgram):
    """What `load` returns. It never compiles: arguments that do not fit are an error."""

    def __init__(self, path: Path) -> None:
        from ast import literal_eval  # here, since it is slow to import

        super().__init__(path)
        self.inputs = tuple(Port(*port) for port in self._inputs())
        self.outputs = tuple(Port(*port) for port in self._outputs())
        self._structure, outline = self._trees()
        self._python = literal_eval(outline) if outline else None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Takes and returns the same trees as the Python function that was saved.

        If it came from elsewhere, it takes `inputs` in order or by name, and returns `outputs`: a
        tensor if the function returned just that, and else a tuple.
        """
        if self._python is None:
            if len(args) > len(self.inputs):
                raise Error(f"the program takes {len(self.inputs)} inputs, got {len(args)}")
            named = {port.name: x for port, x in zip(self.inputs, args, strict=False)}
            if twice := sorted(named.keys() & kwargs.keys()):
                raise Error(f"the input {twice[0]} is given twice")
            results = self.call(named | kwargs)
            return results[0] if [port.name for port in self.outputs] == ["output"] else results
        statics, outline = self._python
        structure, leaves = self._flatten(args, kwargs, statics)
        if structure != self._structure:
            raise Error(
                f"it was saved for the arguments <{_listed(self._structure)}>, got "
                f"<{_listed(structure)}>; containers, static values and keywords must be as they "
                "were, or else use `call`"
            )
        return _fill(outline, iter(self.call(leaves)))

    def call(self, inputs: Sequence[Any] | Mapping[str, Any]) -> tuple[Tensor, ...]:
        """Takes all of `inputs`, in order or by name, and returns all of `outputs`."""
        if isinstance(inputs, Mapping):
            names = [port.name for port in self.inputs]
            if odd := sorted(inputs.keys() ^ set(names)):
                problem = "is missing" if odd[0] in names else "is no input"
                raise Error(f"{odd[0]} {problem}; the inputs are: {', '.join(names)}")
            inputs = [inputs[name] for name in names]
        device = self.device
        return self._call(
            tuple(
                x if isinstance(x, Tensor | int | float) else _core.asarray(x, device=device)
                for x in inputs
            )
        )


def load(path: Path) -> LoadedProgram:
    """Opens an exported program. It is executable code: trust it as you would a shared library."""
    return LoadedProgram(path)
