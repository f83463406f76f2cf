"""The GPU kit's checks of torch.compile: on PyTorch's GPU if it has one, or else those that can."""

import importlib.util
from pathlib import Path

import pytest
import torch

SPEC = importlib.util.spec_from_file_location(
    "torch_checks", Path(__file__).parents[1] / "gpu_kit" / "torch_checks.py"
)
checks = importlib.util.module_from_spec(SPEC)
SPEC.loader.exec_module(checks)
checks.torch = torch


@pytest.mark.parametrize("name", checks.CHECKS)
def test_check(name, gpu):
    device = "cuda" if gpu and torch.cuda.is_available() else "cpu"
    if device == "cpu" and name in checks.NEED_CUDA:
        pytest.skip("PyTorch has no GPU here")
    checks.CHECKS[name](device)
