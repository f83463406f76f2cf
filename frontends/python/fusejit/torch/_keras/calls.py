"""Watches the calls to PyTorch whose effect its ATen ops hide or obscure."""

from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode, redispatch_function
from torch.utils._python_dispatch import _disable_current_modes

from .recorder import Recorder, aten, tensors_in

_Tensor = torch.Tensor
_READS = {
    _Tensor.tolist,
    _Tensor.numpy,
    _Tensor.__array__,
    _Tensor.__dlpack__,
    _Tensor.__repr__,
    _Tensor.__format__,
}
_FROM_LISTS = {torch.tensor, torch.as_tensor, torch.asarray, _Tensor.new_tensor}
_BACKWARDS = {_Tensor.backward, torch.autograd.backward, torch.autograd.grad}
_WITH_TENSOR_OVERLOAD = {
    getattr(torch, name): getattr(aten, name).Tensor
    for name in (f"_foreach_{op}{end}" for op in ("add", "mul", "div") for end in ("", "_"))
}


def _dropout(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
    """One op, where the CPU would take four."""
    if training and not inplace and 0 < p < 1:
        return torch.native_dropout(input, p, True)[0]
    return functional.dropout(input, p, training, inplace)


def _one_hot(input: Any, num_classes: int = -1) -> Any:
    """Leaves the check of the labels to an op, where the CPU would read their range."""
    if num_classes < 0:
        return functional.one_hot(input)
    return input.new_zeros((*input.shape, num_classes)).scatter(-1, input.unsqueeze(-1), 1)


_EQUIVALENTS: dict[Any, Any] = {functional.dropout: _dropout, functional.one_hot: _one_hot}


class Calls(TorchFunctionMode):  # type: ignore[misc]
    """Goes with a `Recorder`, one level above it."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder
        # By id: the tensors that got a gradient before the step had a look at their old one.
        self.not_cleared: dict[int, Any] = {}
        self.looked_at: set[int] = set()

    def __torch_function__(self, call: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        attribute = getattr(call, "__self__", None)
        if call in _BACKWARDS:
            with self:  # which stays on for gradients that are written in Python
                result = redispatch_function(call, types, args, kwargs)
            for each in self._recorder.inputs:
                if each.is_leaf and each.grad is not None and id(each) not in self.looked_at:
                    self.not_cleared[id(each)] = each
            return result
        if call in _READS:
            return self._read([args[0]], call, args, kwargs)
        if call in _FROM_LISTS and (lists := [x for x in args if isinstance(x, list | tuple)]):
            self._read(tensors_in(lists), lambda: None, (), {})
        elif call in _WITH_TENSOR_OVERLOAD and isinstance(args[-1], _Tensor):
            call = _WITH_TENSOR_OVERLOAD[call]  # which does not read the tensor as a number
        elif attribute is _Tensor.grad:
            self.looked_at.add(id(args[0]))
        elif attribute is _Tensor.data and call.__name__ == "__set__":
            self._recorder.refuse("it assigns to a tensor's data attribute")
        return _EQUIVALENTS.get(call, call)(*args, **kwargs)

    def _read(self, tensors: list[Any], call: Any, args: Any, kwargs: Any) -> Any:
        with _disable_current_modes():
            for tensor in tensors:
                if not tensor.is_meta:
                    self._recorder.read(tensor)
            return call(*args, **kwargs)
