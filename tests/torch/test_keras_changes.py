"""A compiled Keras step follows what changes around it, and says so where it cannot."""

import functools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from keras_checks import X, Y, compare, fit, keras, normal, sample, slow, stack

import fusejit as fj
from fusejit.torch import accelerate_keras

layers, callbacks = keras.layers, keras.callbacks


def after_each_epoch(action):
    return callbacks.LambdaCallback(on_epoch_end=lambda *_: action())


def test_callbacks_that_change_variables_compile_nothing(tmp_path):
    def use(model):
        path = tmp_path / "best.weights.h5"
        gradients = []
        logs = fit(
            model,
            epochs=6,
            callbacks=[
                callbacks.LearningRateScheduler(lambda _, rate: rate * 0.9),
                callbacks.ReduceLROnPlateau("loss", patience=1, min_delta=10),
                callbacks.ModelCheckpoint(
                    path, "loss", save_best_only=True, save_weights_only=True
                ),
                callbacks.EarlyStopping("loss", 10, patience=3, restore_best_weights=True),
                after_each_epoch(lambda: gradients.append(model.weights[0].value.grad.numpy())),
                after_each_epoch(lambda: model.set_weights([w / 2 for w in model.get_weights()])),
            ],
        )
        restored = model.get_weights()
        model.load_weights(path)
        return logs, gradients, restored, fit(model)

    assert "has changed" not in str(compare(stack, use))


SETTINGS = {"scale": 1.0}
GAIN = 1.0


class Scale(layers.Layer):
    shared = 1.0

    def __init__(self):
        super().__init__()
        self.factor, self.table, self.tensor = 1.0, np.ones(3, np.float32), torch.ones(3)

    def call(self, x):
        table = keras.ops.convert_to_tensor(self.table)
        return x * self.factor * self.shared * table * self.tensor * SETTINGS["scale"] * GAIN


CHANGES = {
    "attribute": lambda model, patch: setattr(model.layers[0], "factor", 2.0),
    "class attribute": lambda model, patch: patch.setattr(Scale, "shared", 2.0),
    "array": lambda model, patch: model.layers[0].table.fill(2),
    "tensor": lambda model, patch: setattr(model.layers[0], "tensor", torch.full((3,), 2.0)),
    "tensor in place": lambda model, patch: model.layers[0].tensor.mul_(2),
    "global": lambda model, patch: patch.setitem(globals(), "GAIN", 2.0),
    "global dict": lambda model, patch: patch.setitem(SETTINGS, "scale", 2.0),
    "optimizer": lambda model, patch: setattr(model.optimizer, "clipvalue", 0.01),
    "trainable": lambda model, patch: setattr(model.layers[1], "trainable", False),
    "hook": lambda model, patch: model.layers[1].register_forward_hook(lambda _, x, y: y * 2),
}


@pytest.mark.parametrize("name", sample(CHANGES, quick=("attribute", "global")))
def test_python_values_that_change(name):
    def use(model):
        with pytest.MonkeyPatch.context() as patch:
            change = after_each_epoch(lambda: CHANGES[name](model, patch))
            return fit(model, callbacks=[change])

    report = compare(lambda: stack(Scale(), layers.Dense(2)), use)
    assert ("has changed" in str(report)) == (name != "tensor in place")


@slow
def test_a_closure_that_changes():
    rate = 0.0

    def use(model):
        nonlocal rate
        logs = []
        for rate in (0.1, 0.01):  # noqa: B007
            logs += fit(model)
        return logs

    compare(lambda: stack(optimizer=keras.optimizers.SGD(lambda: rate)), use)


@slow
def test_unfreezing_and_compiling_again():
    def use(model):
        logs = []
        for trainable, optimizer, loss in ((False, "sgd", "mse"), (True, "adam", "mae")):
            model.layers[0].trainable = trainable
            model.compile(optimizer, loss, jit_compile=trainable and is_accelerated(model))
            logs += fit(model)
        return logs

    def is_accelerated(model):
        return "train_step" in vars(model)

    compare(lambda: stack(layers.BatchNormalization()), use)


def test_dropout_is_fresh_and_follows_the_seed():
    model = accelerate_keras(stack(layers.Dropout(0.5), shape=(64,)), strict=True)
    model.optimizer.learning_rate = 0.0
    model.set_weights([np.ones((64, 1)), np.zeros(1)])
    x, y = np.ones((64, 64), np.float32), np.zeros((64, 1), np.float32)

    def losses(seed):
        keras.utils.set_random_seed(seed)
        return [model.train_on_batch(x, y) for _ in range(4)]

    first = losses(1)
    assert len(set(first)) == 4
    assert first == losses(1) != losses(2)
    np.testing.assert_allclose(np.mean(first), 64**2 + 64, rtol=0.1)  # of twice a binomial, squared


class Noise(layers.Layer):
    def call(self, x):
        return x + keras.random.normal(x.shape) + keras.random.uniform(x.shape[1:], seed=3)


SEEDED = {
    "dropout": lambda: layers.Dropout(0.5, seed=1),
    "gaussian": lambda: layers.GaussianNoise(1.0),
    "global": Noise,
}


