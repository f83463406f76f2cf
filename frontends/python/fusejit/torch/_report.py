"""What compiling and running have cost."""

import dataclasses
import json
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _records


@dataclass(frozen=True)
class Fallback:
    """An op that runs in PyTorch, and how many times it has."""

    op: str
    reason: str
    source: str
    count: int


@dataclass(frozen=True)
class Region:
    """Part of a graph that is one traced function."""

    name: str
    ops: int
    launches: int
    compile_ms: float
    step_ms: float
    _function: Any = dataclasses.field(repr=False, compare=False)

    def dump(self, stage: str) -> str:
        """The code at a stage: 'traced', 'optimized', 'fused', 'plan', 'source' or 'assembly'."""
        return self._function.dump(stage)

    def explain(self) -> str:
        """Each kernel with its lines, bytes and flops, and why it was not fused further."""
        return self._function.explain()

    def report(self) -> Any:
        """The traced function's own report."""
        return self._function.report()


@dataclass(frozen=True)
class Graph:
    """`step_ms` is its regions' finished work; `call_ms` is the host's time, with fallbacks."""

    name: str
    kind: str
    calls: int
    launches: int
    step_ms: float
    call_ms: float | None
    regions: list[Region]
    fallbacks: list[Fallback]


@dataclass(frozen=True)
class Report:
    """A table when printed. `step_ms` is the work of all graphs for a call of the busiest."""

    compile_ms: float
    phases_ms: dict[str, float]
    compilations: int
    recompile_reasons: list[str]
    step_ms: float
    graphs: list[Graph]
    fallbacks: list[Fallback]

    def to_json(self) -> str:
        return json.dumps(self, default=_public_fields, indent=2)

    def __str__(self) -> str:
        phases = ", ".join(f"{name} {ms:.1f}" for name, ms in self.phases_ms.items())
        graphs = [_row(each) for each in self.graphs]
        fallbacks = [(each.op, each.count, each.reason, each.source) for each in self.fallbacks]
        sections = [
            f"compile  {self.compile_ms:.1f} ms ({phases})\nstep     {_time(self.step_ms)} ms",
            _table("graph|kind|calls|regions|launches|fallbacks|step ms|call ms", graphs),
            _table("runs in PyTorch|times|because|at", fallbacks),
            _table("compiled again because", [(each,) for each in self.recompile_reasons]),
        ]
        return "\n\n".join(filter(None, sections))


def _public_fields(record: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if not name.startswith("_")}


def _time(milliseconds: float | None) -> str:
    return "-" if milliseconds is None else f"{milliseconds:.3f}"


def _row(graph: Graph) -> tuple[Any, ...]:
    counts = graph.calls, len(graph.regions), graph.launches, len(graph.fallbacks)
    return graph.name, graph.kind, *counts, _time(graph.step_ms), _time(graph.call_ms)


def _table(header: str, rows: Sequence[Iterable[Any]]) -> str:
    if not rows:
        return ""
    cells = [header.split("|"), *([str(each) for each in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _region(record: _records.RegionRecord) -> Region:
    own = json.loads(record.function.report().to_json())
    step_ms = own["step_ms"]["median"]
    if not own["step_ms"]["count"]:  # no size has come twice
        step_ms = statistics.median([each["first_step_ms"] for each in own["signatures"]] or [0.0])
    return Region(
        record.name, record.ops, own["launches"], record.compile_ms, step_ms, record.function
    )


def _graph(record: _records.GraphRecord) -> Graph:
    regions = [_region(each) for each in record.regions]
    seconds = list(record.seconds)
    return Graph(
        record.name,
        record.kind,
        record.calls,
        sum(each.launches for each in regions),
        sum(each.step_ms for each in regions),
        statistics.median(seconds) * 1e3 if seconds else None,
        regions,
        [Fallback(*key, count * record.calls) for key, count in record.fallbacks.items()],
    )


def report() -> Report:
    """About the latest 256 graphs to have run since `reset_report`. It waits for pending work."""
    ledger = _records.ledger
    ledger.settle()
    graphs = [_graph(each) for each in list(ledger.graphs)]
    most_calls = max((each.calls for each in graphs), default=1)
    whole_steps = [Fallback(*key, "", count) for key, count in ledger.fallbacks.items()]
    return Report(
        sum(ledger.phases_ms.values()),
        dict(ledger.phases_ms),
        ledger.compilations,
        list(ledger.recompile_reasons),
        sum(each.step_ms * each.calls for each in graphs) / max(most_calls, 1),
        graphs,
        [fallback for each in graphs for fallback in each.fallbacks] + whole_steps,
    )


def reset_report() -> None:
    """Empties the report. A graph that runs again comes back, and compiles nothing for that."""
    for graph in list(_records.ledger.graphs):
        for region in graph.regions:
            region.function.reset_report()
    _records.start_anew()
