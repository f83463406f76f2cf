"""The fused op that `nn.TransformerEncoderLayer` calls for inference, taken apart."""

from typing import Any

import torch
from torch.nn import functional


def _is_seen(mask: Any, mask_type: int | None) -> Any:
    """Any number but 0 hides a key. Type 1 is a mask of each example's keys."""
    seen = ~mask.to(torch.bool)
    return seen[:, None, None] if mask_type == 1 and mask.ndim == 2 else seen


def encoder_layer(
    x: Any,
    width: int,
    heads: int,
    in_weight: Any,
    in_bias: Any,
    out_weight: Any,
    out_bias: Any,
    uses_gelu: bool,
    is_norm_first: bool,
    eps: float,
    norm_weight_1: Any,
    norm_bias_1: Any,
    norm_weight_2: Any,
    norm_bias_2: Any,
    up_weight: Any,
    up_bias: Any,
    down_weight: Any,
    down_bias: Any,
    mask: Any = None,
    mask_type: int | None = None,
) -> Any:
    def attend(y: Any) -> Any:
        parts = functional.linear(y, in_weight, in_bias).chunk(3, -1)
        q, k, v = (each.unflatten(-1, (heads, width // heads)).transpose(1, 2) for each in parts)
        seen = None if mask is None else _is_seen(mask, mask_type)
        mixed = functional.scaled_dot_product_attention(q, k, v, seen)
        return functional.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias)

    def feed(y: Any) -> Any:
        y = functional.linear(y, up_weight, up_bias)
        y = functional.gelu(y) if uses_gelu else y.relu()
        return functional.linear(y, down_weight, down_bias)

    dtype = x.dtype  # which Dynamo has traced the rest with, even under autocast
    for block, *affine in (attend, norm_weight_1, norm_bias_1), (feed, norm_weight_2, norm_bias_2):
        if is_norm_first:
            x = block(torch.layer_norm(x, [width], *affine, eps)) + x
        else:
            x = torch.layer_norm(block(x) + x, [width], *affine, eps)
    return x.to(dtype)
