"""Tensors made from numbers. The expected result has their shape and dtype."""

from typing import Any

import fusejit as fj

from .common import FLOATS, convert, positions
from .registry import aten, expected_dtype, expected_shape, prims, rule


def _filled(value: Any) -> fj.Tensor:
    return fj.broadcast_to(convert(value, expected_dtype()), expected_shape())


_ZEROS = """empty empty_like empty_permuted empty_strided new_empty new_empty_strided new_zeros zero
    zeros zeros_like _efficientzerotensor"""

rule(*(getattr(aten, name) for name in _ZEROS.split()))(lambda *_, **__: _filled(0))
rule(aten.ones, aten.ones_like, aten.new_ones)(lambda *_, **__: _filled(1))
rule(aten.scalar_tensor)(lambda value, **_: _filled(value))
rule(aten.full, aten.full_like, aten.fill)(lambda _, value, **__: _filled(value))
rule(aten.new_full)(lambda x, shape, value, **_: _filled(value))
rule(aten.eye)(lambda *_, **__: fj.eye(*expected_shape()))


def _ramp(start: Any, step: Any) -> fj.Tensor:
    exact = fj.float64 if expected_dtype() in FLOATS else fj.int64
    steps = convert(positions(*expected_shape()), exact)
    return convert(start, exact) + steps * convert(step, exact)


rule(aten.arange.default)(lambda end, **_: _ramp(0, 1))
rule(aten.arange.start)(lambda start, end, **_: _ramp(start, 1))
rule(aten.arange.start_step)(lambda start, end, step, **_: _ramp(start, step))
rule(prims.iota)(lambda length, *, start, step, **_: _ramp(start, step))
