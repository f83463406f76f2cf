"""The results as the sections of docs/performance.md."""

from collections.abc import Callable, Iterator
from typing import Any

from .catalog import WORKLOADS
from .cuda_counts import MULTIPROCESSORS
from .markdown import Row, judged, median, number, percent, table, with_spread
from .results import Json, get
from .sides import OURS, PEERS, TITLES
from .targets import break_even_steps, count_verdicts, ratio, sharing_verdicts, verdicts

TARGETS = ["launches", "call, µs", "speed, C++", "speed, Python", "speed, aged", "over unfused"]
TARGETS += ["share of the floor", "memory"]
START_TARGETS = ["cold, C++", "cold, Python", "warm, C++", "warm, Python"]
# Beyond this, a side's threads often share a core, and those that spin lose most.
MOST_BUSY_CORES = 0.15


def leaves(tree: Json, key: str) -> Iterator[Any]:
    for name, value in tree.items():
        if name == key:
            yield value
        elif isinstance(value, dict):
            yield from leaves(value, key)


def days(records: Json) -> str:
    all_days = sorted({date.split()[0] for date in leaves(records, "date")})
    return all_days[0] if len(all_days) == 1 else f"from {all_days[0]} to {all_days[-1]}"


def heading(machine: str, records: Json) -> str:
    versions = {
        TITLES[side]: figures["version"]
        for record in records.values()
        for side, figures in record["sides"].items()
        if side in PEERS and "version" in figures
    }
    peers = ", ".join(f"{title} {version}" for title, version in versions.items())
    return f"On **{machine}**, {days(records)}{', beside ' + peers if peers else ''}.\n\n"


def rows_of(records: Json, cells: Callable[[str, Json], Row]) -> list[Row]:
    return [{"Workload": f"`{name}`"} | cells(name, record) for name, record in records.items()]


def by_side(record: Json, cell: Callable[[str, Json], str]) -> Row:
    sides = record["sides"]
    return {title: cell(side, sides.get(side, {})) for side, title in TITLES.items()}


def disturbance(record: Json, key: str) -> Row:
    cores = get(record, "busy_cores", key, "median") or 0
    return {"Disturbed": f"others used {cores:.1f} cores" if cores > MOST_BUSY_CORES else ""}


def step_cells(_: str, record: Json) -> Row:
    def cell(side: str, figures: Json) -> str:
        text = "**failed**" if "failure" in figures else with_spread(figures.get("step_ms"))
        return text.split()[0] if text and side == "floor" else text

    shares = [ratio(record, ours, "floor") for ours in OURS]
    share = percent(next(filter(None, shares), None))
    return by_side(record, cell) | {"Of the floor": share} | disturbance(record, "step_ms")


def aged_cells(_: str, record: Json) -> Row:
    def cell(side: str, figures: Json) -> str:
        in_turns = side in OURS or any(ratio(record, ours, side, "aged_step_ms") for ours in OURS)
        if side == "floor" or not in_turns:
            return ""
        young = " (not aged)" if figures.get("aged_by") == 0 else ""
        return with_spread(figures.get("aged_step_ms")) + young

    share = ratio(record, "fusejit", "floor", "aged_step_ms")
    return (
        by_side(record, cell)
        | {"Of the floor": percent(share)}
        | disturbance(record, "aged_step_ms")
    )


def start_cells(_: str, record: Json) -> Row:
    def cell(_: str, figures: Json) -> str:
        starts = [median(figures.get(key)) for key in ("cold_ms", "warm_ms")]
        return " / ".join(dict.fromkeys(starts))

    return by_side(record, cell)


def break_even_cells(_: str, record: Json) -> Row:
    cells = by_side(record, lambda side, _: number(break_even_steps(record, side)))
    return cells | {TITLES["torch_eager"]: ""}


def memory_cells(_: str, record: Json) -> Row:
    return by_side(record, lambda _, figures: median(figures.get("peak_mb")))


