"""What the report is made from. All of it is bounded."""

import itertools
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from torch._dynamo.utils import get_compilation_metrics

_MOST_ENTRIES = 256
_MOST_TIMINGS = 256


@dataclass
class _Frame:
    """A function that Dynamo is compiling. It publishes its own times when it has finished."""

    name: str
    began_us: float = field(default_factory=lambda: time.time() * 1e6)
    backend_ms: float = 0.0


class Ledger:
    def __init__(self) -> None:
        self.graphs: deque[GraphRecord] = deque(maxlen=_MOST_ENTRIES)
        self.phases_ms = {"dynamo": 0.0, "aot_autograd": 0.0, "fusejit": 0.0}
        self.compilations = 0
        self.recompile_reasons: deque[str] = deque(maxlen=_MOST_ENTRIES)
        # For whole steps, by (op, reason).
        self.fallbacks: Counter[tuple[str, str]] = Counter()
        self._frames: dict[str, _Frame] = {}

    def note_backend(self, compile_id: Any, name: str, milliseconds: float, own_ms: float) -> None:
        self.phases_ms["aot_autograd"] += milliseconds - own_ms
        if compile_id is not None:
            self.settle()
            self._frames.setdefault(str(compile_id), _Frame(name)).backend_ms += milliseconds
            if len(self._frames) > _MOST_ENTRIES:
                del self._frames[next(iter(self._frames))]

    def settle(self) -> None:
        """Takes in what Dynamo has published."""
        for metrics in get_compilation_metrics() if self._frames else ():
            frame = self._frames.get(str(metrics.compile_id))
            # The numbers start again after `torch.compiler.reset`.
            if frame and metrics.is_forward and (metrics.end_time_us or 0) >= frame.began_us:
                self._frames.pop(str(metrics.compile_id), None)
                total_ms = (metrics.dynamo_cumulative_compile_time_us or 0) / 1e3
                self.phases_ms["dynamo"] += max(total_ms - frame.backend_ms, 0)
                if metrics.recompile_reason:
                    guard = metrics.recompile_reason.split(": ", 1)[-1].split("\n")[0]
                    note_recompilation(frame.name, guard.split("  # ")[0].strip())


ledger = Ledger()


def start_anew() -> None:
    global ledger
    ledger = Ledger()


def note_recompilation(name: str, reason: str) -> None:
    ledger.recompile_reasons.append(f"{name}: {reason}")


def note_fallback(what: str, reason: str) -> None:
    """Counts one run of something that is in no graph."""
    if (what, reason) in ledger.fallbacks or len(ledger.fallbacks) < _MOST_ENTRIES:
        ledger.fallbacks[what, reason] += 1


@dataclass(eq=False)
class RegionRecord:
    name: str
    ops: int
    function: Any
    compile_ms: float = 0.0
    compilations: int = 0


class GraphRecord:
    """It enters the ledger when it first runs, and again after a reset."""

    _numbers = itertools.count()

    def __init__(self, name: str, kind: str) -> None:
        self.name = name
        self.kind = kind
        self.regions: list[RegionRecord] = []
        # How many nodes, by (op, reason, line).
        self.fallbacks: Counter[tuple[str, str, str]] = Counter()
        self.calls = 0
        self.seconds: deque[float] = deque(maxlen=_MOST_TIMINGS)
        self._ledger: Ledger | None = None
        self._has_compiled = False

    def name_for_region(self) -> str:
        return f"{self.kind}_{next(self._numbers)}"

    def note_fallback(self, op: str, reason: str, line: str) -> None:
        self.fallbacks[op, reason, line] += 1

    def note_compilation(self, region: RegionRecord) -> None:
        report = region.function.report()
        ledger.phases_ms["fusejit"] += report.compile_ms - region.compile_ms
        ledger.compilations += report.compilations - region.compilations
        if region.compilations:
            note_recompilation(region.name, report.recompile_reasons[-1])
        else:
            self.regions.append(region)
        region.compile_ms, region.compilations = report.compile_ms, report.compilations
        self._has_compiled = True

    def note_call(self, seconds: float) -> None:
        if self._ledger is not ledger:
            self._enter()
        self.calls += 1
        if self._has_compiled:
            self._has_compiled = False
        else:
            self.seconds.append(seconds)

    def _enter(self) -> None:
        self._ledger = ledger
        self.calls = 0
        self.seconds.clear()
        ledger.graphs.append(self)
