"""Data parallelism: `mpirun` starts the same program as several ranks.

Without it there is one, and the collectives give back what they are given. Every rank must make the
same calls with the same dtypes and shapes, and it is an error on all of them if one does not.
"""

from typing import Literal, TypeVar

from ._core import Error, Tree, asarray, ops

__all__ = ["all_reduce", "broadcast", "init", "rank", "shard", "size"]

_T = TypeVar("_T")
_REDUCTIONS = ("sum", "mean", "max", "min")


def init() -> None:
    """Joins the job, and if the default device is a GPU, makes it this rank's own."""
    ops.init_ranks()


def rank() -> int:
    """From 0."""
    return ops.rank()


def size() -> int:
    """The number of ranks."""
    return ops.rank_count()


def shard() -> tuple[int, int]:
    """This rank's part of each batch, for a Loader."""
    return rank(), size()


def _tree_of(op: str, tree: object) -> Tree:
    """Static values do not travel. Beside tensors, the ranks check that they have the same."""
    given = Tree(asarray(tree) if isinstance(tree, bool) else tree)
    if not given.leaves and given.structure.replace("None", "").strip("()[]{}, "):
        raise Error(f"{op}: {given.structure} holds only static values; make tensors of them")
    return given


def all_reduce(tree: _T, reduction: Literal["sum", "mean", "max", "min"] = "sum") -> _T:
    """Each element combined over all ranks.

    In a trace, small tensors share a message. Messages leave as early as they can, from the tree's
    last tensor to its first, so that gradients travel beside the rest of the way back.
    """
    if reduction not in _REDUCTIONS:
        raise Error(f"all_reduce: there is no reduction {reduction!r}; choose from {_REDUCTIONS}")
    given = _tree_of("all_reduce", tree)
    return given.rebuild(ops.all_reduce(given, _REDUCTIONS.index(reduction)))


def broadcast(tree: _T, root: int = 0) -> _T:
    """The values that rank `root` has."""
    given = _tree_of("broadcast", tree)
    return given.rebuild(ops.broadcast(given, root))
