"""AlexNet and GoogLeNet, written once over `ops`, which stands for fusejit or for a peer.

AlexNet has its local response norms and grouped convolutions. GoogLeNet has a batch norm after each
convolution, and no side classifiers. Parameters are a flat list, in the order of their use.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Network:
    """`logits` is a function of (ops, params, images, key)."""

    logits: Callable[[Any, Sequence[Any], Any, Any], Any]
    layers: list[Shape]  # of each one's weights
    has_batch_norm: bool
    side: int

    def loss(self, ops: Any, params: Sequence[Any], images: Any, labels: Any, key: Any) -> Any:
        return ops.cross_entropy(self.logits(ops, params, images, key), labels)

    def draw_params(self, dtype: Any = np.float32) -> list[Any]:
        """Each layer's weights, a batch norm's scale if it has one, and its bias."""
        normal = partial(np.random.default_rng(0).standard_normal, dtype=dtype)
        params = []
        for shape in self.layers:
            is_dense = len(shape) == 2
            outputs = shape[1 if is_dense else 0]
            params.append(normal(shape) * math.sqrt(2 * outputs / math.prod(shape)))
            if self.has_batch_norm and not is_dense:
                params.append(1 + 0.1 * normal(outputs))
            params.append(0.1 * normal(outputs))
        params[-2] *= 0.1  # small logits, or AlexNet's first steps diverge
        return params

    def draw_batch(self, rows: int, dtype: Any = np.float32, seed: int = 1) -> tuple[Any, Any]:
        """Images and labels."""
        random = np.random.default_rng(seed)
        images = random.standard_normal((rows, 3, self.side, self.side), dtype)
        return images, random.integers(self.layers[-1][1], size=rows)


def alexnet_logits(ops: Any, params: Sequence[Any], x: Any, key: Any) -> Any:
    take = iter(params).__next__

    def conv(x: Any, **options: int) -> Any:
        return ops.relu(ops.conv2d(x, take(), take(), **options))

    x = ops.max_pool2d(ops.local_response_norm(conv(x, stride=4, padding=2), 5), 3, 2)
    x = ops.max_pool2d(ops.local_response_norm(conv(x, padding=2, groups=2), 5), 3, 2)
    x = conv(conv(conv(x, padding=1), padding=1, groups=2), padding=1, groups=2)
    x = ops.max_pool2d(x, 3, 2).reshape((x.shape[0], -1))
    for layer in range(2):
        x = ops.dropout(ops.relu(ops.linear(x, take(), take())), 0.5, key, layer)
    return ops.linear(x, take(), take())


def alexnet(side: int = 224, shrink: int = 1) -> Network:
    """`shrink` divides each layer's width."""
    a, b, c, hidden, classes = (width // shrink for width in (96, 256, 384, 4096, 1000))
    last_side = (side - 31) // 32
    layers: list[Shape] = [(a, 3, 11, 11), (b, a // 2, 5, 5)]
    layers += [(c, b, 3, 3), (c, c // 2, 3, 3), (b, c // 2, 3, 3)]
    layers += [(b * last_side**2, hidden), (hidden, hidden), (hidden, classes)]
    return Network(alexnet_logits, layers, has_batch_norm=False, side=side)


# Each block's widths: 1x1; 1x1, then 3x3; 1x1, then 5x5; a pool, then 1x1.
INCEPTIONS = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}


def googlenet_logits(blocks: list[str], ops: Any, params: Sequence[Any], x: Any, key: Any) -> Any:
    take = iter(params).__next__

    def conv(x: Any, stride: int = 1) -> Any:
        w = take()
        x = ops.conv2d(x, w, None, stride=stride, padding=w.shape[2] // 2)
        return ops.relu(ops.batch_norm(x, take(), take()))

    def pool(x: Any, stride: int) -> Any:
        return ops.max_pool2d(x, 3, stride, padding=1)

    x = conv(conv(pool(conv(x, 2), 2)))
    for block in blocks:
        if block.endswith("a"):
            x = pool(x, 2)
        x = ops.concat([conv(x), conv(conv(x)), conv(conv(x)), conv(pool(x, 1))], 1)
    return ops.linear(ops.dropout(ops.mean(x, (2, 3)), 0.4, key, 0), take(), take())


def googlenet(side: int = 224, shrink: int = 1, depth: int = len(INCEPTIONS)) -> Network:
    """`shrink` divides each layer's width, and `depth` counts the inception blocks."""
    stem, channels, classes = (width // shrink for width in (64, 192, 1000))
    layers: list[Shape] = [(stem, 3, 7, 7), (stem, stem, 1, 1), (channels, stem, 3, 3)]
    blocks = list(INCEPTIONS)[:depth]
    for block in blocks:
        one, before3, three, before5, five, pooled = (n // shrink for n in INCEPTIONS[block])
        layers += [(one, channels, 1, 1)]
        layers += [(before3, channels, 1, 1), (three, before3, 3, 3)]
        layers += [(before5, channels, 1, 1), (five, before5, 5, 5)]
        layers += [(pooled, channels, 1, 1)]
        channels = one + three + five + pooled
    layers.append((channels, classes))
    return Network(partial(googlenet_logits, blocks), layers, has_batch_norm=True, side=side)
