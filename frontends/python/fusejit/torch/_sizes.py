"""Symbolic sizes. PyTorch states them as SymPy expressions, and regions compute with `Dim`s."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.utils._sympy import functions
from torch.utils._sympy.printers import PythonPrinter

from ._nodes import SYMBOLIC, leaves_of, value_of
from ._ops.registry import Unsupported

# What a `Dim` can do without a guard.
_ARITHMETIC: dict[Any, Callable[..., Any]] = {
    sympy.Add: lambda *terms: sum(terms),
    sympy.Mul: lambda *factors: math.prod(factors),
    sympy.Pow: operator.pow,
    functions.FloorDiv: operator.floordiv,
    functions.CleanDiv: operator.floordiv,
    functions.Mod: operator.mod,
    functions.PythonMod: operator.mod,
}


def _is_arithmetic(expression: Any) -> bool:
    if expression.is_Pow:
        return bool(expression.exp.is_Integer and expression.exp > 0)
    return expression.func in _ARITHMETIC and all(each.is_integer for each in expression.args)


def atoms_of(expression: Any) -> Iterator[Any]:
    """The parts that a region must be told: symbols, and whatever is more than arithmetic."""
    if _is_arithmetic(expression):
        for each in expression.args:
            yield from atoms_of(each)
    elif not expression.is_Integer:
        yield expression


def sizes_in(node: Any) -> list[Any]:
    """The symbolic integers that its value is, or has in its shape."""
    found: list[Any] = []
    for each in leaves_of(value_of(node)):
        found += each.shape if isinstance(each, torch.Tensor) and not each.is_nested else [each]
    return [each for each in found if isinstance(each, torch.SymInt)]


def symbols_shown(value: Any) -> Iterator[tuple[Any, Callable[[Any], Any]]]:
    """The symbols that can be read off a value like this one, and how."""
    numbers: list[tuple[Any, Callable[[Any], Any]]] = [(value, lambda number: number)]
    if isinstance(value, torch.Tensor) and not value.is_nested:
        numbers = [(n, operator.methodcaller("size", i)) for i, n in enumerate(value.shape)]
        if value.layout is torch.strided:
            strides = enumerate(value.stride())
            numbers += [(n, operator.methodcaller("stride", i)) for i, n in strides]
            numbers.append((value.storage_offset(), torch.Tensor.storage_offset))
    for number, read in numbers:
        if isinstance(number, SYMBOLIC) and number.node.expr.is_Symbol:
            yield number.node.expr, read


def formula_for(size: Any) -> Callable[[dict[Any, Any]], Any]:
    """Computes a size from a dict that has the symbols by name."""
    expression = size.node.expr if isinstance(size, SYMBOLIC) else sympy.sympify(size)
    code = compile(PythonPrinter().doprint(expression), "<size>", "eval")
    return functools.partial(eval, code, dict(SYMPY_INTERP))


class Dims:
    """Translates PyTorch's sizes while a region is traced, given the `Dim`s of their atoms."""

    def __init__(self, known: Iterable[tuple[Any, Any]]) -> None:
        self._known = {size.node.expr: dim for size, dim in known}

    def __call__(self, size: Any) -> Any:
        return size if type(size) is int else self._evaluate(size.node.expr)

    def _evaluate(self, expression: Any) -> Any:
        if expression.is_Integer:
            return int(expression)
        if expression not in self._known:
            if not _is_arithmetic(expression):
                raise Unsupported(f"the size {expression} is not known to its region")
            operands = map(self._evaluate, expression.args)
            self._known[expression] = _ARITHMETIC[expression.func](*operands)
        return self._known[expression]
