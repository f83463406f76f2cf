"""`scaled_dot_product_attention` as one op, whichever kernel eager mode would choose.

With dropout, or a mask that wants a gradient, that may be a formula that saves all the scores.
"""

from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing
from torch.fx.experimental.symbolic_shapes import guard_or_false

import fusejit as fj

from .attention import Attention
from .random import gain_of
from .registry import aten, rule
from .whole import Kernel, define, library, stands_in

_OPERANDS = (
    "Tensor q, Tensor k, Tensor v, Tensor? mask, Tensor? seed,"
    " float dropout, bool causal, float? scale"
)


def _in_pytorch(*operands: Any) -> Any:
    q, k, v, mask, seed, dropout, causal, scale = operands
    is_grouped = q.shape[:-2] != k.shape[:-2]
    attend = torch.nn.functional.scaled_dot_product_attention
    if not dropout:
        return attend(q, k, v, mask, 0, causal, scale=scale, enable_gqa=is_grouped)
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.where(mask, 0, -torch.inf).to(q.dtype)
    generator = torch.Generator(q.device).manual_seed(int(seed))
    draws = torch.rand(*q.shape[:-1], k.shape[-2], generator=generator, device=q.device)
    _, weights = aten._scaled_dot_product_attention_math(
        q, k, v, mask, 0, causal, scale=scale, enable_gqa=is_grouped
    )
    v = v.repeat_interleave(q.shape[-3] // k.shape[-3], -3) if is_grouped else v
    return (weights * (draws >= dropout) * gain_of(dropout)) @ v


def _fake(order: list[int], q: Any, _k: Any, v: Any, *_: Any) -> Any:
    shape = *q.shape[:-1], v.shape[-1]
    return torch.empty_permuted(shape, order, dtype=q.dtype, device=q.device)


def _differentiable(operands: Any) -> list[Any]:
    """q, k, v and a mask of floats."""
    return [each for each in operands[:4] if each is not None and each.is_floating_point()]


def _backward_in_pytorch(g: Any, *operands: Any) -> list[Any]:
    at = _differentiable(operands)
    _, pull_back = torch.func.vjp(lambda *own: _in_pytorch(*own, *operands[len(at) :]), *at)
    return [each.contiguous() for each in pull_back(g)]


_attention = define(
    f"attention(int[] order, {_OPERANDS}) -> Tensor",
    lambda order, *operands: _fake(order, *operands).copy_(_in_pytorch(*operands)),
    _fake,
)
_attention_backward = define(
    f"attention_backward(Tensor g, {_OPERANDS}) -> Tensor[]",
    _backward_in_pytorch,
    lambda _g, *operands: [each.new_empty(each.shape) for each in _differentiable(operands)],
)


@rule(_attention)
def attention(_order: list[int], *operands: Any) -> fj.Tensor:
    return Attention(*operands).forward()[0]


@rule(_attention_backward)
def attention_backward(g: fj.Tensor, *operands: Any) -> list[fj.Tensor | None]:
    mask = operands[3]
    return Attention(*operands).backward(g)[: 3 if mask is None or mask.dtype == fj.bool else 4]


def _save(ctx: Any, inputs: Any, output: Any) -> None:
    ctx.save_for_backward(*inputs[1:6])
    ctx.options = inputs[6:]


def _differentiate(ctx: Any, g: Any) -> tuple[Any, ...]:
    gradients = _attention_backward(g, *ctx.saved_tensors, *ctx.options)
    return None, *gradients, *[None] * (8 - len(gradients))


torch.library.register_autograd(_attention, _differentiate, setup_context=_save, lib=library)


def _fits(q: Any, k: Any, v: Any, mask: Any, is_grouped: bool) -> bool:
    """Whether only the mask broadcasts, and nothing is empty."""
    if not q.ndim == k.ndim == v.ndim >= (0 if mask is None else mask.ndim):
        return False
    pairs = [*zip(k.shape[:-2], v.shape, strict=False)]
    pairs += zip(q.shape[: -3 if is_grouped else -2], k.shape, strict=False)
    return all(guard_or_false(a == b) for a, b in pairs) and not any(
        guard_or_false(each.numel() == 0) for each in (q, k, v)
    )


@stands_in(aten.scaled_dot_product_attention.default)
def _stand_in(
    own: Kernel,
    q: Any,
    k: Any,
    v: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    def as_eager() -> Any:
        return own(q, k, v, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa)

    if not _fits(q, k, v, attn_mask, enable_gqa):
        return as_eager()
    with disable_proxy_modes_tracing():  # for its checks, and the layout that a `view` may rely on
        order = list(as_eager().dim_order())
    seed = torch.randint(1 << 62, (), device=q.device) if dropout_p else None
    return _attention(order, q, k, v, attn_mask, seed, dropout_p, is_causal, scale)
