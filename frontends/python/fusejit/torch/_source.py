"""The user's line behind an FX node."""

import functools
import os
import re
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import torch

_FRAME = re.compile(r'File "(.+)", line (\d+)')
_TORCH = os.path.dirname(torch.__file__) + os.sep
_FORWARDER = (lambda function, *args: function(*args)).__code__


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


def line_of(node: Any) -> Line | None:
    """A backward op has the line of the op that it differentiates."""
    return _innermost(node.meta.get("stack_trace") or "")


@functools.lru_cache(1024)
def _innermost(stack: str) -> Line | None:
    lines = [Line(file, int(number)) for file, number in _FRAME.findall(stack)]
    lines = [line for line in lines if not line.file.startswith(_TORCH)] or lines
    return lines[-1] if lines else None


@functools.lru_cache(1024)
def caller_at(line: Line | None) -> Callable[..., Any]:
    """`caller_at(line)(function, *args)` calls from a frame that claims to be that line.

    fusejit's ops cite the innermost frame outside its package, and so does a traceback.
    """
    file, number = line or ("<torch.compile>", 1)
    return FunctionType(_FORWARDER.replace(co_filename=file, co_firstlineno=number), {})
