"""The table of rules. A rule spells an ATen op with fusejit's ops."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import torch

import fusejit as fj

Formula = TypeVar("Formula", bound=Callable[..., Any])

aten = torch.ops.aten
prims = torch.ops.prims

_DTYPE_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"
DTYPES: dict[Any, fj.DType] = {
    getattr(torch, name): getattr(fj, name)
    for name in (*_DTYPE_NAMES.split(), "float16", "bfloat16", "float32", "float64")
}

# These say where a result lies and not what it holds, so the regions see to them.
_PLACEMENT = {"device", "layout", "memory_format", "non_blocking", "pin_memory", "requires_grad"}


class Unsupported(Exception):
    """Raised by a rule, with the reason, to leave its op to PyTorch."""


def dtype_of(dtype: Any) -> fj.DType:
    """Ours for PyTorch's."""
    if dtype not in DTYPES:
        raise Unsupported(f"fusejit has no {dtype}")
    return DTYPES[dtype]


class Rule:
    """A formula, and how an op's arguments reach its parameters."""

    def __init__(self, formula: Callable[..., Any]) -> None:
        self.formula = formula
        parameters = inspect.signature(formula).parameters.values()
        kinds = [each.kind for each in parameters]
        self._count = sum(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
        self._names = {each.name for each in parameters}
        self._takes_any_count = inspect.Parameter.VAR_POSITIONAL in kinds
        self._takes_any_name = inspect.Parameter.VAR_KEYWORD in kinds

    def __call__(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        positional, keywords = [], {}
        for position, argument in enumerate(op._schema.arguments):
            name, default = argument.name, argument.default_value
            if default is not None and str(argument.real_type).startswith(("Scalar", "Optional[S")):
                default = _named_dtype(argument, default)
            value = args[position] if position < len(args) else kwargs.get(name, default)
            if not argument.kwarg_only and (self._takes_any_count or position < self._count):
                positional.append(value)
            elif argument.kwarg_only and (self._takes_any_name or name in self._names):
                keywords[name] = value
            elif name not in _PLACEMENT and not _is_default(value, default):
                raise Unsupported(f"its argument {name} is not supported")
        return self.formula(*positional, **keywords)


def _named_dtype(argument: Any, default: Any) -> Any:
    """A schema gives a default dtype as a number. The only one in use is int64."""
    return torch.int64 if "ScalarType" in str(argument.real_type) and default == 4 else default


def _is_default(value: Any, default: Any) -> bool:
    return not isinstance(value, fj.Tensor | fj.Dim) and value == default


RULES: dict[Any, Rule] = {}


def rule(*ops: Any) -> Callable[[Formula], Formula]:
    """Registers a formula for these overloads. A packet stands for all that mutate nothing.

    The formula gets the arguments as the schema has them, defaults filled in: fusejit's tensors,
    `Dim`s or ints for sizes, and PyTorch's dtypes. It may leave out trailing and keyword-only
    parameters; an op that sets one is then refused.
    """

    def register(formula: Formula) -> Formula:
        entry = Rule(formula)
        for op in ops:
            for overload in _overloads(op):
                RULES[overload] = entry
        return formula

    return register


def _overloads(op: Any) -> list[Any]:
    if isinstance(op, torch._ops.OpOverload):
        return [op]
    every = (getattr(op, name) for name in op.overloads())
    return [each for each in every if not each._schema.is_mutable]


class Lowering(NamedTuple):
    """The node that a rule is lowering."""

    node: Any
    size: Callable[[Any], Any]
    random_key: Callable[[], fj.Tensor]


_lowering: ContextVar[Lowering] = ContextVar("lowering")


@contextmanager
def lowering(state: Lowering) -> Iterator[None]:
    token = _lowering.set(state)
    try:
        yield
    finally:
        _lowering.reset(token)


def current_node() -> Any:
    """The FX node. Its `meta["val"]`, and that of its arguments, is a fake tensor."""
    return _lowering.get().node


def expected(index: int = 0) -> Any:
    """PyTorch's fake result, or that one of several. It may be None."""
    value = current_node().meta["val"]
    return value[index] if isinstance(value, tuple | list) else value


def expected_dtype(index: int = 0) -> fj.DType:
    return dtype_of(expected(index).dtype)


def expected_shape(index: int = 0) -> tuple[Any, ...]:
    return tuple(map(size_of, expected(index).shape))


def size_of(size: Any) -> Any:
    """A `Dim` or an int for a size or a stride of a fake tensor."""
    return _lowering.get().size(size)


def random_key() -> fj.Tensor:
    """A new key, which follows PyTorch's generator. Only for ops that PyTorch tags as seeded."""
    return _lowering.get().random_key()


def is_used(index: int) -> bool:
    """Whether anything reads that result. A rule may return None for one that nothing does."""
    return any(user.args[1:] == (index,) and user.users for user in current_node().users)
