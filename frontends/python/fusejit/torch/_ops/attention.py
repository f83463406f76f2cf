"""Attention, spelled so that the CPU runs it in bands and never stores the scores."""

import math
from dataclasses import dataclass
from typing import Any

import fusejit as fj

from .layers import wide
from .random import gain_of, is_kept
from .registry import Unsupported, aten, expected, expected_dtype, expected_shape, random_key, rule
from .softmax import masked_softmax, softmax_gradient

Optional = fj.Tensor | None


@dataclass
class Attention:
    """On [..., heads, length, depth]. `k` and `v` may have fewer heads than `q`."""

    q: fj.Tensor
    k: fj.Tensor
    v: fj.Tensor
    mask: Optional
    seed: Optional
    dropout: float
    causal: bool
    scale: Any
    # Under `causal`, the first query sees this many keys beyond the first.
    lead: Any = 0

    def __post_init__(self) -> None:
        self.q, self.k, self.v = wide(self.q), wide(self.k), wide(self.v)
        if self.scale is None:
            self.scale = 1 / math.sqrt(max(int(self.q.shape[-1]), 1))

    def forward(self) -> tuple[fj.Tensor, fj.Tensor]:
        """The result, and each query's logsumexp."""
        weights, logsumexp = self._softmax()
        return self._times(self._dropped(weights), self.v), logsumexp[..., 0]

    def backward(self, g: fj.Tensor) -> list[Optional]:
        """The gradients of q, k, v and the mask."""
        g, weights = wide(g), self._softmax()[0]
        of_scores = softmax_gradient(self._dropped(self._times(g, self.v.mT)), weights, -1)
        return [
            self._times(of_scores, self.k) * self.scale,
            self._grouped(of_scores).mT @ self._grouped(self.q) * self.scale,
            self._grouped(self._dropped(weights)).mT @ self._grouped(g),
            None if self.mask is None else _summed_to(of_scores, self.mask.shape),
        ]

    def _grouped(self, x: fj.Tensor) -> fj.Tensor:
        """The heads that share their keys become the rows of one matrix."""
        if x.shape[:-2] == self.k.shape[:-2]:
            return x
        rows = int(x.shape[-3]) // int(self.k.shape[-3]) * x.shape[-2]
        return x.reshape((*self.k.shape[:-2], rows, x.shape[-1]))

    def _times(self, x: fj.Tensor, y: fj.Tensor) -> fj.Tensor:
        return (self._grouped(x) @ y).reshape((*x.shape[:-1], y.shape[-1]))

    def _softmax(self) -> tuple[fj.Tensor, fj.Tensor]:
        scores = self._times(self.q, self.k.mT) * self.scale
        if self.mask is not None and self.mask.dtype == fj.bool:
            scores = fj.where(self.mask, scores, -fj.inf)
        elif self.mask is not None:
            scores += self.mask.astype(scores.dtype)
        if self.causal:
            queries, keys = (fj.arange(n, dtype=fj.int32) for n in scores.shape[-2:])
            scores = fj.where(keys <= queries[:, None] + self.lead, scores, -fj.inf)
        return masked_softmax(scores, -1)

    def _dropped(self, x: fj.Tensor) -> fj.Tensor:
        if not self.dropout:
            return x
        assert self.seed is not None
        key = fj.random.key(self.seed.reshape((-1,))[0])
        return fj.where(is_kept(key, x.shape, self.dropout), x * gain_of(self.dropout), 0)


def _summed_to(x: fj.Tensor, shape: tuple[Any, ...]) -> fj.Tensor:
    """The adjoint of a broadcast from `shape`."""
    ones = [1] * (x.ndim - len(shape))
    axes = [i for i, size in enumerate((*ones, *shape)) if isinstance(size, int) and size == 1]
    return fj.sum(x, axes).reshape(shape) if axes else x


# The rest are the kernels that PyTorch chooses among. Each has its own list of leftovers for the
# way back, of which ours needs only the seed.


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
