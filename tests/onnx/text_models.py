"""Models in ONNX's text form, and ONNX Runtime as the reference for their results."""

from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnxruntime

import fusejit as fj
import fusejit.onnx

onnxruntime.set_default_logger_severity(4)


def parse(text: str, opset: int = 21) -> Any:
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    return onnx.parser.parse_model(header + text)


def load(proto: Any, folder: Any = None) -> Any:
    return fusejit.onnx.load_bytes(proto.SerializeToString(), folder)


def run(model: Any, **inputs: Any) -> list[Any]:
    return [y.numpy() for y in model({name: fj.asarray(x) for name, x in inputs.items()})]


def normal(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape).astype(np.float32)


def int64(values: Any) -> Any:
    return np.array(values, np.int64)


def agrees(proto: Any, *calls: dict[str, Any], atol: float = 1e-6) -> Any:
    """Asserts that one model gives ONNX Runtime's results for each call, and returns its report."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    model = load(proto)
    for inputs in calls:
        for got, wanted in zip(run(model, **inputs), session.run(None, inputs), strict=True):
            if wanted.dtype.kind == "f":
                np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=atol, strict=True)
            else:
                np.testing.assert_array_equal(got, wanted, strict=True)
    return model.report()
