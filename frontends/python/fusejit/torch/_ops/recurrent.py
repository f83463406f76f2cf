"""`nn.LSTM`, which Dynamo traces if `torch._dynamo.config.allow_rnn` is set."""

from typing import Any

import torch

from .registry import aten
from .whole import Kernel, stands_in


@stands_in(aten.lstm.input)
def _lstm(own: Kernel, x: Any, states: Any, weights: Any, *options: Any) -> Any:
    """Training takes it step by step: in a graph, oneDNN's layer keeps nothing for the way back."""
    if not (torch.is_grad_enabled() and any(t.requires_grad for t in (x, *states, *weights))):
        return own(x, states, weights, *options)
    was_enabled = torch._C._get_mkldnn_enabled()
    torch._C._set_mkldnn_enabled(False)
    try:
        return own(x, states, weights, *options)
    finally:
        torch._C._set_mkldnn_enabled(was_enabled)
