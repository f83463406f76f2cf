"""fusejit beside PyTorch, JAX and ONNX Runtime. docs/performance.md has the method."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FUSEJIT_BUILD_DIR", ROOT / "build"))

# The formulas and the peers are the GPU kit's.
sys.path += [str(ROOT / "tests/gpu_kit/peers"), str(BUILD / "site")]
