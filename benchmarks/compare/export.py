"""export NAME FOLDER FILE: a formula as an ONNX model, by PyTorch's exporter.

The weights become part of it, so that ONNX Runtime can pack them ahead.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from formulas import Array
from libraries import load
from operations import TorchOps

from .catalog import WORKLOADS
from .workload import input_files

# ONNX Runtime's fusions look for the forms that this opset gives.
OPSET = 17


def main(name: str, folder: Path, path: Path) -> None:
    torch = load("torch")
    formula, batched = WORKLOADS[name].formula, WORKLOADS[name].batched
    assert callable(formula)
    inputs = [torch.from_numpy(np.load(file)) for file in input_files(folder)]

    def forward(*data: Array) -> Array:
        return formula(TorchOps(torch), *data, *inputs[batched:])

    module = torch.nn.Module()
    module.forward = forward
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    warnings.simplefilter("ignore")  # that sizes become constants, and this exporter is the older
    torch.onnx.export(
        module,
        tuple(inputs[:batched]),
        draft,
        input_names=[f"x{index}" for index in range(batched)],
        opset_version=OPSET,
        dynamo=False,
    )
    draft.rename(path)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
