import dataclasses
from pathlib import Path

import numpy as np
import onnx
import pytest
from stored import programs

import fusejit as fj

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("batch", [1, 3])
def test_a_version_1_file_still_runs(batch):
    got = fj.load(STORED / "version_1.fjx")(*programs.inputs(batch))
    for name, wanted in programs.make_function()(*programs.inputs(batch)).items():
        assert got[name].device == fj.default_device()
        np.testing.assert_allclose(got[name], wanted, atol=4e-3 if name == "half" else 1e-5)


@dataclasses.dataclass
class State:
    params: dict
    adam: object


def test_a_training_step_takes_back_what_it_returns(tmp_path):
    adam = fj.optim.Adam(0.1)

    @fj.trace(donate="state")
    def step(state, x, training):
        loss_of = lambda p: fj.mean((x @ p["w"] + p["b"] - 1) ** 2)  # noqa: E731
        loss, grads = fj.value_and_grad(loss_of)(state.params)
        return State(*adam.update(state.params, grads, state.adam)) if training else state, loss

    def start():
        params = {"w": fj.ones((3, 2)), "b": fj.zeros(2)}
        return State(params, adam.init(params))

    x = programs.waves(5, 3)
    wanted = start()
    for _ in range(3):
        wanted, _ = step(wanted, x, True)
    step.save(tmp_path / "step")

    loaded, state = fj.load(tmp_path / "step"), start()
    for _ in range(3):
        state, loss = loaded(state, x=x)
    assert loss.shape == ()
    np.testing.assert_array_equal(state["params"]["w"], wanted.params["w"])
    assert loaded.inputs[0] == ("state.params.w", fj.float32, (3, 2))
    with pytest.raises(fj.Error, match="static arguments were fixed"):
        loaded(state, x, True)


def test_a_dict_is_matched_by_its_keys(tmp_path):
    f = fj.trace(lambda pair: pair["a"] - pair["b"])
    f({"b": fj.ones(1), "a": fj.ones(1)})
    f.save(tmp_path / "f", "cpu")
    loaded, five, two = fj.load(tmp_path / "f"), np.float32([5]), np.float32([2])
    assert loaded.device == fj.Device("cpu")
    assert loaded({"a": five, "b": two}).item() == loaded(two, five).item() == 3
    with pytest.raises(fj.Error, match=r"has no input pair\.c; its inputs are: pair\.b, pair\.a"):
        loaded({"a": five, "c": two})
    with pytest.raises(fj.Error, match=r"the input pair\.b is missing"):
        loaded({"a": five})


def test_an_onnx_model_keeps_its_names_and_open_axes(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 18]>
        g (float[n, 2] pixels) => (float[n, 2] scores) <float[2] w = {2, 3}> { scores = Mul(pixels, w) }
    """)
    fj.onnx.load_bytes(model.SerializeToString()).save(tmp_path / "model")
    loaded = fj.load(tmp_path / "model")
    assert loaded.outputs == (("scores", fj.float32, ("n", 2)),)
    (scores,) = loaded(pixels=np.ones((3, 2), np.float32))
    assert np.asarray(scores).tolist() == [[2, 3]] * 3
