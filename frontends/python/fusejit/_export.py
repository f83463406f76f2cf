"""Exported programs. A file keeps no Python class, only the name of each tensor's place."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _core
from ._core import DType, Error, Tensor, Tree
from ._types import Path

_STEP = re.compile(r"\[(-?\d+)\]|\.([^.\[]*)")


class Port(NamedTuple):
    """An input or an output. A symbolic axis has a name in place of its size."""

    name: str
    dtype: DType
    shape: tuple[int | str, ...]


def _nest(places: list[tuple[list[int | str], int]]) -> Any:
    """Tuples and dicts with each number at the end of its keys."""
    if len(places) == 1 and not places[0][0]:
        return places[0][1]
    children: dict[int | str, list[tuple[list[int | str], int]]] = {}
    for keys, number in places:
        key, *rest = keys or [f"#{number}"]  # only keys with dots in them can clash
        children.setdefault(key, []).append((rest, number))
    nested = {key: _nest(child) for key, child in children.items()}
    return tuple(nested.values()) if list(nested) == list(range(len(nested))) else nested


def _outline(outputs: Iterable[Port]) -> Any:
    """The results' tree, with each output's position as its leaf."""
    names = [port.name for port in outputs]
    if not all(re.fullmatch(r"output([.\[].*)?", name) for name in names):
        return tuple(range(len(names)))
    paths = [_STEP.findall(name.removeprefix("output")) for name in names]
    return _nest([([int(i) if i else key for i, key in path], n) for n, path in enumerate(paths)])


def _fill(outline: Any, results: tuple[Tensor, ...]) -> Any:
    if isinstance(outline, dict):
        return {key: _fill(child, results) for key, child in outline.items()}
    return (
        results[outline] if isinstance(outline, int) else tuple(_fill(x, results) for x in outline)
    )


class LoadedProgram(_core.LoadedProgram):
    """What `load` returns. It never compiles: arguments that do not fit are an error."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.inputs = tuple(Port(*port) for port in self._inputs())
        self.outputs = tuple(Port(*port) for port in self._outputs())
        self._names = [port.name for port in self.inputs]
        self._parameters = list(dict.fromkeys(re.split(r"[.\[]", name)[0] for name in self._names))
        self._outline = _outline(self.outputs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Takes the function's arguments without the static ones, or all of `inputs` in order.

        Results come back in tuples and dicts, which serve as arguments in turn.
        """
        if any(isinstance(x, bool | str) for x in (*args, *kwargs.values())):
            raise Error("static arguments were fixed when the program was saved: leave them out")
        trees = [Tree(argument) for argument in args]
        is_flat = all(tree.paths == ("",) for tree in trees)
        if is_flat and len(args) == len(self.inputs) and not kwargs:
            leaves = list(args)
        else:
            leaves = self._match([tree for tree in trees if tree.paths], kwargs, is_flat)
        inputs = tuple(
            x if isinstance(x, Tensor | int | float) else _core.asarray(x, device=self.device)
            for x in leaves
        )
        return _fill(self._outline, self._call(inputs))

    def _match(self, trees: list[Tree], named: dict[str, Any], is_flat: bool) -> list[Any]:
        """By name, so that the order of a dict does not matter."""
        roots = self._names if is_flat and len(trees) > len(self._parameters) else self._parameters
        listed = f"its inputs are: {', '.join(self._names)}"
        if len(trees) > len(roots):
            raise Error(f"the program takes {len(roots)} arguments, got {len(trees)}; {listed}")
        given: dict[str, Any] = {}
        keywords = [(name, Tree(value)) for name, value in named.items()]
        for root, tree in [*zip(roots, trees, strict=False), *keywords]:
            for path, leaf in zip(tree.paths, tree.leaves, strict=True):
                if root + path in given:
                    raise Error(f"the input {root + path} is given twice")
                given[root + path] = leaf
        if unknown := sorted(given.keys() - set(self._names)):
            raise Error(f"the program has no input {unknown[0]}; {listed}")
        if missing := [name for name in self._names if name not in given]:
            raise Error(f"the input {missing[0]} is missing; {listed}")
        return [given[name] for name in self._names]


def load(path: Path) -> LoadedProgram:
    """Opens an exported program. That is executable code: trust it as you would a shared library."""
    return LoadedProgram(path)
