"""Pretrained ONNX models and their inputs, for `./dev bench --peers` and for the tests."""

import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
EXPORTED = HERE.parent / "build/exported"

# The batch, and the length of a text or the side of an image.
SIZES = {
    "minilm": [(1, 16), (1, 128), (8, 128)],
    "resnet18": [(1, 224), (8, 224)],
    "distilgpt2": [(1, 16), (1, 128), (4, 128), (1, 1024)],
}


def exporting_python() -> Path:
    """An environment on top of this one, so that PyTorch is not installed twice."""
    folder = EXPORTED / "env"
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (site / "base.pth").write_text(
        "".join(f"{path}\n" for path in sys.path if "site-packages" in path)
    )
    python = folder / "bin/python"
    install = ["-m", "pip", "install", "-q", "--disable-pip-version-check", "--no-compile"]
    subprocess.run([python, *install, "-r", HERE / "onnx_export.txt"], check=True)
    return python


def model_path(name: str) -> str:
    """It is downloaded or exported if need be."""
    if name == "minilm":
        from huggingface_hub import hf_hub_download

        return str(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    path = EXPORTED / name / "model.onnx"
    if not path.exists():
        python = exporting_python()
        # An export that is interrupted leaves nothing that looks finished.
        with tempfile.TemporaryDirectory(dir=EXPORTED) as scratch:
            draft = Path(scratch, name, path.name)
            draft.parent.mkdir()
            subprocess.run([python, HERE / "onnx_export.py", name, draft], check=True)
            draft.parent.rename(path.parent)
    return str(path)


def model_inputs(name: str, batch: int, length: int) -> dict[str, Any]:
    """Seeded NumPy arrays, by the inputs' names."""
    random = np.random.default_rng(0)
    if name == "resnet18":
        return {"images": random.standard_normal((batch, 3, length, length), np.float32)}
    ids = random.integers(1000, 30000, (batch, length))
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    return inputs | {"token_type_ids": np.zeros_like(ids)} if name == "minilm" else inputs
