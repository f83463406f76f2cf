"""Random numbers that Keras draws from a seed of its own.

It reads the seed out of a tensor, and makes a `torch.Generator` of it for one op. A graph holds
that as one op of the tensor. PyTorch runs it, so a seed gives the numbers that it gives elsewhere.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

_SEED_MASK = 0xFFFFFFFF
_draws: list[Callable[[list[Any], Any], Any]] = []

_library = torch.library.Library("fusejit", "FRAGMENT")
_library.define("keras_seeded_draw(Tensor seed, Tensor[] operands, int draw) -> Tensor")
seeded_draw = torch.ops.fusejit.keras_seeded_draw.default


def _generator(seed: int, device: Any) -> Any:
    return torch.Generator(device).manual_seed(seed & _SEED_MASK)


def _run(seed: Any, operands: list[Any], draw: int) -> Any:
    return _draws[draw](operands, _generator(int(seed), seed.device))


_library.impl("keras_seeded_draw", _run, "CompositeExplicitAutograd")
torch.library.register_fake(
    seeded_draw, lambda seed, operands, draw: _draws[draw](operands, None), lib=_library
)


def is_fresh_from(generator: Any, seed: int) -> bool:
    """Whether `generator` was just made of `seed`."""
    return torch.equal(generator.get_state(), _generator(seed, generator.device).get_state())


def describe(op: Any, args: Any, kwargs: dict[str, Any]) -> tuple[list[Any], int]:
    """The last two arguments with which `seeded_draw` repeats this call."""
    leaves, structure = tree_flatten((args, {**kwargs, "generator": None}))
    operands = {i: each for i, each in enumerate(leaves) if isinstance(each, torch.Tensor)}
    places = list(operands)
    for place in places:
        leaves[place] = None

    def draw(tensors: list[Any], generator: Any) -> Any:
        given = dict(zip(places, tensors, strict=True))
        args, kwargs = tree_unflatten([given.get(i, x) for i, x in enumerate(leaves)], structure)
        return op(*args, **{**kwargs, "generator": generator})

    _draws.append(draw)
    return list(operands.values()), len(_draws) - 1


class GlobalGenerators:
    """The state of PyTorch's own generators at one moment."""

    def __init__(self) -> None:
        generators = (torch.default_generator, *torch.cuda.default_generators)
        self._states = [(each, each.get_state()) for each in generators]

    def moved(self) -> bool:
        return not all(torch.equal(each.get_state(), state) for each, state in self._states)

    def restore(self) -> None:
        for each, state in self._states:
            each.set_state(state)
