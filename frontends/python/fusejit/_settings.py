"""Settings of the process, and the caller's own CUDA streams."""

from collections.abc import Callable
from types import EllipsisType

from . import _core
from ._core import Device, ops
from ._types import Path, Place

# What else keeps free memory.
on_release: list[Callable[[], None]] = []


def configure(
    *,
    device: Place = None,
    threads: int | None = None,
    cache_dir: Path | None = None,
    cache_limit: int | None = None,
    pool_limit: int | None = None,
    log: Callable[[str, str], object] | EllipsisType | None = ...,
) -> None:
    """What is left out stays as it is. A setting outranks its environment variable.

    A `cache_dir` of "" turns the disk cache off. The limits are in bytes. `log(level, message)`
    gets each compilation ("info") and each "warning"; None restores warnings on stderr.
    """
    if not (log is ... or log is None or callable(log)):
        raise TypeError("configure: log must be a function or None")
    logs = None if log is ... else log is not None
    ops.configure(device, threads, cache_dir, cache_limit, pool_limit, logs)
    if log is not ...:
        _core.log_sink = log


def default_device() -> Device:
    """Where new tensors go: as configured, else the first usable GPU, else the CPU."""
    return ops.default_device()


def release_memory() -> None:
    """Returns the pools' free memory to the system."""
    for release in on_release:
        release()
    ops.release_memory()


class StreamScope:
    """Inside its `with`, this thread's work on `device` goes to the CUDA stream at that address."""

    def __init__(self, stream: int, device: Device | str = "cuda") -> None:
        self._arguments = (stream, device)
        self._entered: list[_core.StreamScope] = []

    def __enter__(self) -> None:
        self._entered.append(_core.StreamScope(*self._arguments))

    def __exit__(self, *exception: object) -> None:
        self._entered.pop().end()
