"""All workloads, and the files that every side of one starts from."""

import hashlib
import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx_models
import operations

from . import BUILD, ROOT
from .core_set import CORE_SET
from .second_set import SECOND_SET
from .workload import Pretrained, Workload, input_files, save_inputs

WORKLOADS = {workload.name: workload for workload in CORE_SET + SECOND_SET}

CPP_WORKER = BUILD / "bin/bench_worker"
# What is slow to make, and is kept from run to run.
KEPT = BUILD / "bench"


def write_inputs(workload: Workload, folder: Path) -> None:
    if isinstance(workload.formula, Pretrained):
        inputs = onnx_models.model_inputs(*workload.formula)
        save_inputs(list(inputs.values()), folder)
        write_model(onnx_models.model_path(workload.formula.name), list(inputs), folder)
    elif workload.draw_inputs is not None:
        save_inputs(workload.draw_inputs(), folder)
    else:
        command = [str(CPP_WORKER), "save", workload.name, str(folder)]
        subprocess.run(["env", "FUSEJIT_DEVICE=cpu", *command], check=True)


def write_model(path: str | Path, input_names: list[str], folder: Path) -> None:
    (folder / "model.json").write_text(json.dumps([str(path), input_names]))


def write_export(workload: Workload, folder: Path) -> None:
    """Has PyTorch export the formula for ONNX Runtime, unless an equal one is kept."""
    if not callable(workload.formula):
        return
    digest = hashlib.sha256()
    for module in (inspect.getmodule(workload.formula), operations):
        assert module is not None
        digest.update(inspect.getsource(module).encode())
    for index, file in enumerate(input_files(folder)):
        array = np.load(file, mmap_mode="r")
        digest.update(repr((array.dtype, array.shape)).encode())
        digest.update(array.tobytes() if index >= workload.batched else b"")
    path = KEPT / "onnx" / f"{workload.name}-{digest.hexdigest()[:16]}.onnx"
    if not path.exists():
        command = [sys.executable, "-m", "compare.export", workload.name, str(folder), str(path)]
        subprocess.run(command, cwd=ROOT / "benchmarks", check=True)
    write_model(path, [f"x{index}" for index in range(workload.batched)], folder)
