"""The JSON that runs add to. Each figure has its own date, and a ratio is always of one run.

    machines / NAME / device
                    / workloads / NAME / sides / SIDE / step_ms, cold_ms, warm_ms, peak_mb, ...
                                       / ratios / OUR SIDE / OTHER SIDE / step_ms, cold_ms, ...
                    / sharing / NAME / ...
    cuda_counts / NAME / ...

A ratio is the other side's figure over ours.
"""

import json
import statistics
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TypedDict

Json = dict[str, Any]

VERSION = 1


class Figure(TypedDict):
    median: float
    p10: float
    p90: float
    count: int
    date: str


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M")


def figure(samples: list[float]) -> Figure:
    def rounded(value: float) -> float:
        return float(f"{value:.4g}")

    ordered, tenth = sorted(samples), len(samples) // 10
    return {
        "median": rounded(statistics.median(ordered)),
        "p10": rounded(ordered[tenth]),
        "p90": rounded(ordered[-1 - tenth]),
        "count": len(ordered),
        "date": now(),
    }


def get(tree: Json, *path: str) -> Any:
    """None if it is not there."""
    for key in path:
        if key not in tree:
            return None
        tree = tree[key]
    return tree


def branch(tree: Json, *path: str) -> Json:
    """It is made if it is not there."""
    for key in path:
        tree = tree.setdefault(key, {})
    return tree


def record_failure(record: Json, side: str, reason: str) -> None:
    """What was known of that side no longer counts."""
    branch(record, "sides")[side] = {"failure": reason, "date": now()}
    ratios = branch(record, "ratios")
    for others in [ratios, *ratios.values()]:
        others.pop(side, None)


def update(tree: Json, news: Json) -> None:
    for key, value in news.items():
        if isinstance(value, dict):
            update(branch(tree, key), value)
        else:
            tree[key] = value


def merge_workload(record: Json, news: Json) -> None:
    for side, figures in news["sides"].items():
        if "failure" in figures:
            record_failure(record, side, figures["failure"])
        elif get(record, "sides", side, "failure"):
            del record["sides"][side]
    if any("aged_step_ms" in figures for figures in news["sides"].values()):
        for others in record.get("ratios", {}).values():  # another peer was the fastest, maybe
            for ratios in others.values():
                ratios.pop("aged_step_ms", None)
    update(record, news)


def load(path: Path) -> Json:
    if not path.exists():
        return {"version": VERSION}
    try:
        results: Json = json.loads(path.read_text())
    except ValueError as error:
        raise SystemExit(f"{path} is not JSON: {error}") from None
    if not isinstance(results, dict) or results.get("version") != VERSION:
        raise SystemExit(f"{path} does not hold results of version {VERSION}")
    return results


def replace_file(path: Path, text: str) -> None:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text)
    draft.replace(path)


def save(results: Json, path: Path) -> None:
    def lines(value: Any, indent: str) -> str:
        """A figure stays on one line."""
        if not isinstance(value, dict) or not any(isinstance(x, dict) for x in value.values()):
            return json.dumps(value)
        inner = indent + " "
        items = [f"{inner}{json.dumps(key)}: {lines(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"

    replace_file(path, lines(results, "") + "\n")
