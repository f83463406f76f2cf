"""worker SIDE VARIANT NAME FOLDER DEVICE: one side of one workload, in a process of its own.

Once its inputs are loaded it prints a line of JSON, and then one for each line that it reads.
../worker.cpp does the same.

    step FILE          one step, whose first output goes to FILE unless that is "-": its ms
    time COUNT BATCH   COUNT times, BATCH steps and a wait: the ms for one step, each time
    report             fusejit's report
"""

import functools
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from formulas import Array
from libraries import Jax, Step, Torch, first_of, load, step_of

from .catalog import WORKLOADS
from .workload import Pretrained, Workload, input_files


class OnnxRuntime:
    def __init__(self) -> None:
        self.library = load("onnxruntime")
        self.version = str(self.library.__version__)

    def load_model(self, path: str, inputs: dict[str, Array]) -> Step:
        options = self.library.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        session = self.library.InferenceSession(path, options, ["CPUExecutionProvider"])
        return functools.partial(session.run, None, inputs)

    def upload(self, host: Array, dtype: str | None = None) -> Array:
        return host

    def download(self, outputs: list[Array]) -> Array:
        return outputs[0]

    def wait(self, result: Array) -> None:
        """It has finished when it returns."""


def make_library(side: str, variant: str, device: str) -> Any:
    if side in ("fusejit", "unfused"):
        from .ours import Fusejit

        return Fusejit(fuse=side == "fusejit")
    if side == "jax":
        if device == "cpu":  # each step is waited for, so another thread would only add its delay
            load("jax").config.update("jax_cpu_enable_async_dispatch", False)
        return Jax(device)
    if side == "onnxruntime":
        return OnnxRuntime()
    options = {option: option in variant for option in ("cuda_graphs", "channels_last")}
    library = Torch(device, compiled=side == "torch_compile", **options)
    if library.compiled and device == "cpu":
        instructions = load("torch._inductor.cpu_vec_isa").pick_vec_isa()
        if not instructions:
            raise RuntimeError("torch.compile has found no vector instructions")
        library.version += f" with {instructions}"
    return library


def step_maker(library: Any, workload: Workload, folder: Path) -> Callable[[], Step]:
    """Loading a model counts towards its first step, so it is left to what this returns."""
    files = input_files(folder)
    if workload.is_training:
        files = files[: 2 + workload.formula.parameters]  # type: ignore[union-attr]
    if isinstance(workload.formula, Pretrained) or isinstance(library, OnnxRuntime):
        path, names = json.loads((folder / "model.json").read_text())
        named = {name: library.upload(np.load(files[i])) for i, name in enumerate(names)}
        return functools.partial(library.load_model, path, named)
    inputs = [library.upload(np.load(file), workload.dtype) for file in files]
    step = step_of(library, workload.formula, inputs)
    return lambda: step


def copy_maker(library: Any, size: int) -> Callable[[], Step]:
    """A GPU's floor: a copy that moves `size` bytes in all."""
    to, source = (library.upload(np.ones(size // 8, np.float32)) for _ in range(2))
    return lambda: functools.partial(to.copy_, source)


def time_steps(step: Step, wait: Callable[[Array], None], batch: int) -> float:
    rest = range(batch - 1)
    start = time.perf_counter()
    for _ in rest:
        step()
    wait(step())
    return 1e3 * (time.perf_counter() - start) / batch


def serve(side: str, variant: str, name: str, folder: Path, device: str) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints is no answer

    def answer(value: object) -> None:
        print(json.dumps(value), file=answers, flush=True)

    library = make_library(side, variant, device)
    if side == "floor":
        make_step = copy_maker(library, int(name))
    else:
        make_step = step_maker(library, WORKLOADS[name], folder)
    current_step = functools.cache(make_step)
    answer({"version": library.version})

    for line in sys.stdin:
        match line.split():
            case ["step", file]:
                start = time.perf_counter()
                result = current_step()()
                library.wait(result)
                ms = 1e3 * (time.perf_counter() - start)
                if file != "-":
                    np.save(folder / file, library.download(first_of(result)))
                del result
                answer(ms)
            case ["time", count, batch]:
                step = current_step()
                answer([time_steps(step, library.wait, int(batch)) for _ in range(int(count))])
            case ["report"]:
                answer(json.loads(library.function.report().to_json()))
            case _:
                raise ValueError(f"unknown request: {line}")


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2], sys.argv[3], Path(sys.argv[4]), sys.argv[5])
