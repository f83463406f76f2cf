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


FORMULAS = {
    "poly": Formula(torch=poly, jax=poly),
    "poly_tiny": Formula(torch=poly, jax=poly),
    "bias_gelu": Formula(
        torch=lambda torch, x, bias: torch.nn.functional.gelu(x + bias),
        jax=lambda jax, x, bias: jax.nn.gelu(x + bias, approximate=False),
    ),
}
