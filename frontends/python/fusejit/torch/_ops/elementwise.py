"""Arithmetic, maths functions, comparisons, selections and casts."""

import math
from collections.abc import Callable
from typing import Any

import fusejit as fj

from .common import FLOATS, convert, is_constant, pointwise
from .registry import aten, expected_dtype, prims, rule

_SAME_UNARY = """abs acos acosh asin asinh atan atanh ceil cos cosh erf exp expm1 floor log log10
    log1p log2 reciprocal rsqrt sin sinh sqrt tan tanh trunc"""
_SAME_BINARY = """atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
    copysign floor_divide hypot maximum minimum remainder"""

for _name in (*_SAME_UNARY.split(), *_SAME_BINARY.split()):
    pointwise(getattr(aten, _name))(getattr(fj, _name))

pointwise(aten.neg)(fj.negative)
pointwise(aten.bitwise_not)(fj.bitwise_invert)
pointwise(aten.mul)(fj.multiply)
pointwise(aten.__lshift__)(fj.bitwise_left_shift)
pointwise(aten.__rshift__)(fj.bitwise_right_shift)
pointwise(aten.round.default)(fj.round)
pointwise(aten.frac)(lambda x: x - fj.trunc(x))
pointwise(aten.exp2)(lambda x: fj.pow(2, x))
pointwise(aten.fmax)(lambda a, b: fj.where((a >= b) | fj.isnan(b), a, b))
pointwise(aten.fmin)(lambda a, b: fj.where((a <= b) | fj.isnan(b), a, b))
pointwise(aten.sign, aten.sgn)(lambda x: fj.where(fj.isnan(x), False, fj.sign(x)))
pointwise(aten.clamp)(lambda x, low, high: fj.clip(x, low, high))
pointwise(aten.clamp_min)(fj.maximum)
pointwise(aten.clamp_max)(fj.minimum)
pointwise(aten.addcmul)(lambda x, a, b, *, value: x + _scaled(a, value) * b)
pointwise(aten.addcdiv)(lambda x, a, b, *, value: x + _scaled(a, value) / b)
pointwise(aten.add)(lambda a, b, alpha=1: fj.add(a, _scaled(b, alpha)))
pointwise(aten.sub)(lambda a, b, alpha=1: fj.subtract(a, _scaled(b, alpha)))
pointwise(aten.rsub)(lambda a, b, alpha=1: fj.subtract(b, _scaled(a, alpha)))

# These promote their operands among themselves, as PyTorch's do.
_UNWIDENED: dict[str, Callable[..., fj.Tensor]] = {
    "eq": fj.equal,
    "ne": fj.not_equal,
    "lt": fj.less,
    "le": fj.less_equal,
    "gt": fj.greater,
    "ge": fj.greater_equal,
    "isinf": fj.isinf,
    "isnan": fj.isnan,
    "logical_and": fj.logical_and,
    "logical_not": fj.logical_not,
    "logical_or": fj.logical_or,
    "logical_xor": fj.logical_xor,
    "nextafter": fj.nextafter,
    "signbit": fj.signbit,
}
for _name, _function in _UNWIDENED.items():
    rule(getattr(aten, _name))(_function)


def _scaled(x: Any, factor: Any) -> Any:
    return x if is_constant(factor, 1) else factor * x


@pointwise(aten.div, aten.true_divide)
def _divide(a: Any, b: Any, *, rounding_mode: str | None = None) -> fj.Tensor:
    if rounding_mode is None:
        return fj.divide(a, b)
    if rounding_mode == "floor":
        return fj.floor_divide(a, b)
    if expected_dtype() in FLOATS:
        return fj.trunc(convert(fj.divide(a, b), expected_dtype()))
    return fj.floor_divide(a, b) + _was_rounded_down(a, b)


def _was_rounded_down(a: Any, b: Any) -> fj.Tensor:
    """Whether the floor of a quotient of integers is below its truncation."""
    return (fj.remainder(a, b) != 0) & (fj.less(a, 0) != fj.less(b, 0))


@pointwise(aten.fmod)
def _fmod(a: fj.Tensor, b: Any) -> fj.Tensor:
    if a.dtype in FLOATS:
        return fj.copysign(fj.remainder(abs(a), abs(b)), a)
    return fj.where(_was_rounded_down(a, b), a % b - b, a % b)


# PyTorch has these special cases too, and they differ from C's `pow` at -0 and -inf.
_POWERS: dict[float, Callable[[fj.Tensor], fj.Tensor]] = {
    0: fj.ones_like,
    1: lambda x: x,
    0.5: fj.sqrt,
    -0.5: fj.rsqrt,
    -1: fj.reciprocal,
    -2: lambda x: fj.reciprocal(x * x),
}


@pointwise(aten.pow)
def raised(base: Any, exponent: Any) -> fj.Tensor:
    if isinstance(exponent, int | float) and exponent in _POWERS:
        return _POWERS[exponent](base)
    return fj.pow(base, exponent)


@pointwise(aten.round.decimals)
def _round_to_decimals(x: fj.Tensor, *, decimals: int) -> fj.Tensor:
    scale = math.pow(10, abs(decimals))
    return fj.round(x / scale) * scale if decimals < 0 else fj.round(x * scale) / scale


@pointwise(aten.lerp)
def _lerp(start: fj.Tensor, end: fj.Tensor, weight: Any) -> fj.Tensor:
    """From the nearer end, so that both ends are exact."""
    weight = convert(weight, start.dtype)
    is_near_start = abs(weight) < 0.5
    step = fj.where(is_near_start, weight, weight - 1)
    return fj.where(is_near_start, start, end) + step * (end - start)


@rule(aten.where.self)
def _where(condition: fj.Tensor, a: Any, b: Any) -> fj.Tensor:
    dtype = expected_dtype()
    return fj.where(condition, convert(a, dtype), convert(b, dtype))


rule(aten.masked_fill)(lambda x, mask, value: _where(mask, value, x))
rule(aten._to_copy)(lambda x, *, dtype: convert(x, expected_dtype()))
rule(prims.convert_element_type)(lambda x, dtype: convert(x, expected_dtype()))


@rule(aten.copy.default)
def _copy(x: fj.Tensor, source: Any) -> fj.Tensor:
    return fj.broadcast_to(convert(source, x.dtype), x.shape)
