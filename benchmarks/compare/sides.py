"""Who is compared, and how each is started."""

import sys
from dataclasses import dataclass
from pathlib import Path

from .catalog import CPP_WORKER, KEPT
from .process import Worker
from .workload import Pretrained, Workload

OURS = {"fusejit_cpp": "fusejit, C++", "fusejit": "fusejit, Python"}
PEERS = {
    "torch_eager": "PyTorch",
    "torch_compile": "torch.compile",
    "jax": "JAX",
    "onnxruntime": "ONNX Runtime",
}
TITLES = OURS | {"unfused": "unfused"} | PEERS | {"floor": "floor"}

# glibc then keeps what is freed, on huge pages, and a fresh output costs no page faults.
TUNABLES = (
    "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:"
    "glibc.malloc.trim_threshold=17179869184:glibc.malloc.arena_max=1"
)
CACHE_VARIABLES = {
    "fusejit": ["FUSEJIT_CACHE_DIR"],
    "fusejit_cpp": ["FUSEJIT_CACHE_DIR"],
    "unfused": ["FUSEJIT_CACHE_DIR"],
    "torch_compile": ["TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"],
    "jax": ["JAX_COMPILATION_CACHE_DIR"],
}
PEER_VARIABLES = {
    # By default JAX keeps only what was slow to compile, and takes most of a GPU's memory.
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "-1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # Vector code that does not compile is then an error, and not a reason for scalar code.
    "TORCHINDUCTOR_VEC_ISA_OK": "1",
}


def sides_of(workload: Workload, device: str) -> list[str]:
    """Those that can run it."""
    sides = [*OURS] if workload.is_core else ["fusejit", "unfused"]
    if not isinstance(workload.formula, Pretrained):
        sides += ["torch_eager", "torch_compile", "jax"]
    if device == "cpu" and workload.onnxruntime_runs_it and not workload.is_training:
        sides.append("onnxruntime")
    return sides


def peers_of(workload: Workload, device: str) -> list[str]:
    return [side for side in sides_of(workload, device) if side in PEERS]


@dataclass(frozen=True)
class Setup:
    """A workload on a device, with the folder of its inputs."""

    workload: Workload
    device: str
    folder: Path

    def variants(self, side: str) -> list[str]:
        """The ways to run a side, of which the fastest counts."""
        if side not in PEERS:
            return ["plain"]
        if self.device == "cpu":
            variants = ["plain", "malloc"]
        else:
            variants = ["plain", "cuda_graphs"] if side == "torch_compile" else ["plain"]
        # The compilers choose layouts by themselves.
        if side == "torch_eager" and self.workload.has_convolutions:
            variants.append(f"{variants[-1]}+channels_last")
        return variants

    def start(
        self, side: str, variant: str = "plain", cache: Path | None = None, **variables: str
    ) -> Worker:
        variables |= PEER_VARIABLES | {"FUSEJIT_DEVICE": self.device}
        variables |= dict.fromkeys(CACHE_VARIABLES.get(side, []), str(cache or KEPT / side))
        variables["GLIBC_TUNABLES"] = TUNABLES if "malloc" in variant else ""
        if side == "fusejit_cpp":
            command = [str(CPP_WORKER), "serve", self.workload.name, str(self.folder)]
        else:
            command = self._in_python(side, variant, self.workload.name)
        return Worker(command, variables)

    def start_floor(self, size: int) -> Worker:
        if self.device == "cpu":
            command = [str(CPP_WORKER), "floor", str(self.workload.flops), str(size)]
            return Worker(command, {"FUSEJIT_DEVICE": "cpu"})
        return Worker(self._in_python("floor", "plain", str(size)), {})

    def _in_python(self, *arguments: str) -> list[str]:
        return [sys.executable, "-m", "compare.worker", *arguments, str(self.folder), self.device]
