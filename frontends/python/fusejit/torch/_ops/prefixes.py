"""Running reductions. All but the sum reduce a row for each position, so need a short axis."""

from collections.abc import Callable
from typing import Any

import fusejit as fj

from .common import axis_of, convert, positions, short_length, widened, with_an_axis
from .registry import aten, expected, expected_dtype, rule

_LONGEST = 16


def _accumulated(x: fj.Tensor) -> fj.Tensor:
    """On the CPU, PyTorch keeps a running float32 total in float64."""
    x = widened(convert(with_an_axis(x), expected_dtype()))
    return convert(x, fj.float64) if expected_dtype() is fj.float32 and expected().is_cpu else x


@rule(aten.cumsum.default)
def _cumsum(x: fj.Tensor, dim: int, *, dtype: Any) -> fj.Tensor:
    return fj.reshape(fj.cumulative_sum(_accumulated(x), dim), x.shape)


def _prefixes(x: fj.Tensor, axis: int, filler: Any) -> fj.Tensor:
    """For each position the elements up to it, and then `filler`, along a new axis after `axis`."""
    length, trailing = short_length(x, axis, _LONGEST), x.ndim - 1 - axis
    is_reached = positions(length, trailing) <= positions(length, trailing + 1)
    return fj.where(is_reached, fj.expand_dims(x, axis), filler)


@rule(aten.cumprod.default)
def _cumprod(x: fj.Tensor, dim: int, *, dtype: Any) -> fj.Tensor:
    axis = axis_of(x, dim)
    return fj.reshape(fj.prod(_prefixes(_accumulated(x), axis, True), axis + 1), x.shape)


def _running(reduce: Callable[..., fj.Tensor]) -> Callable[..., Any]:
    def formula(x: fj.Tensor, dim: int) -> list[fj.Tensor]:
        source, axis = with_an_axis(x), axis_of(x, dim)
        values = reduce(_prefixes(source, axis, fj.expand_dims(source, axis + 1)), axis + 1)
        # Of equal elements the latest wins.
        is_record = (source == values) | fj.isnan(source)
        records = fj.where(is_record, positions(source.shape[axis], source.ndim - 1 - axis), 0)
        indices = fj.max(_prefixes(records, axis, 0), axis + 1)
        return [fj.reshape(each, x.shape) for each in (values, indices)]

    return formula


rule(aten.cummax.default)(_running(fj.max))
rule(aten.cummin.default)(_running(fj.min))
