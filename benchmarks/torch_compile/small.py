"""Small networks, whose steps are mostly overhead: a plain PyTorch loop, and a Keras `fit`."""

import functools
import os
from typing import Any

import torch
from torch import nn

from .case import Case, Step, compiled

_FIT_STEPS = 40
_FIT_BATCH = 500


def _mnist_mlp(side: str, *, compile_optimizer: bool) -> Step:
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 10)
    )
    images, labels = torch.randn(64, 784), torch.randint(10, (64,))
    # Uncompiled, the fused Adam is PyTorch's fastest.
    is_compiled = compile_optimizer and side != "eager"
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, fused=not is_compiled or None)
    update = compiled(optimizer.step, side) if is_compiled else optimizer.step
    model = compiled(network, side)

    def step() -> float:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        update()
        return float(loss.item())

    return step


def _deep_mlp(side: str) -> Step:
    os.environ["KERAS_BACKEND"] = "torch"
    import keras
    import numpy as np

    keras.utils.set_random_seed(0)
    layers = [keras.Input((4,))]
    for _ in range(10):
        layers += [keras.layers.Dense(128, activation="relu"), keras.layers.Dropout(0.1)]
    model = keras.Sequential([*layers, keras.layers.Dense(1)])
    model.compile(
        keras.optimizers.Adam(1e-3),
        keras.losses.BinaryCrossentropy(from_logits=True, label_smoothing=0.05),
        jit_compile=side == "inductor",
    )
    if side == "fusejit":
        import fusejit.torch

        fusejit.torch.accelerate_keras(model, strict=True)

    # Noisy labels, so that all sides level off at one loss whatever their dropout masks.
    draw = np.random.default_rng(0).standard_normal
    x = draw((_FIT_STEPS * _FIT_BATCH, 4), np.float32)
    y = (x[:, :1] + draw((len(x), 1)) > 0).astype(np.float32)

    def fit(rows: int = len(x)) -> float:
        history = model.fit(x[:rows], y[:rows], batch_size=_FIT_BATCH, verbose=0)
        return float(history.history["loss"][-1])

    step: Any = functools.partial(fit)
    step.first = functools.partial(fit, _FIT_BATCH)
    return step  # type: ignore[no-any-return]


CASES = [
    Case("mnist_mlp", "`mnist_mlp`", functools.partial(_mnist_mlp, compile_optimizer=False)),
    Case(
        "mnist_mlp_adam",
        "`mnist_mlp`, Adam compiled too",
        functools.partial(_mnist_mlp, compile_optimizer=True),
    ),
    Case("deep_mlp", "`deep_mlp` in Keras's `fit`", _deep_mlp, _FIT_STEPS, tolerance=0.05),
]
