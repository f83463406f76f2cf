"""Names for what the package's functions accept."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias

from ._core import Device, Dim, Tensor


class _HasDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


class _HasArray(Protocol):
    def __array__(self) -> Any: ...


Size: TypeAlias = int | Dim
Operand: TypeAlias = Tensor | float | Dim | _HasDLPack | _HasArray
Shape: TypeAlias = Size | Sequence[Size]
Axes: TypeAlias = int | Sequence[int]
PerAxis: TypeAlias = int | Sequence[int]
Padding: TypeAlias = int | Sequence[int | Sequence[int]] | Literal["valid", "same", "same_lower"]
Place: TypeAlias = Device | str | None
Path: TypeAlias = str | PathLike[str]
