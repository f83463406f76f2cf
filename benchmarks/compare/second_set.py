"""Other graphs and sizes than the workloads. Their target is to be no slower than any peer."""

import math
from collections.abc import Callable
from itertools import pairwise

import convnets
import formulas
import numpy as np
import onnx_models
from formulas import Array, Ops, Training

from .core_set import dense_layers, encoder_layers, training_flops
from .workload import Pretrained, Workload

Shape = tuple[int, ...]
Draw = Callable[[], list[Array]]


def lstm_cell(ops: Ops, x: Array, h: Array, c: Array, wx: Array, wh: Array, bias: Array) -> Array:
    gates = (ops.linear(x, wx, bias) + h @ wh).reshape((x.shape[0], 4, -1))
    admit, keep, candidate, emit = ops.unstack(gates, 1)
    c = ops.sigmoid(keep) * c + ops.sigmoid(admit) * ops.tanh(candidate)
    return ops.sigmoid(emit) * ops.tanh(c), c


def black_scholes(ops: Ops, spot: Array, strike: Array, years: Array) -> Array:
    """The prices of a call and a put."""
    rate, volatility = 0.02, 0.3
    spread = volatility * ops.sqrt(years)
    upper = (ops.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    discounted = strike * ops.exp(-rate * years)

    def normal_cdf(x: Array) -> Array:
        return 0.5 + 0.5 * ops.erf(x * math.sqrt(0.5))

    call = spot * normal_cdf(upper) - discounted * normal_cdf(upper - spread)
    return call, call - spot + discounted


def heat_stencil(_: Ops, u: Array) -> Array:
    centre = u[1:-1, 1:-1]
    return centre + 0.1 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * centre)


def standardize(ops: Ops, x: Array) -> Array:
    centred = x - ops.mean(x, (0,))
    return centred * ops.rsqrt(ops.mean(centred * centred, (0,)) + 1e-5)


def gated_block(ops: Ops, x: Array, scale: Array, gate: Array, up: Array, down: Array) -> Array:
    normal = x * ops.rsqrt(ops.mean(x * x, (1,)).reshape((-1, 1)) + 1e-5) * scale
    return x + (ops.silu(normal @ gate) * (normal @ up)) @ down


def normals(data: list[Shape], *weights: Shape, dtype: str = "float32") -> Draw:
    """A matrix of weights keeps the scale of what it multiplies."""

    def draw() -> list[Array]:
        normal = np.random.default_rng(0).standard_normal
        arrays = [normal(shape, dtype) for shape in data]
        return arrays + [normal(w, dtype) / math.sqrt(math.prod(w[:-1])) for w in weights]

    return draw


def dense_shapes(*widths: int) -> list[Shape]:
    return [shape for a, b in pairwise(widths) for shape in ((a, b), (b,))]


def options() -> list[Array]:
    return list(np.random.default_rng(0).uniform(0.5, 2, (3, 2_000_003)).astype(np.float32))


def dense(name: str, m: int, k: int, n: int, dtype: str = "float32") -> Workload:
    is_f32 = dtype == "float32"
    return Workload(
        name,
        f"{m} x {k} x {n}",
        formulas.dense_gelu,
        normals([(m, k)], *dense_shapes(k, n), dtype=dtype),
        flops=2 * m * k * n * (1 if is_f32 else 2),  # the peak is that of f32
        tolerance=5e-5 if is_f32 else 1e-12,
        onnxruntime_runs_it=is_f32,
    )


def mlp(name: str, batch: int, *widths: int) -> Workload:
    def draw() -> list[Array]:
        x, *params = normals([(batch, widths[0])], *dense_shapes(*widths))()
        return [x, np.arange(batch) % widths[-1], *params]

    return Workload(
        name,
        f"train {'-'.join(map(str, widths))}, batch {batch}",
        Training(formulas.mlp_loss, 2 * len(widths) - 2),
        draw,
        flops=training_flops(*dense_layers(batch, *widths)),
        tolerance=1e-3,
    )


def convnet(name: str, network: convnets.Network, batch: int) -> Workload:
    """It has no dropout here, so that the libraries' losses can be compared."""
    norms = len(network.layers) - 1 if network.has_batch_norm else 0
    return Workload(
        name,
        f"train, batch {batch}",
        Training(network.loss, 2 * len(network.layers) + norms),
        lambda: [*network.draw_batch(batch), *network.draw_params()],
        tolerance=1e-2,
        has_convolutions=True,
    )


NORM = [(384,), (384,)]
ENCODER = [*dense_shapes(384, 1152), *dense_shapes(384, 384), *NORM]
ENCODER += [*dense_shapes(384, 1536, 384), *NORM]

SECOND_SET = [
    Workload("poly_prime", "9,999,991 elements", formulas.poly, normals([(9_999_991,)])),
    Workload("softmax_prime", "509 x 5003", formulas.softmax, normals([(509, 5003)])),
    Workload(
        "bias_gelu_bf16",
        "3000 x 1536",
        formulas.bias_gelu,
        normals([(3000, 1536)], (1536,)),
        dtype="bfloat16",
        tolerance=2**-5,
        onnxruntime_runs_it=False,
    ),
    Workload(
        "add_layernorm_f64",
        "2000 x 768",
        formulas.add_layernorm,
        normals([(2000, 768)] * 2, (768,), (768,), dtype="float64"),
        batched=2,
        tolerance=1e-9,
    ),
    dense("dense_gelu_prime", 509, 521, 523),
    dense("dense_gelu_batch1", 1, 768, 3072),
    dense("dense_gelu_f64", 300, 400, 500, "float64"),
    Workload(
        "encoder_batch1",
        "1 x 77 x 384",
        formulas.encoder,
        normals([(1, 77, 384)], *ENCODER),
        flops=2 * sum(encoder_layers(1, 77)),
    ),
    Workload(
        "lstm_cell",
        "batch 32, 300 inputs, 400 units",
        lstm_cell,
        normals([(32, 300), (32, 400), (32, 400)], (300, 1600), (400, 1600), (1600,)),
        batched=3,
        outputs=2,
        flops=2 * 32 * 700 * 1600,
    ),
    Workload("black_scholes", "2,000,003 options", black_scholes, options, batched=3, outputs=2),
    Workload("heat_stencil", "five points, 2003 x 2011", heat_stencil, normals([(2003, 2011)])),
    Workload("standardize", "columns of 50,000 x 60", standardize, normals([(50_000, 60)])),
    Workload(
        "gated_block",
        "RMS norm and SwiGLU, 200 x 512 x 1365",
        gated_block,
        normals([(200, 512)], (512,), (512, 1365), (512, 1365), (1365, 512)),
        flops=6 * 200 * 512 * 1365,
    ),
    mlp("mlp_prime", 37, 97, 211, 53, 7),
    *[
        Workload(f"{name}_{batch}x{n}", "ONNX", Pretrained(name, batch, n), tolerance=1e-3)
        for name, sizes in onnx_models.SIZES.items()
        for batch, n in sizes
    ],
    convnet("alexnet", convnets.alexnet(), 8),
    convnet("googlenet", convnets.googlenet(), 4),
]
