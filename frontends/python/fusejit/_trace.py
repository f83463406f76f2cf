"""Tracing a Python function."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar, overload

from . import _core
from ._core import Device, Error, Program

if TYPE_CHECKING:
    from typing_extensions import Unpack

Result = TypeVar("Result")
Parameter = int | str
Parameters = Parameter | Iterable[Parameter]

# Keyword-only parameters get positions too, beyond those that `*args` can reach.
_FIRST_KEYWORD_ONLY = 1 << 24


class Options(TypedDict, total=False):
    name: str | None
    donate: Parameters
    static: Parameters
    symbolic_axes: Mapping[Parameter, Mapping[int, str]] | None
    fast_math: bool
    fuse: bool
    tf32: bool


def options_for(name: str, *, fast_math: bool, fuse: bool, tf32: bool) -> dict[str, Any]:
    """The members of the library's Options."""
    return dict(name=name, fast_math=fast_math, fuse=fuse, tf32=tf32, donate=(), symbolic_axes=())


class _Positions:
    """Where a function's parameters stand."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        self.by_name: dict[str, int] = {}
        self.limit = 0
        # A keyword of such a name goes to `**kwargs`, and not to that parameter.
        self.shadowed: set[str] = set()
        try:
            parameters = inspect.signature(fn).parameters.values()
        except ValueError:  # a built-in that does not tell
            self.limit = _FIRST_KEYWORD_ONLY
            return
        for position, each in enumerate(parameters):
            if each.kind is each.VAR_POSITIONAL:
                self.limit = _FIRST_KEYWORD_ONLY
            elif each.kind is each.KEYWORD_ONLY:
                self.by_name[each.name] = _FIRST_KEYWORD_ONLY + position
            elif each.kind is each.VAR_KEYWORD:
                self.shadowed = {p.name for p in parameters if p.kind is p.POSITIONAL_ONLY}
            else:
                self.by_name[each.name] = position
                self.limit += 1

    def find(self, option: str, parameter: Parameter) -> int:
        if isinstance(parameter, str) and parameter in self.by_name:
            return self.by_name[parameter]
        if type(parameter) is int and 0 <= parameter < self.limit:
            return parameter
        names = ", ".join(self.by_name)
        raise Error(f"trace: {option} names {parameter!r}, but the parameters are ({names})")

    def find_all(self, option: str, parameters: Parameters) -> list[int]:
        many = [parameters] if isinstance(parameters, int | str) else parameters
        return [self.find(option, each) for each in many]


class Function(_core.Function, Generic[Result]):
    """What `trace` returns. Any number of threads may call it."""

    def __init__(
        self,
        fn: Callable[..., Result],
        *,
        name: str | None = None,
        donate: Parameters = (),
        static: Parameters = (),
        symbolic_axes: Mapping[Parameter, Mapping[int, str]] | None = None,
        fast_math: bool = False,
        fuse: bool = True,
        tf32: bool = False,
    ) -> None:
        positions = _Positions(fn)
        own_name = getattr(fn, "__name__", "")
        name = name or (own_name if own_name.isidentifier() else "fn")
        options = options_for(name, fast_math=fast_math, fuse=fuse, tf32=tf32)
        options["donate"] = positions.find_all("donate", donate)
        options["symbolic_axes"] = [
            (positions.find("symbolic_axes", parameter), axis, symbol)
            for parameter, axes in (symbolic_axes or {}).items()
            for axis, symbol in axes.items()
        ]
        keywords = {k: v for k, v in positions.by_name.items() if k not in positions.shadowed}
        super().__init__(fn, options, keywords, positions.find_all("static", static))
        functools.update_wrapper(self, fn, updated=())

    if TYPE_CHECKING:

        def __call__(self, /, *args: Any, **kwargs: Any) -> Result: ...

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        """Like a plain function, it is pickled by its name, and a copy is itself."""
        return getattr(self, "__qualname__", "fn")

    def compile(self, /, *specs: Any, target: Any = None, **keywords: Any) -> Program:
        """Compiles for a call's arguments without running. A `Spec` may stand for any tensor.

        `target` is "cpu", "x86-64" to "x86-64-v4", "windows-x86-64" and its levels, "aarch64",
        "sm_75" and later, or a device; by default the default one. Naming a GPU's architecture
        needs no GPU. Any other value is the function's own argument of that name.
        """
        if not isinstance(target, str | Device | None):
            return self._compile(specs, {**keywords, "target": target}, None)
        return self._compile(specs, keywords, target)


@overload
def trace(fn: Callable[..., Result], /, **options: "Unpack[Options]") -> Function[Result]: ...
@overload
def trace(**options: "Unpack[Options]") -> Callable[[Callable[..., Result]], Function[Result]]: ...
def trace(fn: Callable[..., Any] | None = None, /, **options: "Unpack[Options]") -> Any:
    """Wraps `fn`, to be traced and compiled on its first call with each signature.

    It is also a decorator, with or without options. Arguments and results are tensors, arrays and
    numbers, in tuples, lists, dicts, named tuples and dataclasses. Numbers are run-time values;
    bools, strings, None, enums and dtypes are static. What `fn` captures is frozen.

    Options, which name parameters by position or by name:
        name: shown in dumps, reports and errors.
        donate: parameters whose tensors a call consumes, so that it may reuse their memory.
        static: parameters that are passed as they are. Each new value is traced anew.
        symbolic_axes: `{"x": {0: "batch"}}` makes axes symbolic from the first call on.
        fast_math: allows rewrites that change rounding, NaN, infinities and the sign of zero.
        fuse: when False, each op is a kernel of its own.
        tf32: lets a GPU multiply float32 matrices on its tensor cores.
    """
    return functools.partial(Function, **options) if fn is None else Function(fn, **options)
