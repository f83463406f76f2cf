"""Dynamo spells `add_` and `addcmul_` with a tensor as the factor, as in optimisers, by this op."""

from torch._inductor.inductor_prims import fma

from .common import pointwise

pointwise(fma)(lambda a, b, c: a * b + c)