@pytest.mark.parametrize("name", sample(SEEDED, quick=("dropout",)))
def test_seed_generators_give_the_numbers_of_plain_keras(name):
    def use(model):
        logs = fit(model)
        keras.utils.set_random_seed(5)
        return logs, fit(model)

    report = str(compare(lambda: stack(SEEDED[name]()), use, strict=False))
    assert "keras_seeded_draw" in report


class Apply(layers.Layer):
    def __init__(self, function):
        super().__init__()
        self.function, self.calls = function, 0

    def call(self, x):
        return self.function(self, x)

    def compute_output_shape(self, shape):
        return shape


def counted(layer, x):
    layer.calls += 1
    return x / layer.calls


class ThroughNumpy(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        return torch.from_numpy(np.tanh(gradient.numpy()))


UNCOMPILABLE = {
    "item": (lambda _, x: x / x.abs().max().item(), "reads a float tensor"),
    "list": (lambda _, x: x * torch.tensor([[x.detach().mean()]]), "reads a float tensor"),
    "backward": (lambda _, x: ThroughNumpy.apply(x), "reads a float tensor"),
    "mask": (lambda _, x: x - x[x > 0].mean(), "depends on the data"),
    "counter": (counted, "calls, which is no Keras variable"),
    "numpy random": (lambda _, x: x * np.random.rand(), "NumPy's random generator"),
    "manual_seed": (lambda _, x: torch.manual_seed(0) and x + torch.rand(3), "sets the state"),
}


@pytest.mark.parametrize("name", UNCOMPILABLE)
def test_what_cannot_be_compiled_runs_in_keras_and_is_named(name):
    function, reason = UNCOMPILABLE[name]
    build = lambda: stack(layers.Dense(3), Apply(function))  # noqa: E731
    assert reason in str(compare(build, strict=False, rtol=0, atol=0))
    with pytest.raises(fj.Error, match=reason):
        fit(accelerate_keras(build(), strict=True))


def test_a_strict_error_leaves_the_weights_alone():
    model = accelerate_keras(stack(Apply(UNCOMPILABLE["item"][0])), strict=True)
    before = model.get_weights()
    with pytest.raises(fj.Error, match="train_step cannot be compiled"):
        fit(model)
    np.testing.assert_equal(model.get_weights(), before)
    assert int(model.optimizer.iterations) == 0


@slow
def test_a_branch_on_the_data():
    branch = lambda _, x: x * 2 if x.sum() > 0 else x.tanh()  # noqa: E731
    report = compare(
        lambda: stack(layers.Dense(3), Apply(branch)), functools.partial(fit, epochs=4)
    )
    assert "read another value" in str(report)


class Accumulating(keras.Sequential):
    def train_step(self, data):
        loss = self.compute_loss(y=data[1], y_pred=self(data[0]))
        loss.backward()
        if self.optimizer.iterations % 2 == 0:
            self.optimizer.iterations.assign_add(1)
        else:
            with torch.no_grad():
                self.optimizer.apply([each.value.grad for each in self.weights], self.weights)
            self.zero_grad()
        return {"total": loss}


@slow
def test_gradients_that_are_carried_between_steps():
    def build():
        model = Accumulating([keras.Input((3,)), layers.Dense(1)])
        model.compile("sgd", "mse")
        return model

    assert "carries gradients" in str(compare(build, strict=False))


@slow
def test_endless_new_lengths_stop_compiling():
    def use(model):
        return [model.predict_on_batch(normal(rows, 3)) for rows in range(1, 12)]

    assert "compiled many times" in str(compare(stack, use, strict=False))


def test_run_eagerly_is_obeyed():
    assert "run_eagerly" in str(compare(lambda: stack(run_eagerly=True), strict=False))


@slow
def test_a_model_that_is_built_by_its_first_call():
    build = lambda: keras.Sequential([layers.Dense(2)])  # noqa: E731
    compare(build, lambda model: model.predict(X, batch_size=8, verbose=0))


def test_saving_and_loading(tmp_path):
    def use(model):
        fit(model)
        model.save(tmp_path / "model.keras")
        loaded = keras.saving.load_model(tmp_path / "model.keras")
        return fit(loaded), fit(pickle.loads(pickle.dumps(model))), model.evaluate(X, Y, verbose=0)

    compare(lambda: stack(optimizer=keras.optimizers.SGD(momentum=0.9)), use)


def test_wrong_arguments():
    with pytest.raises(TypeError, match="not a Linear"):
        accelerate_keras(torch.nn.Linear(1, 1))
    with pytest.raises(fj.Error, match="no option 'stric'"):
        accelerate_keras(stack(), stric=True)


@slow
def test_another_back_end_of_keras():
    code = "import fusejit.torch, keras; fusejit.torch.accelerate_keras(keras.Sequential())"
    environment = {**os.environ, "KERAS_BACKEND": "jax"}
    run = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert b"on jax: set the environment variable KERAS_BACKEND=torch" in run.stderr


def test_a_bad_index_is_an_error_and_leaves_the_weights_alone():
    model = stack(layers.Embedding(5, 2), layers.Flatten(), dtype="int32")
    accelerate_keras(model, strict=True).train_on_batch(np.full((24, 3), 4, np.int32), Y)
    before = model.get_weights()
    with pytest.raises((IndexError, fj.Error), match="out of range"):
        model.train_on_batch(np.full((24, 3), 5, np.int32), Y)
    np.testing.assert_equal(model.get_weights(), before)
