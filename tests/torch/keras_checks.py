"""Trains a Keras model plainly and through fusejit, and compares the two step by step."""

import os

os.environ["KERAS_BACKEND"] = "torch"

import keras
import numpy as np
import pytest

import fusejit.torch

slow = pytest.mark.skipif(
    not os.environ.get("FUSEJIT_TEST_ALL"), reason="runs with FUSEJIT_TEST_ALL set"
)


def sample(cases, quick):
    """The names of `cases` as parameters. Those not in `quick` are slow."""
    return [pytest.param(name, marks=() if name in quick else slow) for name in cases]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def integers(limit, *shape, seed=1):
    return np.random.default_rng(seed).integers(limit, size=shape, dtype=np.int32)


X, Y = normal(24, 3), normal(24, 1, seed=1)


def stack(*layers, shape=(3,), dtype=None, optimizer="sgd", loss="mse", **compiling):
    """The layers, and then a dense one with a single output."""
    model = keras.Sequential([keras.Input(shape, dtype=dtype), *layers, keras.layers.Dense(1)])
    model.compile(optimizer, loss, **compiling)
    return model


def fit(model, x=X, y=Y, callbacks=(), **options):
    """The logs of every step and epoch."""
    kept = []
    keep = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: kept.append(dict(logs)),
        on_epoch_end=lambda _, logs: kept.append(dict(logs)),
    )
    sizes = {"batch_size": 8} if y is not None else {"shuffle": False}
    model.fit(x, y, callbacks=[keep, *callbacks], verbose=0, **{"epochs": 2, **sizes, **options})
    return kept


def _outcome(build, use, prepare):
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(0)
    model = prepare(build())
    result = use(model)
    optimizer = model.optimizer.variables if model.compiled else []
    return result, [each.numpy() for each in (*model.variables, *optimizer)]


def compare(build, use=fit, *, strict=True, rtol=1e-4, atol=1e-5):
    """Checks what `use(build())` returns, and all variables afterwards. Returns the report."""
    expected = _outcome(build, use, lambda model: model)
    fusejit.torch.reset_report()
    actual = _outcome(build, use, lambda m: fusejit.torch.accelerate_keras(m, strict=strict))
    keras.tree.assert_same_structure(actual, expected)
    for ours, theirs in zip(keras.tree.flatten(actual), keras.tree.flatten(expected), strict=True):
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype
        np.testing.assert_allclose(np.float64(ours), np.float64(theirs), rtol=rtol, atol=atol)
    return fusejit.torch.report()
