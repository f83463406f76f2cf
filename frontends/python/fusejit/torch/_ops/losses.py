"""The negative log likelihood, of which `cross_entropy` is made. Other losses decompose well."""

from typing import Any

import fusejit as fj

from .layers import along, unwrapped, wide
from .registry import aten, rule

_NONE, _MEAN = 0, 1


def _labels(
    x: fj.Tensor, target: fj.Tensor, weight: fj.Tensor | None, ignore_index: Any
) -> tuple[int, fj.Tensor, fj.Tensor, fj.Tensor]:
    """The axis of classes. Then, of size 1 there: the labels, which count, and their weights."""
    axis = min(x.ndim - 1, 1)
    target = target.astype(fj.int64).reshape((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
    counts = target != ignore_index
    labels = fj.where(counts, unwrapped(target, x.shape[axis]), 0)
    weights = 1 if weight is None else fj.take(weight, labels, 0)
    return axis, labels, counts, fj.where(counts, weights, 0).astype(wide(x).dtype)


@rule(aten.nll_loss_forward, aten.nll_loss2d_forward)
def nll_loss(
    x: fj.Tensor, target: fj.Tensor, weight: fj.Tensor | None, reduction: int, ignore_index: Any
) -> tuple[fj.Tensor, fj.Tensor]:
    axis, labels, counts, weights = _labels(x, target, weight, ignore_index)
    losses = fj.where(counts, -wide(fj.take_along_axis(x, labels, axis)) * weights, 0)
    if reduction == _NONE and x.ndim > 1:
        return fj.squeeze(losses, axis), fj.zeros(())
    total = fj.sum(weights)
    return fj.sum(losses) / total if reduction == _MEAN else fj.sum(losses), total


@rule(aten.nll_loss_backward, aten.nll_loss2d_backward)
def nll_loss_backward(
    g: fj.Tensor,
    x: fj.Tensor,
    target: fj.Tensor,
    weight: fj.Tensor | None,
    reduction: int,
    ignore_index: Any,
    total_weight: fj.Tensor,
) -> fj.Tensor:
    axis, labels, counts, weights = _labels(x, target, weight, ignore_index)
    g = wide(fj.expand_dims(g, axis) if g.ndim and reduction == _NONE else g)
    if reduction == _MEAN:
        g = g / total_weight
    # A comparison fuses with the softmax's gradient, where a scatter would store all the zeros.
    classes = along(fj.arange(x.shape[axis], dtype=fj.int32), axis, x.ndim)
    return fj.where(classes == labels.astype(fj.int32), fj.where(counts, -g * weights, 0), 0)
