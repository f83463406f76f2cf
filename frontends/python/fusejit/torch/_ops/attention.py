"""Attention, spelled so that the CPU runs it in bands and never stores the scores."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import fusejit as fj

from .common import padded
from .layers import wide
from .random import gain_of, is_kept
from .softmax import masked_softmax, softmax_gradient

Optional = fj.Tensor | None

# Long causal attention is cut into steps of queries, which skip the keys that they cannot see.
_LEAST_STEP = 256
_MOST_STEPS = 4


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
    is_step: bool = False

    def __post_init__(self) -> None:
        self.q, self.k, self.v = wide(self.q), wide(self.k), wide(self.v)
        if self.scale is None:
            self.scale = 1 / math.sqrt(max(int(self.q.shape[-1]), 1))

    def forward(self) -> tuple[fj.Tensor, fj.Tensor]:
        """The result, and each query's logsumexp."""
        if steps := self._steps():
            ys, logsumexps = zip(*(step.forward() for _, step in steps), strict=True)
            return fj.concat(ys, -2), fj.concat(logsumexps, -1)
        weights, logsumexp = self._softmax()
        return self._times(self._dropped(weights), self.v), logsumexp[..., 0]

    def backward(self, g: fj.Tensor) -> list[Optional]:
        """The gradients of q, k, v and the mask."""
        if steps := self._steps():
            parts = (step.backward(g[..., rows, :]) for rows, step in steps)
            of_q, of_k, of_v, _ = zip(*parts, strict=True)
            return [fj.concat(of_q, -2), self._overlaid(of_k), self._overlaid(of_v), None]
        g, weights = wide(g), self._softmax()[0]
        of_scores = softmax_gradient(self._dropped(self._times(g, self.v.mT)), weights, -1)
        return [
            self._times(of_scores, self.k) * self.scale,
            self._grouped(of_scores).mT @ self._grouped(self.q) * self.scale,
            self._grouped(self._dropped(weights)).mT @ self._grouped(g),
            None if self.mask is None else _summed_to(of_scores, self.mask.shape),
        ]

    def _steps(self) -> list[tuple[slice, "Attention"]]:
        """The rows of each, and their attention. There are none if it is to stay in one piece."""
        length = self.q.shape[-2]
        if not (self.causal and self.mask is None and isinstance(length, int)):
            return []
        count = min(length // _LEAST_STEP, _MOST_STEPS)
        if count < 2 or self.is_step or self.k.shape[-2] != length:
            return []
        steps = []
        for start, end in itertools.pairwise(length * i // count for i in range(count + 1)):
            q, k, v = self.q[..., start:end, :], self.k[..., :end, :], self.v[..., :end, :]
            step = replace(self, q=q, k=k, v=v, lead=start, is_step=True)
            steps.append((slice(start, end), step))
        return steps

    def _overlaid(self, parts: Sequence[fj.Tensor]) -> fj.Tensor:
        """The sum of the steps' gradients, each of which is for the first few keys."""
        length = self.k.shape[-2]
        whole = (padded(x, {x.ndim - 2: (0, length - x.shape[-2])}) for x in parts)
        return functools.reduce(fj.add, whole)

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
        key = fj.random.fold_in(fj.random.key(self.seed.reshape((-1,))[0]), self.lead)
        return fj.where(is_kept(key, x.shape, self.dropout), x * gain_of(self.dropout), 0)


def _summed_to(x: fj.Tensor, shape: tuple[Any, ...]) -> fj.Tensor:
    """The adjoint of a broadcast from `shape`."""
    ones = [1] * (x.ndim - len(shape))
    axes = [i for i, size in enumerate((*ones, *shape)) if isinstance(size, int) and size == 1]
    return fj.sum(x, axes).reshape(shape) if axes else x
