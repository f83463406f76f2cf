"""What the rules share: PyTorch's conversions and axes, and cutting and padding by sizes."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import fusejit as fj

from .registry import Formula, Unsupported, expected_dtype, rule

HALVES = (fj.float16, fj.bfloat16)
FLOATS = frozenset((*HALVES, fj.float32, fj.float64))
_NARROW_INTEGERS = frozenset((fj.int8, fj.uint8, fj.int16, fj.uint16))
_WORKING = dict.fromkeys(HALVES, fj.float32)


def convert(x: Any, dtype: fj.DType) -> fj.Tensor:
    """A cast as PyTorch's, where a float wraps into a narrow integer."""
    if dtype in _NARROW_INTEGERS:
        x = x if getattr(x, "dtype", None) is dtype else fj.astype(x, fj.int64, copy=False)
    return fj.astype(x, dtype, copy=False)


def widened(x: Any, dtype: fj.DType | None = None) -> fj.Tensor:
    """`x` as PyTorch computes with it for a result of `dtype`: half types in float32.

    What has no axes counts as a number, and is not rounded to a half type on the way.
    """
    dtype = dtype or x.dtype
    if getattr(x, "ndim", 0) > 0:
        x = convert(x, dtype)
    return convert(x, _WORKING.get(dtype, dtype))


def pointwise(*ops: Any) -> Callable[[Formula], Formula]:
    """Like `rule`, but the formula gets its tensors widened for the result's dtype."""

    def register(formula: Formula) -> Formula:
        @functools.wraps(formula)
        def promoting(*args: Any, **kwargs: Any) -> Any:
            dtype = expected_dtype()

            def promote(x: Any) -> Any:
                return widened(x, dtype) if isinstance(x, fj.Tensor | fj.Dim) else x

            return formula(*map(promote, args), **{name: promote(x) for name, x in kwargs.items()})

        rule(*ops)(promoting)
        return formula

    return register


def is_constant(x: Any, value: float) -> bool:
    return isinstance(x, int | float) and x == value


def axis_of(x: fj.Tensor, dim: int) -> int:
    return dim % max(x.ndim, 1)


def axes_of(x: fj.Tensor, dims: int | Sequence[int] | None) -> tuple[int, ...]:
    """PyTorch's `dim`: None or an empty list is all, and a tensor with no axes may name one."""
    dims = [dims] if isinstance(dims, int) else dims
    return tuple(dim % x.ndim for dim in dims) if dims and x.ndim else tuple(range(x.ndim))


def with_an_axis(x: fj.Tensor) -> fj.Tensor:
    return x if x.ndim else fj.expand_dims(x)


def short_length(x: fj.Tensor, axis: int, limit: int) -> int:
    """For a formula over all pairs along an axis, which soon loses to PyTorch's own loop."""
    length = x.shape[axis]
    if not isinstance(length, int) or length > limit:
        raise Unsupported(f"its axis is symbolic or longer than {limit}")
    return length


def positions(length: Any, trailing: int = 0) -> fj.Tensor:
    """0, 1, ... along an axis that has `trailing` more after it."""
    return fj.reshape(fj.arange(length), (length, *[1] * trailing))


def replaced(shape: Sequence[Any], axis: int, *sizes: Any) -> tuple[Any, ...]:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def part(x: fj.Tensor, axis: int, start: Any, count: Any) -> fj.Tensor:
    """The `count` elements from `start` on, which exist. Its size is `count`, with no clamp."""
    cut = x[(*[slice(None)] * axis, slice(start, start + count))]
    return fj.broadcast_to(cut, replaced(x.shape, axis, count))


def padded(x: fj.Tensor, widths: Mapping[int, tuple[Any, Any]], value: Any = 0) -> fj.Tensor:
    """Adds that much before and after each axis named. A negative width cuts."""
    pairs: list[tuple[Any, Any]] = [(0, 0)] * x.ndim
    for axis, pair in widths.items():
        before, after = (0 if width < 0 else width for width in pair)
        pairs[axis] = before, after
    if not all(is_constant(width, 0) for pair in pairs for width in pair):
        x = fj.pad(x, pairs, constant_values=convert(value, x.dtype))
    for axis, (before, after) in widths.items():
        if before < 0 or after < 0:
            start = pairs[axis][0] - before
            x = part(x, axis, start, x.shape[axis] - start + after - pairs[axis][1])
    return x
