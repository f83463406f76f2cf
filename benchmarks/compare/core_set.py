"""The command line's workloads, with their targets on the CPU."""

from itertools import pairwise
from typing import Any

from formulas import FORMULAS

from .workload import Workload


def training_flops(*layers: int) -> int:
    """Of each layer's multiply-adds: once forward and twice backward, but x needs no gradient."""
    return 2 * (3 * sum(layers) - layers[0])


def dense_layers(batch: int, *widths: int) -> list[int]:
    return [batch * a * b for a, b in pairwise(widths)]


def encoder_layers(batch: int, length: int) -> list[int]:
    return [batch * length * 384 * n for n in (3 * 384, length, length, 384, 1536, 1536)]


def forward(name: str, about: str, speedup: float, launches: int = 1, **rest: Any) -> Workload:
    return Workload(name, about, FORMULAS[name], speedup=speedup, launches=launches, **rest)


def training(name: str, about: str, speedup: float, launches: int, **rest: Any) -> Workload:
    # Adam's first updates go by the gradients' signs, so rounding shows in the later losses.
    return forward(name, about, speedup, launches, batched=2, **{"tolerance": 1e-3} | rest)


LENET_LAYERS = [64 * 20 * 24**2 * 25, 64 * 50 * 8**2 * 20 * 25, *dense_layers(64, 800, 500, 10)]

CORE_SET = [
    forward("poly", "10000 x 10000", 1.05),
    forward("poly_tiny", "8 elements", 3),
    forward("bias_gelu", "4096 x 1024", 1.5),
    forward("softmax", "4096 x 1024", 1.3),
    forward("add_layernorm", "4096 x 1024", 1.3, batched=2),
    forward("dense_gelu", "1024 x 384 x 1536", 1.15, flops=2 * 1024 * 384 * 1536, tolerance=2e-4),
    forward("encoder", "8 x 128 x 384", 1.2, 9, flops=2 * sum(encoder_layers(8, 128))),
    training(
        "mnist_mlp", "batch 64", 1.6, 16, flops=training_flops(*dense_layers(64, 784, 512, 256, 10))
    ),
    training(
        "deep_mlp",
        "batch 500",
        2,
        50,
        flops=training_flops(*dense_layers(500, 4, *[128] * 10, 1)),
        tolerance=0.1,  # each library draws its own masks
    ),
    training(
        "lenet", "batch 64", 2.5, 28, flops=training_flops(*LENET_LAYERS), has_convolutions=True
    ),
    training(
        "encoder_train", "8 x 128 x 384", 1.3, 42, flops=training_flops(*encoder_layers(8, 128))
    ),
]
