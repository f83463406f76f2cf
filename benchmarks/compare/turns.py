"""Timing workers in short turns, so that a machine whose speed drifts treats them alike."""

import math
import os
import random
import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path

from .process import Worker
from .results import Figure, figure

TURN_MS = 40
# A shorter step is timed in batches, whose steps a GPU may queue.
LEAST_SAMPLE_MS = {"cpu": 0.1, "cuda": 2}
# Rounds stop after this long, but not before there are so many.
SECONDS = 6
LEAST_ROUNDS = 5


@dataclass(eq=False)
class Entrant:
    side: str
    variant: str
    worker: Worker
    batch: int = 1
    count: int = 1
    warm_up: int = 1
    # For each round, the ms of a step in each sample.
    rounds: list[list[float]] = field(default_factory=list)

    def calibrate(self, device: str) -> None:
        [step_ms] = self.worker.ask("time 1 1")
        if step_ms < TURN_MS / 4:
            step_ms = min(self.worker.ask(f"time 3 {math.ceil(1 / max(step_ms, 0.01))}"))
        self.batch = math.ceil(LEAST_SAMPLE_MS[device] / step_ms)
        self.count = math.ceil(TURN_MS / (self.batch * step_ms))
        # It wakes the threads and refills the caches, which a long step does not notice.
        self.warm_up = math.ceil(self.count / 4) if step_ms < 5 * TURN_MS else 0

    def take_turn(self) -> None:
        samples = self.worker.ask(f"time {self.warm_up + self.count} {self.batch}")
        self.rounds.append(samples[self.warm_up :])

    def step_ms(self) -> Figure:
        return figure([sample for samples in self.rounds for sample in samples])

    def speed_over(self, other: "Entrant") -> Figure:
        """Round by round, so that the drift cancels."""
        pairs = zip(self.rounds, other.rounds, strict=True)
        return figure([statistics.median(its) / statistics.median(own) for own, its in pairs])


def others_seconds(entrants: list[Entrant]) -> float:
    """The processor time of all other processes, from some fixed start."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    ours = time.process_time() + sum(entrant.worker.cpu_ms() for entrant in entrants) / 1e3
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - ours


def take_turns(entrants: list[Entrant], rounds: int) -> float:
    """Returns how many cores other processes kept busy meanwhile."""
    shuffler = random.Random(0)
    start, others = time.monotonic(), others_seconds(entrants)
    for entrant in entrants:
        entrant.rounds = []
    for done in range(rounds):
        if done >= LEAST_ROUNDS and time.monotonic() > start + SECONDS:
            break
        for entrant in shuffler.sample(entrants, len(entrants)):
            entrant.take_turn()
    return max(others_seconds(entrants) - others, 0) / (time.monotonic() - start)
