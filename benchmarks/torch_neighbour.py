"""What it costs to live beside PyTorch: passing tensors, fresh memory, and sharing the cores.

./dev torch benchmarks/torch_neighbour.py
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from fusejit.torch import _hosts
from fusejit.torch._exchange import Exchange

TENSORS = 200


def times_of(action: Callable[[], object], seconds: float) -> list[float]:
    action()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return times


def least_time(inputs: list[Any], results: int, **options: Any) -> float:
    def body(*xs: Any) -> list[Any]:
        return [x + 1 for x in xs[:results]]

    region = Exchange(body, inputs, inputs[:results], torch.device("cpu"), **options)
    return min(times_of(lambda: region(inputs.copy()), 0.1))


def passing_tensors() -> None:
    inputs = [torch.nn.Parameter(torch.ones(3, 4)) for _ in range(TENSORS)]
    reading = least_time(inputs, 1)
    costs = {
        "an input": reading,
        "a result": least_time(inputs, TENSORS) - reading,
        "a saved activation": least_time(inputs, TENSORS, hidden=range(TENSORS)) - reading,
        "a write in place": least_time(inputs, TENSORS, writes={i: i for i in range(TENSORS)})
        - reading,
    }
    for name, seconds in costs.items():
        print(f"{name}: {seconds / TENSORS * 1e6:.2f} us")


def fresh_memory() -> None:
    x = torch.ones(16 << 20)
    eager = min(times_of(lambda: x + 1, 0.2))
    print(f"x + 1 on 64 MiB: {least_time([x], 1) * 1e3:.1f} ms, eager {eager * 1e3:.1f} ms")


def sharing_cores(width: int) -> None:
    nn = torch.nn
    model = nn.Sequential(nn.Linear(784, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
    loss = torch.compile(lambda x: model(x).square().mean(), backend="fusejit", dynamic=False)
    optimizer, x = torch.optim.Adam(model.parameters(), lr=1e-6), torch.randn(128, 784)

    def step() -> None:
        optimizer.zero_grad()
        loss(x).backward()
        optimizer.step()

    times: dict[bool, list[float]] = {False: [], True: []}
    for uses_openmp in [False, True] * 3:
        _hosts.CpuHost.uses_openmp = uses_openmp
        times[uses_openmp] += times_of(step, 0.3)
    own, shared = (statistics.median(each) * 1e3 for each in times.values())
    print(f"a step {width} wide with eager Adam: {shared:.2f} ms, on our own threads {own:.2f} ms")


if __name__ == "__main__":
    passing_tensors()
    fresh_memory()
    for width in 128, 512, 2048:
        sharing_cores(width)
