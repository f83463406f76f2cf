"""What `torch.compile(mode=, options=)` may say."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

import fusejit as fj

# They tune Inductor. Each is accepted, so that only `backend=` has to change.
_MODES = ("default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs", "lite")
_NAMES = ("strict", "fast_math", "fuse")


@dataclass(frozen=True)
class Options:
    strict: bool = False
    fast_math: bool = False
    fuse: bool = True
    tf32: bool = False


def options_from(given: Mapping[str, Any], mode: str | None = None) -> Options:
    if mode is not None and mode not in _MODES:
        raise fj.Error(f"torch.compile: there is no mode {mode!r}; choose from {', '.join(_MODES)}")
    for name, value in given.items():
        if name not in _NAMES:
            raise fj.Error(f"fusejit has no option {name!r}; choose from {', '.join(_NAMES)}")
        if value not in (True, False):
            raise fj.Error(f"the option {name!r} must be True or False, got {value!r}")
    # Dynamo compiles again when this switch changes.
    tf32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
    return Options(**{name: bool(value) for name, value in given.items()}, tf32=tf32)
