"""Nearest and linear `interpolate` as one op, whose gradient then needs few scatters."""

import functools
from typing import Any

import torch
from torch._decomp.decompositions import upsample_compute_output_size
from torch._prims_common import suggest_memory_format

import fusejit as fj

from .layers import pull_back, wide
from .registry import aten, rule
from .whole import Kernel, define, library, stands_in

_OPTIONS = "SymInt[] size, float[]? scales, str mode, bool align_corners"
_LINEAR = "linear", "bilinear", "trilinear"


def _in_pytorch(x: Any, size: Any, scales: Any, mode: str, align_corners: bool) -> Any:
    aligned = align_corners if mode in _LINEAR else None
    return torch.nn.functional.interpolate(x, None if scales else size, scales, mode, aligned)


def _fake(x: Any, size: Any, *_: Any) -> Any:
    layout = suggest_memory_format(x)
    return torch.empty((*x.shape[:2], *size), dtype=x.dtype, device=x.device, memory_format=layout)


def _backward_in_pytorch(g: Any, shape: Any, *options: Any) -> Any:
    _, pull = torch.func.vjp(lambda x: _in_pytorch(x, *options), g.new_zeros(shape))
    return pull(g)[0].contiguous()


_resize = define(
    f"resize(Tensor x, {_OPTIONS}) -> Tensor",
    lambda *arguments: _fake(*arguments).copy_(_in_pytorch(*arguments)),
    _fake,
)
_resize_backward = define(
    f"resize_backward(Tensor g, SymInt[] shape, {_OPTIONS}) -> Tensor",
    _backward_in_pytorch,
    lambda g, shape, *_: g.new_empty(shape),
)


@rule(_resize)
def resize(x: fj.Tensor, size: Any, scales: Any, mode: Any, align_corners: bool) -> fj.Tensor:
    return fj.nn.resize(x, None if scales else size, scales, mode, align_corners)


@rule(_resize_backward)
def resize_backward(g: fj.Tensor, shape: Any, *options: Any) -> Any:
    return pull_back(lambda x: resize(x, *options), fj.zeros(shape, wide(g).dtype), wide(g))


def _save(ctx: Any, inputs: Any, output: Any) -> None:
    ctx.arguments = inputs[0].shape, *inputs[1:]


def _differentiate(ctx: Any, g: Any) -> tuple[Any, ...]:
    return _resize_backward(g, *ctx.arguments), None, None, None, None


torch.library.register_autograd(_resize, _differentiate, setup_context=_save, lib=library)


def _stand_in(mode: str, own: Kernel, x: Any, size: Any, *options: Any) -> Any:
    if not x.is_floating_point():
        return own(x, size, *options)
    scales, align_corners = options[-1], mode in _LINEAR and options[0]
    size = upsample_compute_output_size(x.shape, size, scales)
    return _resize(x, size, scales, mode, align_corners)


for _rank, _linear in enumerate(_LINEAR, 1):
    for _mode, _name in (
        ("nearest", "upsample_nearest"),
        ("nearest-exact", "_upsample_nearest_exact"),
        (_linear, f"upsample_{_linear}"),
    ):
        stands_in(getattr(aten, f"{_name}{_rank}d").vec)(functools.partial(_stand_in, _mode))
