"""Ordinary tensors for the results that a user sees, without the page faults of fresh memory.

The C library hands large blocks back to the system, and touching them again takes many times as
long as a kernel that fills them. Memory from our own pool has no such cost, but PyTorch could not
resize it. So large results get PyTorch's own storage, which serves again once only we hold it.
"""

import math
import os
import sys
import threading
from collections import deque
from typing import Any

import torch

from .._settings import on_release

_LEAST_BYTES = 64 << 10
_MOST_BLOCKS = 2048
# Results that are not alive together may each keep their own block, within this factor.
_SLACK = 2

_empty_strided = torch._C._dynamo.guards._empty_strided_cpu
_use_count = torch._C._storage_Use_Count


class _Block:
    __slots__ = ("bytes", "last_use", "storage")

    def __init__(self, size: int) -> None:
        self.bytes = size
        self.last_use = 0
        self.storage = torch.UntypedStorage(size, device="cpu")

    def holders(self) -> tuple[int, int]:
        """Tensors count in C++. A storage has one Python object, whose holders count there."""
        return _use_count(self.storage._cdata), sys.getrefcount(self.storage)

    def is_idle(self) -> bool:
        return self.holders() == _ONLY_OURS

    def is_as_made(self) -> bool:
        storage = self.storage
        return storage.nbytes() == self.bytes and storage.resizable() and not storage.is_shared()


_ONLY_OURS = _Block(1).holders()


class Recycler:
    def __init__(self) -> None:
        self.start_anew()

    def start_anew(self) -> None:
        self._lock = threading.RLock()
        self._blocks: dict[int, deque[_Block]] = {}
        self._clock = 0
        self._most_in_use = 0

    def release(self) -> None:
        """Blocks in use live on as any other storage."""
        with self._lock:
            self._blocks, self._most_in_use = {}, 0

    def take(self, size: int) -> Any:
        with self._lock:
            block = self._find(size) or self._add(size)
            self._clock += 1
            block.last_use = self._clock
            return block.storage

    def _find(self, size: int) -> _Block | None:
        """In turn, since a step that repeats has freed the oldest."""
        blocks = self._blocks.get(size, deque())
        for _ in range(len(blocks)):
            block = blocks.popleft()
            if not block.is_idle():
                blocks.append(block)
            elif block.is_as_made():
                blocks.append(block)
                return block
        return None

    def _add(self, size: int) -> _Block:
        """Also lets go of what has not served for longest, which bounds the idle memory."""
        blocks = [block for each in self._blocks.values() for block in each]
        blocks = sorted(blocks, key=lambda block: block.last_use)[1 - _MOST_BLOCKS :]
        idle = [block for block in blocks if block.is_idle()]
        held = size + sum(block.bytes for block in blocks)
        self._most_in_use = max(self._most_in_use, held - sum(block.bytes for block in idle))
        dropped = set()
        for block in idle:
            if held > _SLACK * self._most_in_use:
                held -= block.bytes
                dropped.add(block)

        fresh = _Block(size)
        self._blocks = {}
        for block in [*blocks, fresh]:
            if block not in dropped:
                self._blocks.setdefault(block.bytes, deque()).append(block)
        return fresh


recycler = Recycler()
os.register_at_fork(after_in_child=recycler.start_anew)
on_release.append(recycler.release)


def allocate(shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
    size = math.prod(shape) * dtype.itemsize
    if size < _LEAST_BYTES:
        return _empty_strided(shape, strides, dtype)
    return _empty_strided((0,), (1,), dtype).set_(recycler.take(size), 0, shape, strides)
