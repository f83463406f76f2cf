"""Each workload of `fusejit bench --list`, as a user of PyTorch or JAX would write it.

A formula gets the library's own module and then the inputs that fusejit had, in their order.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

# Neither library is there to be imported when types are checked.
Library = Any
Array = Any


class Formula(NamedTuple):
    torch: Callable[..., Array]
    jax: Callable[..., Array]


def poly(_: Library, x: Array) -> Array:
    return x + x * x + x * x * x


def add_layernorm_torch(torch: Library, x: Array, residual: Array, *affine: Array) -> Array:
    return torch.nn.functional.layer_norm(x + residual, x.shape[-1:], *affine)


def add_layernorm_jax(jax: Library, x: Array, residual: Array, scale: Array, bias: Array) -> Array:
    return jax.nn.standardize(x + residual, epsilon=1e-5) * scale + bias


FORMULAS = {
    "poly": Formula(torch=poly, jax=poly),
    "poly_tiny": Formula(torch=poly, jax=poly),
    "bias_gelu": Formula(
        torch=lambda torch, x, bias: torch.nn.functional.gelu(x + bias),
        jax=lambda jax, x, bias: jax.nn.gelu(x + bias, approximate=False),
    ),
    "softmax": Formula(
        torch=lambda torch, x: torch.softmax(x * 0.125, dim=-1),
        jax=lambda jax, x: jax.nn.softmax(x * 0.125),
    ),
    "add_layernorm": Formula(torch=add_layernorm_torch, jax=add_layernorm_jax),
    "dense_gelu": Formula(
        torch=lambda torch, x, w, bias: torch.nn.functional.gelu(torch.addmm(bias, x, w)),
        jax=lambda jax, x, w, bias: jax.nn.gelu(x @ w + bias, approximate=False),
    ),
}
