"""What can be said of a workload on an H100 without one. None of it is a speed on hardware."""

import json
import os
import re
import subprocess

from . import BUILD
from .results import Json, figure, now
from .sides import Setup
from .workload import bytes_in, input_files

MULTIPROCESSORS = 132
# Enough for the largest workload's tensors.
SIMULATED_BYTES = 8 << 30


def compiled_counts(name: str) -> Json:
    """By NVRTC's assembler."""
    command = [str(BUILD / "bin/fusejit"), "dump", name, "--stage=assembly", "--target=sm_90"]
    text = subprocess.check_output(command, text=True)
    return {
        "most_registers": max(map(int, re.findall(r"Used (\d+) registers", text))),
        "spilled_bytes": sum(map(int, re.findall(r"(\d+) bytes spill stores", text))),
    }


def simulated_counts(setup: Setup) -> Json:
    """Of one step at its full size. The simulated GPU counts nothing inside a matmul."""
    log = setup.folder / "launches.json"
    paths = [str(BUILD / "sim"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    with setup.start(
        "fusejit_cpp",
        cache=setup.folder / "cache",
        LD_LIBRARY_PATH=":".join(paths),
        FUSEJIT_SIM_DEVICES="90",
        FUSEJIT_SIM_MEMORY=str(SIMULATED_BYTES),
        FUSEJIT_SIM_LOG=str(log),
    ) as worker:
        worker.ask("step output.npy")
        report = worker.ask("report")
    kernels = [json.loads(line) for line in log.read_text().splitlines()]

    def total(key: str) -> int:
        return sum(kernel[key] for kernel in kernels)

    sizes = [bytes_in(file) for file in input_files(setup.folder)]
    # A training step writes all that it reads, but the batch.
    written = sizes[2:] if setup.workload.is_training else [bytes_in(log.parent / "output.npy")]
    filling = [kernel for kernel in kernels if kernel["blocks"] >= MULTIPROCESSORS]
    return {
        "launches": report["launches"],
        "kernels": len(kernels),
        "least_bytes": sum(sizes) + sum(written),
        "planned_bytes": sum(each["bytes"] * each["repeats"] for each in report["kernels"]),
        "kernel_bytes": total("bytes"),
        "sector_efficiency": round(total("sector_bytes") / (32 * total("sectors")), 4),
        "most_blocks": max(kernel["blocks"] for kernel in kernels),
        "kernels_that_fill": len(filling),
        "bytes_in_those": sum(kernel["bytes"] for kernel in filling),
        "nvrtc_ms": figure([report["phases_ms"]["backend"]]),
    }


def count_cuda(setup: Setup) -> Json:
    return simulated_counts(setup) | compiled_counts(setup.workload.name) | {"date": now()}
