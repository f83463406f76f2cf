"""Each target, set against what has been measured."""

import math
from typing import NamedTuple

from .results import Json, get
from .sides import PEERS, peers_of
from .workload import Workload

MEMORY_BOUND = ("poly", "bias_gelu", "softmax", "add_layernorm")
TINY_CALL_US = 0.5
NVRTC_MS = {"mnist_mlp": 500}
# For "about twice", "no CPU" and "about ten times".
SHARING_LIMITS = {
    "two_processes": 2.3,
    "idle_percent": 0.1,
    "time_at_ten_times": 13,
    "memory_at_ten_times": 10,
}


class Verdict(NamedTuple):
    value: float
    bound: float
    at_least: bool
    # Every peer that it rests on has been measured.
    is_complete: bool = True

    @property
    def is_missed(self) -> bool:
        return self.value < self.bound if self.at_least else self.value > self.bound

    @property
    def word(self) -> str:
        return "**missed**" if self.is_missed else "met" if self.is_complete else "open"


def ratio(record: Json, ours: str, other: str, key: str = "step_ms") -> float | None:
    value: float | None = get(record, "ratios", ours, other, key, "median")
    return value


def fastest_peer(record: Json, ours: str, key: str = "step_ms") -> str | None:
    ratios = {peer: value for peer in PEERS if (value := ratio(record, ours, peer, key))}
    return min(ratios, key=ratios.__getitem__, default=None)


def break_even_steps(record: Json, side: str) -> float | None:
    """When a cold start and so many steps have taken no longer than in eager PyTorch."""
    sides, keys = (side, "torch_eager"), ("cold_ms", "step_ms")
    figures = [get(record, "sides", each, key, "median") for each in sides for key in keys]
    if None in figures:
        return None
    cold, step, eager_cold, eager_step = figures
    return (
        max(math.ceil((cold - eager_cold) / (eager_step - step)), 1)
        if step < eager_step
        else math.inf
    )


def verdicts(workload: Workload, device: str, record: Json) -> dict[str, Verdict]:
    """Of the targets that have been measured."""
    found: dict[str, Verdict] = {}

    def judge(
        what: str, value: float | None, bound: float, at_least: bool, whole: bool = True
    ) -> None:
        if value is not None:
            found[what] = Verdict(value, bound, at_least, whole)

    def is_whole(ours: str) -> bool:
        return all(ratio(record, ours, peer) for peer in peers_of(workload, device))

    def judge_speed(what: str, ours: str, bound: float, key: str = "step_ms") -> None:
        if peer := fastest_peer(record, ours, key):
            judge(what, ratio(record, ours, peer, key), bound, True, is_whole(ours))

    def of(side: str, *path: str) -> float | None:
        value: float | None = get(record, "sides", side, *path)
        return value

    if not workload.is_core:
        judge_speed("speed, Python", "fusejit", 1)
        if of("fusejit", "launches") != of("unfused", "launches"):  # else it is the same code
            judge("over unfused", ratio(record, "fusejit", "unfused"), 1, True)
        return found

    if device == "cuda":
        if workload.name in MEMORY_BOUND:
            judge("share of the floor", ratio(record, "fusejit_cpp", "floor"), 0.9, True)
        if workload.is_training:
            judge_speed("speed, C++", "fusejit_cpp", 1)
            judge_speed("speed, Python", "fusejit", 1)
        return found

    assert workload.launches is not None
    launches = [of(side, "launches") for side in ("fusejit_cpp", "fusejit")]
    judge("launches", max(filter(None, launches), default=None), workload.launches, False)
    if workload.name == "poly_tiny":
        step_ms = of("fusejit_cpp", "step_ms", "median")
        judge("call, µs", step_ms and 1e3 * step_ms, TINY_CALL_US, False)
    else:
        judge_speed("speed, C++", "fusejit_cpp", workload.speedup)
    judge_speed("speed, Python", "fusejit", workload.speedup)
    judge_speed("speed, aged", "fusejit", workload.speedup, "aged_step_ms")

    if workload.name != "poly":  # its first step is mostly page faults
        for start, bound in (("cold", 3 if workload.launches == 1 else 5), ("warm", 10)):
            for ours, language in (("fusejit_cpp", "C++"), ("fusejit", "Python")):
                judge(
                    f"{start}, {language}", ratio(record, ours, "jax", f"{start}_ms"), bound, True
                )

    if peer := fastest_peer(record, "fusejit_cpp"):
        own, its = (of(side, "peak_mb", "median") for side in ("fusejit_cpp", peer))
        judge("memory", own and its and own / its, 1, False, is_whole("fusejit_cpp"))
    return found


def sharing_verdicts(record: Json) -> dict[str, Verdict]:
    limits = SHARING_LIMITS.items()
    return {key: Verdict(record[key]["median"], limit, at_least=False) for key, limit in limits}


def count_verdicts(name: str, record: Json) -> dict[str, Verdict]:
    found = {"spilled_bytes": Verdict(record["spilled_bytes"], 0, at_least=False)}
    if name in NVRTC_MS:
        found["nvrtc_ms"] = Verdict(record["nvrtc_ms"]["median"], NVRTC_MS[name], at_least=False)
    return found
