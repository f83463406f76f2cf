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
        state, loss = loaded(state, x, True)
    assert loss.shape == ()
    np.testing.assert_array_equal(state.params["w"], wanted.params["w"])
    assert loaded.inputs[0] == ("state.params.w", fj.float32, (3, 2))
    with pytest.raises(fj.Error, match="static values and keywords must be as they were"):
        loaded(state, x, False)


def test_results_keep_their_tree(tmp_path):
    f = fj.trace(lambda x: (x, None, {}, {"l.0.w": [x + 1], 3: "text"}, ()))
    f(fj.ones(()))
    f.save(tmp_path / "f")
    results = fj.load(tmp_path / "f")(fj.zeros(()))
    assert fj.tree_map(float, results) == (0, None, {}, {"l.0.w": [1], 3: "text"}, ())


def test_arguments_are_never_taken_for_each_other(tmp_path):
    f = fj.trace(lambda x, y, n: (x - y) * n, static="n")
    five, two = np.float32([5]), np.float32([2])
    f(y=two, x=five, n=2)
    f.save(tmp_path / "f", "cpu")
    loaded = fj.load(tmp_path / "f")
    assert loaded.device == fj.Device("cpu")
    assert loaded(y=two, x=five, n=2).item() == loaded.call({"x": five, "y": two})[0].item() == 6
    for wrong in (lambda: loaded(five, two, 2), lambda: loaded(y=two, x=five, n=3)):
        with pytest.raises(fj.Error, match="it was saved for the arguments"):
            wrong()
    with pytest.raises(fj.Error, match="y is missing; the inputs are: y, x"):
        loaded.call({"x": five})


def test_names_are_distinct(tmp_path):
    f = fj.trace(lambda d: d["a.b"] - d["a"]["b"])
    f({"a.b": fj.ones(1), "a": {"b": fj.ones(1)}})
    f.save(tmp_path / "f")
    assert [port.name for port in fj.load(tmp_path / "f").inputs] == ["d.a.b", "d.a.b#2"]


def test_an_axis_that_has_turned_symbolic_is_saved_so(tmp_path):
    f = fj.trace(lambda x: x * 2)
    for size in (4, 5, 4):
        f(fj.ones(size))
    f.save(tmp_path / "f")
    assert fj.load(tmp_path / "f")(fj.ones(7)).shape == (7,)


def test_an_onnx_model_keeps_its_names_and_open_axes(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 18]>
        g (float[n, 2] pixels) => (float[n, 2] scores) <float[2] w = {2, 3}>
        { scores = Mul(pixels, w) }
    """)
    fj.onnx.load_bytes(model.SerializeToString()).save(tmp_path / "model")
    loaded = fj.load(tmp_path / "model")
    assert loaded.outputs == (("scores", fj.float32, ("n", 2)),)
    (scores,) = loaded(pixels=np.ones((3, 2), np.float32))
    assert np.asarray(scores).tolist() == [[2, 3]] * 3
