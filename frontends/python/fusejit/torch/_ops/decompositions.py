"""Which of PyTorch's decompositions AOTAutograd applies. An op that has a rule is kept whole."""

import functools
from collections.abc import Callable
from typing import Any

from torch._decomp import core_aten_decompositions, get_decompositions

from .registry import RULES, aten

# Beyond those that lead to the core ops.
_ADDED = """narrow_copy permute_copy unbind_copy tril_indices triu_indices dist ldexp"""

# These would only lead to other ops that PyTorch must run, or to other results than eager's.
_KEPT_WHOLE = """"""


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    table = core_aten_decompositions().materialize()
    table |= get_decompositions([getattr(aten, name) for name in _ADDED.split()])
    whole = {getattr(aten, name) for name in _KEPT_WHOLE.split()}
    return {
        op: decomposition
        for op, decomposition in table.items()
        if op not in RULES and op.overloadpacket not in whole
    }
