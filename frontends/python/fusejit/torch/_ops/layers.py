"""What the rules of the layers share."""

from collections.abc import Callable, Sequence
from typing import Any

import fusejit as fj


def wide(x: fj.Tensor) -> fj.Tensor:
    """A half type in float32, in which PyTorch computes its layers too."""
    return x.astype(fj.float32) if x.dtype in (fj.float16, fj.bfloat16) else x


def pull_back(formula: Callable[[Any], fj.Tensor], at: Any, gradient: fj.Tensor) -> Any:
    """The gradients of the tree `at`, given that of `formula(at)`."""
    return fj.grad(lambda x: fj.sum(formula(x) * gradient))(at)


def per_axis(values: Sequence[Any] | int, rank: int) -> list[int]:
    """ATen lets one number stand for all the spatial axes."""
    given = [int(each) for each in values] if isinstance(values, Sequence) else [values]
    return given * rank if len(given) == 1 else given


def along(vector: fj.Tensor, axis: int, rank: int) -> fj.Tensor:
    """Broadcasts along that axis of a tensor of that rank."""
    return vector[(..., *[None] * (rank - 1 - axis % rank))]


def unwrapped(indices: fj.Tensor, size: Any) -> fj.Tensor:
    """Makes a negative index out of range, where `take` would count it from the end."""
    return fj.where(indices < 0, indices - size, indices)
