"""Programs that between them have each kind of kernel, routine and import."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import fusejit as fj

UNARY = (
    "acos acosh asin asinh atan atanh cos cosh erf exp expm1 log log10 log1p log2 sin sinh tan tanh"
)
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 1e-42, 1e-20, 65520.0, 3e9, 1e30, np.inf, -np.inf]


@dataclass
class Case:
    """With neither tolerance, its results must have the bits of the native ones."""

    function: Callable[..., Any]
    inputs: tuple[Any, ...]
    # docs/numerics.md allows each platform 4 ulp from the truth.
    ulps: int = 0
    # For sums, whose order depends on the vectors' width: a share of the largest result.
    error: float = 0
    symbolic_axes: dict[int, dict[int, str]] | None = None
    steps: int = 1
    carried: int = 0


def normal(*shape: int, dtype: Any = np.float32, seed: int = 0) -> Any:
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def wide_range(dtype: Any, seed: int) -> Any:
    rng = np.random.default_rng(seed)
    spread = rng.standard_normal(600) * 10.0 ** rng.uniform(-12, 22, 600)
    near_one = 1 + rng.standard_normal(100) * 1e-4
    special = rng.permutation(np.tile([*SPECIAL, np.nan], 20))
    return np.concatenate([special, spread, near_one, rng.uniform(-4, 4, 301)]).astype(dtype)


def maths(dtype: Any) -> Case:
    def function(x: Any, y: Any) -> Any:
        unary = [getattr(fj, name)(x) for name in UNARY.split()]
        return *unary, fj.atan2(x, y), fj.hypot(x, y), fj.pow(x, y)

    return Case(function, (wide_range(dtype, 1), wide_range(dtype, 2)), ulps=8)


def exact(dtype: Any) -> Case:
    def function(x: Any, y: Any) -> Any:
        rounded = fj.floor(x), fj.ceil(x), fj.round(x), fj.trunc(x)
        casts = [x.astype(to) for to in (fj.int8, fj.int32, fj.uint32, fj.int64, fj.uint64)]
        extremes = fj.maximum(x, y), fj.minimum(x, y), fj.where(x < y, x, -y), x == y
        return x * y + x, x / y, fj.sqrt(x), x % y, *rounded, *casts, *extremes

    return Case(function, (wide_range(dtype, 3), wide_range(dtype, 4)))


def half_types() -> Case:
    def function(every: Any, x: Any) -> Any:
        brain = x.astype(fj.bfloat16)
        wide = every.astype(fj.float32)
        return wide, every * every, x.astype(fj.float16), (brain * brain).astype(fj.float32)

    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    return Case(function, (every, wide_range(np.float32, 5)))


def integers() -> Case:
    def function(a: Any, b: Any, key: Any) -> Any:
        results = [fj.random.bits(key, (301,)), fj.random.uniform(key, (77,))]
        for dtype in (fj.int8, fj.uint16, fj.int32, fj.int64):
            x, y = a.astype(dtype), b.astype(dtype)
            results += [x * y, x // y, x % y, x >> (y & 7), fj.sum(x), x.astype(fj.float32)]
        return results

    a, b = np.random.default_rng(6).integers(-(2**63), 2**63, (2, 203))
    return Case(function, (a, b >> 50, np.asarray(fj.random.key(7))))


def views() -> Case:
    def function(x: Any, rows: Any) -> Any:
        taken = fj.take(x, rows, axis=0)
        joined = fj.concat([x[:, ::2], fj.flip(x, axis=1)], axis=1)
        pooled = fj.nn.max_pool2d(x[None, None], 3, stride=2, padding=1)
        narrow = (x * 9).astype(fj.int8).T + 1
        return x.T + 1, narrow, taken, joined, pooled, fj.argmax(x, axis=0), fj.any(x > 3, axis=1)

    return Case(function, (normal(67, 131), np.array([5, -1, 66, 0, 5])))


def large_frames() -> Case:
    """Each row's exponentials stay on the stack between passes."""

    def function(x: Any) -> Any:
        sums = fj.sum(x, axis=0), fj.var(x), fj.cumulative_sum(x, axis=1)
        return fj.nn.softmax(x), fj.nn.layer_norm(x), *sums

    return Case(function, (normal(24, 12001),), error=1e-5)


def streaming() -> Case:
    """Large enough for threads and for stores that bypass the cache."""
    return Case(lambda x, y: ((x + y) * 3,), (normal(2100, 1), normal(2048)))


def matmuls(dtype: Any, error: float) -> Case:
    def function(a: Any, b: Any) -> Any:
        return fj.nn.relu(a @ b + 1), a @ a.T, a[:1] @ b, a @ b[:, :1], a.T @ a[:, :19]

    return Case(
        function, (normal(131, 259, dtype=dtype), normal(259, 77, dtype=dtype)), error=error
    )


def attention() -> Case:
    def function(q: Any, k: Any, v: Any) -> Any:
        return (fj.nn.attention(q, k, v, is_causal=True),)

    return Case(function, tuple(normal(2, 2, 150, 24, seed=seed) for seed in range(3)), error=1e-5)


def convnet(images: Any, filters: Any, dense: Any) -> Any:
    x = fj.nn.max_pool2d(fj.nn.relu(fj.nn.conv2d(images, filters, padding=1)), 2)
    return fj.nn.gelu(x.reshape((x.shape[0], 8 * 7 * 7))) @ dense


def weights() -> list[Any]:
    return [fj.asarray(normal(8, 3, 3, 3) / 5), fj.asarray(normal(8 * 7 * 7, 10) / 20)]


def inference() -> Case:
    """The weights are in the file, and the batch has any size."""
    captured = weights()

    def function(images: Any) -> Any:
        return (fj.nn.log_softmax(convnet(images, *captured)),)

    return Case(function, (normal(9, 3, 14, 14),), error=1e-5, symbolic_axes={0: {0: "batch"}})


def training() -> Case:
    """Five steps in place, with momentum and dropout."""
    sgd = fj.optim.Sgd(rate=0.02, momentum=0.9)

    def loss_of(params: Any, key: Any, images: Any, labels: Any) -> Any:
        return fj.nn.cross_entropy(convnet(fj.nn.dropout(images, 0.1, key), *params), labels)

    def function(params: Any, state: Any, key: Any, images: Any, labels: Any) -> Any:
        key, now = fj.random.split(key)
        loss, grads = fj.value_and_grad(loss_of)(params, now, images, labels)
        return *sgd.update(params, grads, state), key, loss

    params = weights()
    inputs = (params, sgd.init(params), fj.random.key(8), normal(16, 3, 14, 14), np.arange(16) % 10)
    return Case(function, inputs, error=1e-5, steps=5, carried=3)


CASES: dict[str, Callable[[], Case]] = {
    "maths_f32": lambda: maths(np.float32),
    "maths_f64": lambda: maths(np.float64),
    "exact_f32": lambda: exact(np.float32),
    "exact_f64": lambda: exact(np.float64),
    "half_types": half_types,
    "integers": integers,
    "views": views,
    "large_frames": large_frames,
    "streaming": streaming,
    "matmuls_f16": lambda: matmuls(np.float16, 1e-3),
    "matmuls_f32": lambda: matmuls(np.float32, 1e-5),
    "matmuls_f64": lambda: matmuls(np.float64, 1e-13),
    "attention": attention,
    "inference": inference,
    "training": training,
}
