"""fusejit's Python package, behind the interface of the peers."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from formulas import Array, Formula, Training
from libraries import RATE, Step, first_of

import fusejit as fj
import fusejit.onnx
import fusejit.optim


class FusejitOps:
    """The layers of operations.py. Most have the same name here."""

    def __getattr__(self, name: str) -> Any:
        return getattr(fj.nn if hasattr(fj.nn, name) else fj, name)

    def attention(self, q: Array, k: Array, v: Array) -> Array:
        swap = functools.partial(fj.permute_dims, axes=(0, 2, 1, 3))
        return swap(fj.nn.attention(swap(q), swap(k), swap(v)))

    def batch_norm(self, x: Array, scale: Array, bias: Array) -> Array:
        unused = fj.zeros_like(scale)
        return fj.nn.batch_norm_training(x, (unused, unused), scale, bias)[0]

    def dropout(self, x: Array, rate: float, key: Array, layer: int) -> Array:
        return x if key is None else fj.nn.dropout(x, rate, fj.random.fold_in(key, layer))

    def binary_cross_entropy(self, logits: Array, labels: Array, smoothing: float) -> Array:
        return fj.nn.binary_cross_entropy_with_logits(logits, labels, smoothing)

    def mean_squared_error(self, y: Array, target: Array) -> Array:
        return fj.mean(fj.square(y - target))


class Fusejit:
    version = fj.__version__

    def __init__(self, *, fuse: bool) -> None:
        self.fuse = fuse
        self.function: Any = None

    def prepare(self, formula: Formula) -> Callable[..., Array]:
        self.function = fj.trace(functools.partial(formula, FusejitOps()), fuse=self.fuse)
        return self.function  # type: ignore[no-any-return]

    def prepare_step(self, training: Training, inputs: list[Array]) -> Step:
        adam = fj.optim.Adam(RATE)

        def advance(state: Array, x: Array, labels: Array) -> tuple[Array, Array]:
            params, moments, key = state
            key, subkey = (None, None) if key is None else fj.random.split(key)
            loss_of = functools.partial(training.loss, FusejitOps())
            loss, grads = fj.value_and_grad(loss_of)(params, x, labels, subkey)
            return loss, (*adam.update(params, grads, moments), key)

        def zeros(shape: Any = (), dtype: Any = np.float32) -> Array:
            return self.upload(np.zeros(shape, dtype))  # so that nothing is compiled yet

        params, batch = training.split(inputs)
        first, second = ([zeros(param.shape) for param in params] for _ in range(2))
        moments = fj.optim.AdamState(zeros(dtype=np.int64), first, second)
        state = params, moments, zeros(dtype=np.uint64) if training.has_dropout else None
        traced = self.function = fj.trace(advance, donate=0, fuse=self.fuse)

        def step() -> Array:
            nonlocal state
            loss, state = traced(state, *batch)
            return loss

        return step

    def load_model(self, path: str, inputs: dict[str, Array]) -> Step:
        self.function = fj.onnx.load(path, fuse=self.fuse)
        return functools.partial(self.function, *[inputs[x.name] for x in self.function.inputs])

    def upload(self, host: Array, dtype: str | None = None) -> Array:
        return fj.asarray(host, dtype=getattr(fj, dtype) if dtype else None, copy=True)

    def download(self, array: Array) -> Array:
        return (array.astype(fj.float32) if array.dtype == fj.bfloat16 else array).numpy()

    def wait(self, result: Array) -> None:
        first_of(result).wait()
