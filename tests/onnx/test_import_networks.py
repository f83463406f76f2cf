"""ResNet and GPT-2 against ONNX Runtime: small ones, and with FUSEJIT_TEST_ALL the real ones."""

import os
import re
import runpy
from pathlib import Path

import networks
import numpy as np
import onnxruntime
import pytest
from text_models import agrees, load, normal, run

import fusejit as fj
import fusejit.onnx

IS_CPU = str(fj.default_device()) == "cpu"
PRETRAINED = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/onnx_models.py"))

needs_exports = pytest.mark.skipif(
    "FUSEJIT_TEST_ALL" not in os.environ, reason="it downloads 400 MB; run ./dev test --all"
)


@pytest.mark.parametrize("has_norms", [False, True])
def test_a_small_resnet_takes_any_size(has_norms):
    shapes = [(1, 3, 16, 16), (3, 3, 21, 10), (2, 3, 1, 1)]
    report = agrees(networks.resnet(has_norms), *({"images": normal(*each)} for each in shapes))
    assert report.compilations == 1
    if IS_CPU:  # one for each convolution, the max pool and the dense layer, and two for the mean
        assert report.launches <= 10


@pytest.mark.parametrize(
    ("rounding", "size"), [({"ceil_mode": 1}, 3), ({"auto_pad": '"SAME_UPPER"'}, 4)]
)
def test_a_symbolic_size_does_not_double_in_length_with_each_layer(rounding, size):
    net = networks.Builder()
    x = "x"
    for _ in range(5):
        x = net.node("MaxPool", x, kernel_shape=[3], strides=[2], **rounding)
    model = load(net.model("float[1, 1, n] x", x))
    assert run(model, x=np.ones((1, 1, 127), np.float32))[0].size == size
    last_size = re.findall(r"out0 f32\[(.*)\]", model.explain())[0]
    assert re.findall(r"\bn\b", last_size) == ["n"]


def test_a_small_gpt2_takes_any_size():
    calls = []
    for batch, length in [(1, 1), (3, 7), (1, 70 if IS_CPU else 9)]:
        ids = np.random.default_rng(0).integers(0, 50, (batch, length))
        # The later rows end in padding.
        mask = np.arange(length) < length - np.arange(batch)[:, None]
        calls.append({"ids": ids, "mask": mask.astype(np.int64)})
    report = agrees(networks.gpt2(layers=2), *calls, atol=1e-5)  # its logits reach 3
    assert report.compilations == 1
    if IS_CPU:
        assert sum(kernel["name"].startswith("banded") for kernel in report.kernels) == 2


def check_pretrained(name, calls):
    path = PRETRAINED["model_path"](name)
    model, session = fusejit.onnx.load(path), onnxruntime.InferenceSession(path)
    for inputs in calls:
        got, wanted = run(model, **inputs)[0], session.run(None, inputs)[0]
        np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-3, strict=True)
    assert model.report().compilations == 1
    return model.report()


@needs_exports
def test_resnet18():
    # The simulated GPU interprets each instruction.
    shapes = [(1, 32, 32), (2, 9, 17)] + [(1, 224, 224), (5, 97, 160), (1, 288, 288)] * IS_CPU
    report = check_pretrained("resnet18", ({"images": normal(n, 3, h, w)} for n, h, w in shapes))
    if IS_CPU:  # it has 20 convolutions
        assert report.launches <= 24


@needs_exports
def test_distilgpt2():
    shapes = [(1, 1), (2, 3)] + [(3, 37), (1, 128), (1, 1024)] * IS_CPU
    calls = [PRETRAINED["model_inputs"]("distilgpt2", *shape) for shape in shapes]
    for inputs in calls:
        inputs["attention_mask"][1:, -2:] = 0
    check_pretrained("distilgpt2", calls)
