"""Matrix products."""

from typing import Any

import fusejit as fj

from .layers import wide
from .registry import aten, expected_dtype, rule


def _product(a: fj.Tensor, b: fj.Tensor) -> fj.Tensor:
    dtype = expected_dtype()
    return a.astype(dtype) @ b.astype(dtype)


def _is(factor: Any, number: int) -> bool:
    return isinstance(factor, int | float) and factor == number


def _accumulated(base: fj.Tensor, product: fj.Tensor, beta: Any, alpha: Any) -> fj.Tensor:
    """With a `beta` of 0 the base is not read, so its NaNs do not spread."""
    if not _is(alpha, 1):
        product = wide(product) * alpha
    if _is(beta, 0):
        return product
    return product + (base if _is(beta, 1) else wide(base) * beta)


@rule(aten.mm, aten.bmm, aten.mv, aten.dot, aten._int_mm)
def mm(a: fj.Tensor, b: fj.Tensor, _dtype: Any = None) -> fj.Tensor:
    return _product(a, b)


@rule(aten.addmm, aten.baddbmm, aten.addmv)
def addmm(
    base: fj.Tensor, a: fj.Tensor, b: fj.Tensor, _dtype: Any = None, *, beta: Any, alpha: Any
) -> fj.Tensor:
    return _accumulated(base, _product(a, b), beta, alpha)


@rule(aten.addbmm)
def addbmm(base: fj.Tensor, a: fj.Tensor, b: fj.Tensor, *, beta: Any, alpha: Any) -> fj.Tensor:
    return _accumulated(base, fj.einsum("bij,bjk->ik", a, b), beta, alpha)
