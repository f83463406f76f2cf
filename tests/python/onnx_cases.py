"""A case is a model of one node, and runs at three sets of sizes.

FUSEJIT_TEST_ALL runs it in each of its opsets.
"""

import os
from dataclasses import dataclass

import numpy as np
import onnxruntime
import pytest
from onnx import defs, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import fusejit as fj
import fusejit.onnx

SIZES = [{"n": 4, "m": 6}, {"n": 6, "m": 10}, {"n": 8, "m": 12}]
IS_SAMPLED = str(fj.default_device()) != "cpu" and "FUSEJIT_TEST_ALL" not in os.environ
NEWEST = defs.onnx_opset_version()


@dataclass
class Input:
    """An input of the model: these values, or random ones. An axis may be a name in SIZES."""

    shape: tuple
    dtype: type = np.float32
    low: float = -3
    high: float = 3
    values: np.ndarray = None

    def draw(self, sizes, rng):
        if self.values is not None:
            return self.values
        drawn = rng.uniform(self.low, self.high, [sizes.get(axis, axis) for axis in self.shape])
        if self.dtype is bool:
            return np.asarray(drawn > 0)
        return np.asarray(drawn if np.dtype(self.dtype).kind == "f" else drawn // 1, self.dtype)


def real(*shape, dtype=np.float32, **bounds):
    return Input(shape, dtype, **bounds)


def whole(*shape, dtype=np.int64, **bounds):
    return Input(shape, dtype, **bounds)


def given(values, dtype=np.float32):
    array = np.asarray(values, dtype)
    return Input(array.shape, dtype, values=array)


def f32(values):
    return np.asarray(values, np.float32)


def model_of(op, opset, inputs, outputs=1, **attributes):
    """Of `inputs`, None is left out, and what is no Input is a weight."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    ports, weights = [], []
    for name, x in zip(names, inputs, strict=True):
        if isinstance(x, Input):
            dtype = helper.np_dtype_to_tensor_dtype(np.dtype(x.dtype))
            ports.append(helper.make_tensor_value_info(name, dtype, x.shape))
        elif x is not None:
            weights.append(numpy_helper.from_array(np.asarray(x), name))
    results = [helper.make_empty_tensor_value_info(f"y{i}") for i in range(outputs)]
    node = helper.make_node(op, names, [y.name for y in results], **attributes)
    graph = helper.make_graph([node], op, ports, results, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def feeds_for(inputs, sizes):
    rng = np.random.default_rng(0)
    return {f"x{i}": x.draw(sizes, rng) for i, x in enumerate(inputs) if isinstance(x, Input)}


def runtime(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda feeds: session.run(None, feeds)


def reference(model):
    """For what ONNX Runtime lacks, or does otherwise than the standard says."""
    evaluator = ReferenceEvaluator(model)
    return lambda feeds: evaluator.run(None, feeds)


def exactly(*outputs):
    return lambda model: lambda feeds: outputs


def case(op, opsets, *inputs, oracle=runtime, **attributes):
    """`opsets` is the first one, or the first and the last."""
    first, last = opsets if isinstance(opsets, tuple) else (opsets, NEWEST)
    return [
        pytest.param(op, opset, inputs, attributes, oracle, id=f"{op}-{opset}")
        for opset in (range(first, last + 1) if os.environ.get("FUSEJIT_TEST_ALL") else [first])
    ]


def check_result(op, opset, inputs, attributes, oracle, most_compilations=2):
    proto = model_of(op, opset, inputs, **attributes)
    model = fj.onnx.load_bytes(proto.SerializeToString())
    expected = oracle(proto)
    for sizes in SIZES:
        feeds = feeds_for(inputs, sizes)
        for got, wanted in zip(model(feeds), expected(feeds), strict=True):
            if wanted.dtype.kind == "f":
                np.testing.assert_allclose(got.numpy(), wanted, rtol=1e-5, atol=1e-5, strict=True)
            else:
                np.testing.assert_array_equal(got.numpy(), wanted, strict=True)
    assert model.report().compilations <= most_compilations


def run(op, opset, inputs, attributes):
    model = fj.onnx.load_bytes(model_of(op, opset, inputs, **attributes).SerializeToString())
    return [y.numpy() for y in model(feeds_for(inputs, SIZES[0]))]


def error(message, op, opset, *inputs, **attributes):
    return pytest.param(message, op, opset, inputs, attributes, id=op)
