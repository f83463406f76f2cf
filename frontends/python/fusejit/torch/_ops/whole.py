"""Keeps whole the layers that PyTorch takes apart before autograd, and so before any table.

While a graph is traced, such a layer becomes an op of ours with a gradient of its own.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from .registry import DTYPES

_KEYS = torch._C.DispatchKey.Autograd, torch._C.DispatchKey.CompositeImplicitAutograd

Kernel = Callable[..., Any]

_STAND_INS: dict[Any, Kernel] = {}

library = torch.library.Library("fusejit", "FRAGMENT")


def define(schema: str, kernel: Kernel, fake: Kernel) -> Any:
    """An op of ours. `kernel` runs it in PyTorch, should it fall back."""
    name = library.define(schema)
    library.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"fusejit::{name}", fake, lib=library)
    return getattr(torch.ops.fusejit, name).default


def stands_in(*ops: Any) -> Callable[[Kernel], Kernel]:
    """The function gets PyTorch's own kernel, and then the op's arguments."""

    def register(function: Kernel) -> Kernel:
        _STAND_INS.update(dict.fromkeys(ops, function))
        return function

    return register


def _is_plain(x: Any) -> bool:
    return (
        x.device.type in ("cpu", "cuda")
        and x.dtype in DTYPES
        and not x.is_nested
        and not is_traceable_wrapper_subclass(x)
    )


def _kernel(op: Any, stand_in: Kernel) -> Kernel:
    own = op.py_kernels.get(_KEYS[1]) or (lambda *a, **k: op._op_dk(_KEYS[1], *a, **k))

    def kernel(*args: Any, **kwargs: Any) -> Any:
        tensors = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.Tensor)]
        # `vmap` and its kin have no rules for our ops.
        if all(map(_is_plain, tensors)) and not torch._C._are_functorch_transforms_active():
            return stand_in(own, *args, **kwargs)
        return own(*args, **kwargs)

    return kernel


def _set_kernels(op: Any, kernels: dict[Any, Kernel]) -> None:
    op.py_kernels.clear()
    op.py_kernels.update(kernels)
    op._dispatch_cache.clear()


@contextmanager
def kept_whole() -> Iterator[None]:
    """Only tracing consults these kernels, and PyTorch compiles one graph at a time."""
    before = {op: dict(op.py_kernels) for op in _STAND_INS}
    try:
        for op, stand_in in _STAND_INS.items():
            _set_kernels(op, before[op] | dict.fromkeys(_KEYS, _kernel(op, stand_in)))
        yield
    finally:
        for op, kernels in before.items():
            _set_kernels(op, kernels)
