"""Keras 3 on its torch back end.

Keras's own step runs once, and its ATen ops are recorded: forward, backward, optimiser and metrics.
That graph is compiled as a whole, and replayed for as long as nothing that it assumed has changed.
"""

from typing import Any, TypeVar

import fusejit as fj

Model = TypeVar("Model")


def accelerate_keras(model: Model, **options: Any) -> Model:
    """Makes a Keras model's `fit`, `evaluate`, `predict` and `*_on_batch` run through fusejit.

    It may come before or after `model.compile`, and returns the model. The options are those of
    `torch.compile(..., backend="fusejit", options=...)`. A step that cannot be compiled runs in
    plain Keras, and `report()` says why; with `strict=True` it is an error.
    """
    import keras

    if not hasattr(keras, "config") or keras.config.backend() != "torch":
        raise fj.Error(
            f"accelerate_keras needs Keras 3 on its torch back end, but this is Keras "
            f"{keras.__version__} on {keras.backend.backend()}: set the environment variable "
            f"KERAS_BACKEND=torch before keras is imported"
        )
    if not isinstance(model, keras.Model):
        raise TypeError(f"accelerate_keras takes a keras.Model, not a {type(model).__name__}")

    from .step import Step

    for kind in ("train", "test", "predict"):
        plain = getattr(model, f"{kind}_step")
        plain = plain.plain if isinstance(plain, Step) else plain
        setattr(model, f"{kind}_step", Step(model, f"{kind}_step", plain, options))
        setattr(model, f"{kind}_function", None)  # so that Keras makes it again, of the new step
    return model
