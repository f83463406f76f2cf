"""Each workload of `fusejit bench --list`, written once for all libraries.

A formula gets a library's layers (see operations.py) and then the inputs that the command line has,
in their order. For a training step it is only the loss: each library adds its gradient and Adam.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

# No library is there to be imported when types are checked.
Library = Any
Ops = Any
Array = Any

Formula = Callable[..., Array]


class Training(NamedTuple):
    """The loss takes the layers, the parameters, x, the labels, and a key if it has dropout."""

    loss: Callable[[Ops, list[Array], Array, Array, Array], Array]
    parameters: int
    has_dropout: bool = False

    def split(self, inputs: list[Array]) -> tuple[list[Array], list[Array]]:
        """The parameters and the batch. What follows them is fusejit's empty Adam state."""
        return inputs[2 : 2 + self.parameters], inputs[:2]


def poly(_: Ops, x: Array) -> Array:
    return x + x * x + x * x * x


def bias_gelu(ops: Ops, x: Array, bias: Array) -> Array:
    return ops.gelu(x + bias)


def softmax(ops: Ops, x: Array) -> Array:
    return ops.softmax(x * 0.125)


def add_layernorm(ops: Ops, x: Array, residual: Array, scale: Array, bias: Array) -> Array:
    return ops.layer_norm(x + residual, scale, bias)


def dense_gelu(ops: Ops, x: Array, w: Array, bias: Array) -> Array:
    return ops.gelu(ops.linear(x, w, bias))


def encoder(ops: Ops, x: Array, *params: Array) -> Array:
    qkv, out, first_norm, up, down, second_norm = (params[i : i + 2] for i in range(0, 12, 2))
    batch, length, width = x.shape
    heads = ops.linear(x, *qkv).reshape((batch, length, 3, 12, width // 12))
    mixed = ops.attention(*ops.unstack(heads, 2)).reshape((batch, length, width))
    x = ops.layer_norm(x + ops.linear(mixed, *out), *first_norm)
    return ops.layer_norm(x + ops.linear(ops.gelu(ops.linear(x, *up)), *down), *second_norm)


def mlp(ops: Ops, params: list[Array], x: Array, key: Array = None) -> Array:
    for layer in range(len(params) // 2 - 1):
        x = ops.relu(ops.linear(x, params[2 * layer], params[2 * layer + 1]))
        x = ops.dropout(x, 0.1, key, layer)
    return ops.linear(x, params[-2], params[-1])


def mlp_loss(ops: Ops, params: list[Array], x: Array, labels: Array, _key: Array) -> Array:
    return ops.cross_entropy(mlp(ops, params, x), labels)


def deep_mlp_loss(ops: Ops, params: list[Array], x: Array, labels: Array, key: Array) -> Array:
    return ops.binary_cross_entropy(mlp(ops, params, x, key), labels, 0.05)


def lenet_loss(ops: Ops, params: list[Array], x: Array, labels: Array, _key: Array) -> Array:
    x = ops.max_pool2d(ops.conv2d(x, params[0], params[1]), 2, 2)
    x = ops.max_pool2d(ops.conv2d(x, params[2], params[3]), 2, 2)
    return ops.cross_entropy(mlp(ops, params[4:], x.reshape((x.shape[0], -1))), labels)


def encoder_loss(ops: Ops, params: list[Array], x: Array, target: Array, _key: Array) -> Array:
    return ops.mean_squared_error(encoder(ops, x, *params), target)


FORMULAS: dict[str, Formula | Training] = {
    "poly": poly,
    "poly_tiny": poly,
    "bias_gelu": bias_gelu,
    "softmax": softmax,
    "add_layernorm": add_layernorm,
    "dense_gelu": dense_gelu,
    "encoder": encoder,
    "mnist_mlp": Training(mlp_loss, 6),
    "deep_mlp": Training(deep_mlp_loss, 22, has_dropout=True),
    "lenet": Training(lenet_loss, 8),
    "encoder_train": Training(encoder_loss, 12),
}
