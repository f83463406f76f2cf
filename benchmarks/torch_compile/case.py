"""What is measured."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

SIDES = "eager", "inductor", "fusejit"

Step = Callable[[], float]


class Case(NamedTuple):
    name: str
    title: str
    # Given a side, it makes a function that trains and returns the loss. If that function has an
    # attribute `first`, this is timed as the first step in its place.
    build: Callable[[str], Step]
    steps_per_call: int = 1
    # Of the first losses, relative to those in eager mode.
    tolerance: float = 1e-3


def compiled(model: Any, side: str) -> Any:
    if side == "eager":
        return model
    return torch.compile(model, backend=side, options={"strict": True} if side == "fusejit" else {})
