"""Which of PyTorch's decompositions AOTAutograd applies. An op that has a rule is kept whole."""

import functools
from collections.abc import Callable
from typing import Any

from torch._decomp import _core_aten_decompositions_post_autograd, get_decompositions

from .registry import RULES, aten
from .transformer import encoder_layer

# Beyond those that lead to the core ops.
_ADDED = "dist ldexp narrow_copy permute_copy tril_indices triu_indices unbind_copy"

# These give other results than eager's for NaN or infinities, or only other ops that we lack.
_LEFT_OUT = "multi_margin_loss multilabel_margin_loss_forward mvlgamma special_log_ndtr"


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    table = _core_aten_decompositions_post_autograd()
    table[aten._transformer_encoder_layer_fwd.default] = encoder_layer
    table |= get_decompositions([getattr(aten, name) for name in _ADDED.split()])
    left_out = {getattr(aten, name) for name in _LEFT_OUT.split()}
    return {
        op: decomposition
        for op, decomposition in table.items()
        if op not in RULES and op.overloadpacket not in left_out
    }
