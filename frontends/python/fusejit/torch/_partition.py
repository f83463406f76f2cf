"""Cuts AOTAutograd's joint graph into the way there and the way back."""

from typing import Any

from torch._functorch import config
from torch._functorch.partitioners import min_cut_rematerialization_partition

from ._ops.random import save_draws


def partition(joint: Any, inputs: Any, **settings: Any) -> tuple[Any, Any]:
    save_draws(joint)
    # A view is free inside a region, and costs a call of PyTorch's outside.
    with config.patch(recompute_views=True):
        return min_cut_rematerialization_partition(joint, inputs, **settings)
