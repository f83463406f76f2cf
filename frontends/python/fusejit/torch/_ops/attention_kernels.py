"""The kernels of attention that PyTorch chooses among, for code that calls one itself.

Each has its own list of leftovers for the way back, of which ours needs only the seed.
"""

from typing import Any

import fusejit as fj

from .attention import Attention, Optional
from .registry import Unsupported, aten, expected, expected_dtype, expected_shape, random_key, rule


def _results(attention: Attention, seed_at: int, count: int) -> list[Any]:
    """`count` of them, with the seed in that place."""
    attention.seed = random_key() if attention.dropout else fj.zeros((), fj.int64)
    y, logsumexp = attention.forward()
    results = [y, _conformed(logsumexp, expected_shape(1)), *map(_leftover, range(2, count))]
    results[seed_at] = fj.broadcast_to(attention.seed, expected_shape(seed_at))
    return results


def _conformed(logsumexp: fj.Tensor, shape: tuple[Any, ...]) -> fj.Tensor:
    """Some kernels round its length up, or give it another axis, or leave it empty."""
    if len(shape) > logsumexp.ndim:
        return logsumexp[..., None]
    return fj.pad(logsumexp, [(0, 0), (0, 0), (0, 31)])[..., : shape[-1]]


def _leftover(index: int) -> Any:
    if not hasattr(expected(index), "shape"):
        return None
    return fj.zeros(expected_shape(index), expected_dtype(index))


def _with_lengths(attention: Attention, debugs: bool) -> list[Any]:
    if debugs:
        raise Unsupported("its debug mask is not supported")
    results = _results(attention, 6, 9)
    results[4:6] = attention.q.shape[-2], attention.k.shape[-2]
    return results


def _flash(q: Any, k: Any, v: Any, seed: Any, dropout: Any, causal: Any, scale: Any) -> Attention:
    """Alone among the kernels, it lines the last query up with the last key."""
    return Attention(q, k, v, None, seed, dropout, causal, scale, k.shape[-2] - q.shape[-2])


@rule(aten._scaled_dot_product_flash_attention_for_cpu)
def cpu_flash(*arguments: Any, attn_mask: Optional, scale: Any) -> tuple[fj.Tensor, ...]:
    q, k, v, dropout, causal = arguments
    if dropout:
        raise Unsupported("PyTorch's kernel has no dropout")
    return Attention(q, k, v, attn_mask, None, 0, causal, scale).forward()


@rule(aten._scaled_dot_product_flash_attention_for_cpu_backward)
def cpu_flash_backward(*arguments: Any, attn_mask: Optional, scale: Any) -> list[Optional]:
    g, q, k, v, _y, _logsumexp, _dropout, causal = arguments
    return Attention(q, k, v, attn_mask, None, 0, causal, scale).backward(g)[:3]


@rule(aten._scaled_dot_product_flash_attention.default)
def flash(*arguments: Any, scale: Any) -> list[Any]:
    q, k, v, dropout, causal, debugs = arguments
    return _with_lengths(_flash(q, k, v, None, dropout, causal, scale), debugs)


@rule(aten._scaled_dot_product_flash_attention_backward.default)
def flash_backward(*arguments: Any, scale: Any) -> list[Optional]:
    g, q, k, v, *_, dropout, causal, seed, _offset = arguments
    return _flash(q, k, v, seed, dropout, causal, scale).backward(g)[:3]


@rule(aten._scaled_dot_product_efficient_attention)
def efficient(*arguments: Any, scale: Any) -> list[Any]:
    q, k, v, mask, _saves, dropout, causal = arguments
    return _results(Attention(q, k, v, mask, None, dropout, causal, scale), 2, 4)


@rule(aten._scaled_dot_product_efficient_attention_backward)
def efficient_backward(*arguments: Any, scale: Any) -> list[Optional]:
    g, q, k, v, mask, _y, _logsumexp, seed, _offset, dropout, wanted, causal = arguments
    gradients = Attention(q, k, v, mask, seed, dropout, causal, scale).backward(g)
    return gradients if wanted[3] else [*gradients[:3], None]


@rule(aten._scaled_dot_product_cudnn_attention)
def cudnn(*arguments: Any, scale: Any) -> list[Any]:
    q, k, v, mask, _saves, dropout, causal, debugs = arguments
    return _with_lengths(Attention(q, k, v, mask, None, dropout, causal, scale), debugs)


@rule(aten._scaled_dot_product_cudnn_attention_backward)
def cudnn_backward(*arguments: Any, scale: Any) -> list[Optional]:
    g, q, k, v, _y, _logsumexp, seed, _offset, mask, *_, dropout, causal = arguments
    return Attention(q, k, v, mask, seed, dropout, causal, scale).backward(g)[:3]
