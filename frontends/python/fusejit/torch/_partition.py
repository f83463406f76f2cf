"""Cuts AOTAutograd's joint graph into the way there and the way back."""

from typing import Any

from torch._functorch import config
from torch._functorch.partitioners import min_cut_rematerialization_partition

from ._ops.random import save_draws
from ._saved_images import save_channels_last


def partition(joint: Any, inputs: Any, **settings: Any) -> tuple[Any, Any]:
    save_draws(joint)
    # A view is free inside a region, and costs a call of PyTorch's outside.
    # PyTorch's search for common subexpressions would import most of Inductor, and we have our own.
    with config.patch(recompute_views=True, cse=False):
        forward, backward = min_cut_rematerialization_partition(joint, inputs, **settings)
    save_channels_last(forward, backward, settings["num_fwd_outputs"])
    return forward, backward
