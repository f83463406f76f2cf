"""fusejit as a back end of PyTorch: `torch.compile(model, backend="fusejit")`."""

from ._backend import backend
from ._keras import accelerate_keras
from ._report import report, reset_report

__all__ = ["accelerate_keras", "backend", "report", "reset_report"]
