"""What a region takes from PyTorch on each kind of device: memory, and threads or a stream."""

from collections.abc import Callable
from typing import Any

import torch

import fusejit as fj

from .._core import Region
from . import _recycler

Body = Callable[..., Any]


class CpuHost:
    device = "cpu"
    exchange_api = torch.Tensor.__dlpack_c_exchange_api__
    takes_our_memory = True
    uses_openmp = "parallel backend: OpenMP" in torch.__config__.parallel_info()

    def run(self, region: Region, arguments: list[Any], body: Body) -> list[Any] | int:
        threads = torch.get_num_threads()
        return region.run(arguments, body, _recycler.allocate, threads, self.uses_openmp, False)


class CudaHost:
    """Results come from PyTorch's allocator, which knows of its streams and of its graphs."""

    exchange_api = CpuHost.exchange_api
    takes_our_memory = False

    def __init__(self, index: int) -> None:
        self.index = index
        self.device = f"cuda:{index}"
        self._torch_device = torch.device(self.device)

    def allocate(self, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
        return torch.empty_strided(shape, strides, dtype=dtype, device=self._torch_device)

    def current_stream(self) -> tuple[int, bool]:
        """This thread's, which autograd sets on its own threads, and whether it is captured."""
        with torch.cuda.device(self.index):
            return torch.cuda.current_stream().cuda_stream, torch.cuda.is_current_stream_capturing()

    def run(self, region: Region, arguments: list[Any], body: Body) -> list[Any] | int:
        stream, is_captured = self.current_stream()
        with fj.StreamScope(stream, self.device):
            try:
                return region.run(arguments, body, self.allocate, 1, False, is_captured)
            except (fj.Error, torch.OutOfMemoryError) as error:
                if is_captured or "out of memory" not in str(error):
                    raise
            # Nothing has run, and each library's cache may hold what the other lacks.
            torch.cuda.empty_cache()
            fj.release_memory()
            return region.run(arguments, body, self.allocate, 1, False, False)


def host_for(device: Any) -> CpuHost | CudaHost:
    if device.type == "cpu":
        return CpuHost()
    if device.type != "cuda" or torch.version.hip:
        raise fj.Error(f"fusejit runs on the CPU and on NVIDIA's GPUs, not on {device}")
    return CudaHost(torch.cuda.current_device() if device.index is None else device.index)
