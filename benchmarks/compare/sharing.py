"""How fusejit behaves when the cores are shared, when it is idle, and at ten times the size."""

import statistics
import time
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from .results import Figure, Json, figure
from .sides import Setup
from .turns import LEAST_ROUNDS, Entrant, take_turns
from .workload import input_files, save_inputs

SHARED_WORKLOADS = ("softmax", "dense_gelu", "encoder", "mnist_mlp", "deep_mlp", "lenet")
# Long against the scheduler's slices.
TURNS_TOGETHER = 4
IDLE_SECONDS = 1


def enter(stack: ExitStack, setup: Setup, side: str) -> Entrant:
    entrant = Entrant(side, "plain", stack.enter_context(setup.start(side)))
    entrant.worker.ask("step -")
    entrant.calibrate(setup.device)
    return entrant


def slowdown_together(pair: list[Entrant], rounds: int) -> Figure:
    """By the mean step, since a median would hide those that lost the processor."""
    request = f"time {TURNS_TOGETHER * pair[0].count} {pair[0].batch}"
    ratios = []
    for _ in range(min(rounds, LEAST_ROUNDS)):
        alone = statistics.mean(pair[0].worker.ask(request))
        for entrant in pair:
            entrant.worker.send(request)
        ratios.append(max(statistics.mean(entrant.worker.receive()) for entrant in pair) / alone)
    return figure(ratios)


def idle_percent(entrant: Entrant) -> Figure:
    """Of one core, from the end of a step on."""
    entrant.worker.send("time 3 1")
    entrant.worker.receive(pause=False)
    before = entrant.worker.cpu_ms()
    time.sleep(IDLE_SECONDS)
    return figure([100 * (entrant.worker.cpu_ms() - before) / (1e3 * IDLE_SECONDS)])


def ten_times(setup: Setup) -> Setup:
    larger = replace(setup, folder=setup.folder / "larger")
    larger.folder.mkdir()
    arrays = [np.load(file) for file in input_files(setup.folder)]
    for index in range(setup.workload.batched):
        arrays[index] = np.concatenate([arrays[index]] * 10)
    save_inputs(arrays, larger.folder)
    return larger


def growth(setup: Setup, rounds: int) -> Json:
    with ExitStack() as stack:
        usual, large = (enter(stack, each, "fusejit") for each in (setup, ten_times(setup)))
        take_turns([usual, large], rounds)
        return {
            "time_at_ten_times": usual.speed_over(large),
            "peak_mb": figure([usual.worker.peak_mb()]),
            "memory_at_ten_times": figure([large.worker.peak_mb() / usual.worker.peak_mb()]),
        }


def measure_sharing(setup: Setup, rounds: int) -> Json:
    with ExitStack() as stack:
        pair = [enter(stack, setup, "fusejit_cpp") for _ in range(2)]
        together, idle = slowdown_together(pair, rounds), idle_percent(pair[0])
    return {"two_processes": together, "idle_percent": idle, **growth(setup, rounds)}
