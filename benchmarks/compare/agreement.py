"""Nothing is timed until its output is that of the reference."""

from pathlib import Path

import numpy as np

from .process import SideError

CHUNK = 1 << 16


def difference(file: Path, reference: Path, tolerance: float) -> float:
    """The largest one, over 1 + |the reference's value|. NaN agrees with nothing."""
    got, wanted = (np.load(path, mmap_mode="r") for path in (file, reference))
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        raise SideError(f"it gives {got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}")
    got, wanted = np.asarray(got).reshape(-1), np.asarray(wanted).reshape(-1)
    largest = 0.0
    for start in range(0, got.size, CHUNK):
        a, b = got[start : start + CHUNK], wanted[start : start + CHUNK]
        error = float((abs(a - b) / (1 + abs(b))).max())
        if not error <= tolerance:
            raise SideError(f"its output is off by {error:.3g}, and {tolerance:.3g} is allowed")
        largest = max(largest, error)
    return largest
