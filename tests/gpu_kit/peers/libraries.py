"""PyTorch and JAX behind one interface, set to compute in full f32 as fusejit does."""

import functools
import importlib
import importlib.util
from collections.abc import Callable
from typing import Protocol

from formulas import Array, Formula, Library, Training
from operations import JaxOps, TorchOps

RATE = 0.001

Step = Callable[[], Array]


class AbsentError(Exception):
    """The peer is not installed for this device. One that is installed but broken has failed."""


class Peer(Protocol):
    version: str

    def prepare(self, formula: Formula) -> Callable[..., Array]: ...
    def prepare_step(self, training: Training, inputs: list[Array]) -> Step: ...
    def upload(self, host: Array, dtype: str | None = None) -> Array: ...
    def download(self, array: Array) -> Array: ...
    def wait(self, result: Array) -> None: ...


def load(name: str) -> Library:
    if importlib.util.find_spec(name) is None:
        raise AbsentError(f"python3 cannot import {name}")
    return importlib.import_module(name)


def first_of(result: Array) -> Array:
    return result[0] if isinstance(result, tuple) else result


def step_of(peer: Peer, formula: Formula | Training, inputs: list[Array]) -> Step:
    """Nothing is compiled until the first step."""
    for array in inputs:
        peer.wait(array)
    if isinstance(formula, Training):
        return peer.prepare_step(formula, inputs)
    return functools.partial(peer.prepare(formula), *inputs)


class Torch:
    def __init__(
        self, device: str, *, compiled: bool, cuda_graphs: bool = False, channels_last: bool = False
    ) -> None:
        self.torch = load("torch")
        self.mode = "reduce-overhead" if cuda_graphs else None
        self.channels_last = channels_last
        self.version = str(self.torch.__version__)
        self.device = device
        self.compiled = compiled
        if device == "cuda" and self.torch.version.cuda is None:
            raise AbsentError(f"PyTorch {self.version} is built without CUDA")
        self.torch.set_float32_matmul_precision("highest")
        self.torch.backends.cudnn.allow_tf32 = False
        self.stream = self.torch.get_device_module(device).current_stream()

    def prepare(self, formula: Formula) -> Callable[..., Array]:
        if self.compiled:
            # Or a formula that two workloads share would count against the limit on recompiling.
            self.torch.compiler.reset()
            formula = self.torch.compile(formula, fullgraph=True, dynamic=False, mode=self.mode)
        return functools.partial(formula, TorchOps(self.torch))

    def prepare_step(self, training: Training, inputs: list[Array]) -> Step:
        start, batch = training.split(inputs)
        params = [param.clone().requires_grad_() for param in start]
        adam = self.torch.optim.Adam(params, lr=RATE, fused=True)
        loss_of = self.prepare(training.loss)
        key = training.has_dropout or None  # PyTorch has a generator instead

        def step() -> Array:
            adam.zero_grad()
            loss = loss_of(params, *batch, key)
            loss.backward()
            adam.step()
            return loss.detach()

        return step

    def upload(self, host: Array, dtype: str | None = None) -> Array:
        array = self.torch.from_numpy(host).to(self.device, dtype and getattr(self.torch, dtype))
        if self.channels_last and array.ndim == 4:
            return array.to(memory_format=self.torch.channels_last)
        return array

    def download(self, array: Array) -> Array:
        return (array.float() if array.dtype == self.torch.bfloat16 else array).cpu().numpy()

    def wait(self, _: Array) -> None:
        if self.device == "cuda":
            self.stream.synchronize()


class Jax:
    def __init__(self, device: str) -> None:
        self.jax = load("jax")
        self.version = str(self.jax.__version__)
        if device == "cuda" and importlib.util.find_spec("jax_plugins") is None:
            raise AbsentError(f"JAX {self.version} has no plug-in for CUDA")
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.device = self.jax.devices(device)[0]
        self.ops = JaxOps(self.jax)

    def prepare(self, formula: Formula) -> Callable[..., Array]:
        function: Callable[..., Array] = self.jax.jit(functools.partial(formula, self.ops))
        return function

    def prepare_step(self, training: Training, inputs: list[Array]) -> Step:
        jax = self.jax
        gradient = jax.value_and_grad(functools.partial(training.loss, self.ops))

        def adam(t: Array, leaf: tuple[Array, ...], grad: Array) -> tuple[Array, ...]:
            param, m, v = leaf
            m, v = 0.9 * m + 0.1 * grad, 0.999 * v + 0.001 * grad * grad
            root = jax.numpy.sqrt(v / (1 - 0.999**t))
            return param - RATE / (1 - 0.9**t) * m / (root + 1e-8), m, v

        def advance(state: Array, *batch: Array) -> tuple[Array, Array]:
            t, leaves = state
            key = jax.random.fold_in(jax.random.key(0), t) if training.has_dropout else None
            loss, grads = gradient([leaf[0] for leaf in leaves], *batch, key)
            pairs = zip(leaves, grads, strict=True)
            return loss, (t + 1, [adam(t, leaf, grad) for leaf, grad in pairs])

        params, batch = training.split(inputs)
        numpy = load("numpy")  # so that nothing is compiled yet
        hosts = [numpy.array(param) for param in params]
        leaves = [(host, numpy.zeros_like(host), numpy.zeros_like(host)) for host in hosts]
        state = jax.device_put((numpy.int32(1), leaves), self.device, may_alias=False)
        jax.block_until_ready(state)
        compiled = jax.jit(advance, donate_argnums=0)

        def step() -> Array:
            nonlocal state
            loss, state = compiled(state, *batch)
            return loss

        return step

    def upload(self, host: Array, dtype: str | None = None) -> Array:
        if host.dtype == "float64":
            self.jax.config.update("jax_enable_x64", True)
        return self.jax.device_put(host.astype(dtype) if dtype else host, self.device)

    def download(self, array: Array) -> Array:
        host = self.jax.device_get(array)
        return host.astype("float32") if host.dtype == "bfloat16" else host

    def wait(self, result: Array) -> None:
        first_of(result).block_until_ready()


PEERS: dict[str, Callable[[str], Peer]] = {
    "torch_eager": functools.partial(Torch, compiled=False),
    "torch_compile": functools.partial(Torch, compiled=True),
    "jax": Jax,
}
