"""Data sets that fit in memory, cut into batches."""

from typing import Generic, TypeVar

from . import _core
from ._core import Tensor, Tree, ops
from ._types import Path, Place

__all__ = ["Epoch", "Loader", "load_idx"]

_Batch = TypeVar("_Batch")


def load_idx(path: Path) -> Tensor:
    """Reads an IDX file, as MNIST's are, gzipped or not. The tensor is on the CPU."""
    return ops.load_idx(path)


class Epoch(Generic[_Batch]):
    """An iterator over one pass. A thread works ahead while it lives."""

    def __init__(self, epoch: _core.Epoch, tree: Tree) -> None:
        self._epoch = epoch
        self._tree = tree

    def __iter__(self) -> "Epoch[_Batch]":
        return self

    def __next__(self) -> _Batch:
        if tensors := self._epoch.next():
            return self._tree.rebuild(tensors)
        raise StopIteration

    @property
    def batches_done(self) -> int:
        """Since the start of the epoch. A run resumes at this batch."""
        return self._epoch.batches_done

    @property
    def rows_done(self) -> int:
        """Since the start of the epoch."""
        return self._epoch.rows_done


class Loader(Generic[_Batch]):
    """Cuts a tree of tensors or arrays with equal first axes into batches, which are such trees.

    The order depends only on `seed`, the epoch's number and the number of rows. With
    `steps_per_call`, batches come in stacks for `scan`. With `shard=(index, count)`, each batch is
    that part of one of `count` times the size; of a short last one it may get no rows.
    """

    def __init__(
        self,
        data: _Batch,
        batch_size: int,
        *,
        shuffle: bool = False,
        seed: int = 0,
        drop_last: bool = False,
        steps_per_call: int | None = None,
        device: Place = None,
        shard: tuple[int, int] = (0, 1),
    ) -> None:
        given = Tree(data)
        # NumPy's arrays would otherwise go to the default device, only to come back.
        on_host = [
            x if isinstance(x, Tensor) else _core.asarray(x, device="cpu") for x in given.leaves
        ]
        shard_index, shard_count = shard
        settings = dict(
            batch_size=batch_size,
            shuffle=shuffle,
            seed=seed,
            drop_last=drop_last,
            steps_per_call=steps_per_call,
            device=device,
            shard_index=shard_index,
            shard_count=shard_count,
        )
        self._loader = _core.Loader(Tree(given.rebuild(on_host)), settings)
        self._outline = Tree(given.rebuild([0] * len(on_host)))

    @property
    def batches(self) -> int:
        """In one epoch, however they are stacked."""
        return self._loader.batches

    @property
    def rows(self) -> int:
        """In one epoch, so without those that `drop_last` leaves out, or that are other shards'."""
        return self._loader.rows

    def __len__(self) -> int:
        return self.batches

    def epoch(self, number: int = 0, first_batch: int = 0) -> Epoch[_Batch]:
        """Both count from 0. A batch is the caller's to keep or donate."""
        return Epoch(_core.Epoch(self._loader, number, first_batch), self._outline)
