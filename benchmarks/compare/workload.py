"""What the comparison knows of a workload."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from formulas import Array, Formula, Training


class Pretrained(NamedTuple):
    """One of onnx_models.py."""

    name: str
    batch: int
    length: int


@dataclass(frozen=True)
class Workload:
    name: str
    about: str
    formula: Formula | Training | Pretrained
    # Left out if the command line or onnx_models.py draws them.
    draw_inputs: Callable[[], list[Array]] | None = None
    # So many inputs have the batch as their first axis. The rest are weights.
    batched: int = 1
    # All are of one size.
    outputs: int = 1
    # Of its matmuls and convolutions.
    flops: float = 0
    # A type that NumPy lacks, which the inputs are cast to.
    dtype: str | None = None
    # Of 1 + |the reference's value|. The default tells the two forms of GELU apart.
    tolerance: float = 5e-5
    has_convolutions: bool = False
    onnxruntime_runs_it: bool = True
    # The targets.
    speedup: float = 1
    launches: int | None = None

    @property
    def is_training(self) -> bool:
        return isinstance(self.formula, Training)

    @property
    def is_core(self) -> bool:
        """One of the command line's, and not of the second set."""
        return self.launches is not None


def input_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("input*.npy"))


def bytes_in(file: Path) -> int:
    return int(np.load(file, mmap_mode="r").nbytes)


def save_inputs(arrays: list[Array], folder: Path) -> None:
    for index, array in enumerate(arrays):
        np.save(folder / f"input{index:03}.npy", array)