def workload_tables(machine: str, device: str, records: Json) -> str:
    def verdict_cells(columns: list[str]) -> Callable[[str, Json], Row]:
        def cells(name: str, record: Json) -> Row:
            found = verdicts(WORKLOADS[name], device, record)
            return {c[0].upper() + c[1:]: judged(found[c]) if c in found else "" for c in columns}

        return cells

    def described_steps(name: str, record: Json) -> Row:
        return {"What": WORKLOADS[name].about} | step_cells(name, record)

    tables = {
        "A steady step, in ms:": described_steps,
        "Targets. A speed is over the fastest peer's, and so is memory:": verdict_cells(TARGETS),
        "A step after 2,000 more, in ms:": aged_cells,
        "Cold / warm start, in ms:": start_cells,
        "Targets for starts, as JAX's time over ours:": verdict_cells(START_TARGETS),
        "Steps until a cold start has paid, against eager PyTorch:": break_even_cells,
        "Peak resident size, in MB:": memory_cells,
    }
    text = "".join(table(caption, rows_of(records, cells)) for caption, cells in tables.items())
    return heading(machine, records) + text


def sharing_table(machine: str, records: Json) -> str:
    titles = {
        "two_processes": "Two processes over one",
        "idle_percent": "Idle, % of a core",
        "time_at_ten_times": "Time at ten times the batch",
        "memory_at_ten_times": "Memory at ten times",
    }

    def cells(_: str, record: Json) -> Row:
        return {titles[key]: judged(verdict) for key, verdict in sharing_verdicts(record).items()}

    return table(f"On **{machine}**, {days(records)}:", rows_of(records, cells))


def count_tables(records: Json) -> str:
    def simulated(_: str, counts: Json) -> Row:
        return {
            "Launches": str(counts["launches"]),
            "Least MB": number(counts["least_bytes"] / 1e6),
            "Planned over least": number(counts["planned_bytes"] / counts["least_bytes"]),
            "MB through kernels": number(counts["kernel_bytes"] / 1e6),
            "Sector efficiency": percent(counts["sector_efficiency"]),
            "Most blocks": f"{counts['most_blocks']:,}",
            f"Kernels of {MULTIPROCESSORS} blocks or more": (
                f"{counts['kernels_that_fill']} of {counts['kernels']}, with "
                f"{percent(counts['bytes_in_those'] / counts['kernel_bytes'])} of the bytes"
            ),
        }

    def compiled(name: str, counts: Json) -> Row:
        found = {key: judged(verdict) for key, verdict in count_verdicts(name, counts).items()}
        return {
            "Most registers": str(counts["most_registers"]),
            "Spilled bytes": found["spilled_bytes"],
            "NVRTC, ms": found.get("nvrtc_ms", median(counts["nvrtc_ms"])),
        }

    caption = f"Counted on the **simulated GPU**, not on hardware, {days(records)}:"
    return table(caption, rows_of(records, simulated)) + table(
        "**Compiled** for sm_90 by NVRTC:", rows_of(records, compiled)
    )


def sections(results: Json) -> dict[str, str]:
    def ordered(records: Json | None, *, core: bool = True) -> Json:
        wanted = (name for name, workload in WORKLOADS.items() if workload.is_core == core)
        return {name: records[name] for name in wanted if records and name in records}

    texts = dict.fromkeys(("workloads", "second set", "sharing", "CUDA counts"), "")
    for machine, measured in results.get("machines", {}).items():
        for section in ("workloads", "second set"):
            if records := ordered(measured.get("workloads"), core=section == "workloads"):
                texts[section] += workload_tables(machine, measured["device"], records)
        if records := ordered(measured.get("sharing")):
            texts["sharing"] += sharing_table(machine, records)
    if records := ordered(get(results, "cuda_counts")):
        texts["CUDA counts"] = count_tables(records)
    return texts
