"""Cold and warm starts: the first result in a new process, less one steady step."""

import tempfile
from pathlib import Path

from .process import SideError
from .results import Json, branch, figure, record_failure
from .sides import CACHE_VARIABLES, OURS, Setup

# Those that no target rests on, and that take seconds to start.
MEASURED_ONCE = ("torch_eager", "torch_compile")


def first_result_ms(setup: Setup, side: str, variant: str, cache: Path, expected: str) -> float:
    with setup.start(side, variant, cache) as worker:
        ms: float = worker.ask("step -")
        if side in OURS and (found := worker.ask("report")["cache"]) != expected:
            raise SideError(f"its cache says '{found}', not '{expected}'")
    return ms


def cold_and_warm_ms(setup: Setup, side: str, variant: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(dir=setup.folder) as folder:
        cache = Path(folder)
        cold = first_result_ms(setup, side, variant, cache, "miss")
        if side not in CACHE_VARIABLES:
            return cold, cold
        if not any(cache.iterdir()):
            raise SideError("it left its cache empty")
        return cold, first_result_ms(setup, side, variant, cache, "disk")


def measure_starts(setup: Setup, record: Json, sides: list[str], repeats: int) -> None:
    """Each side runs alone, in the variant whose steady step has just been measured."""
    samples: dict[str, list[tuple[float, float]]] = {side: [] for side in sides}
    for repeat in range(repeats):
        for side in sides:
            figures = record["sides"][side]
            if "failure" in figures or (repeat > 0 and side in MEASURED_ONCE):
                continue
            try:
                samples[side].append(cold_and_warm_ms(setup, side, figures["variant"]))
            except SideError as error:
                record_failure(record, side, str(error))

    sound = {
        side: record["sides"][side] for side in sides if "failure" not in record["sides"][side]
    }
    for index, key in enumerate(("cold_ms", "warm_ms")):
        for side, figures in sound.items():
            step_ms = figures["step_ms"]["median"]
            figures[key] = figure([max(pair[index] - step_ms, 0) for pair in samples[side]])
        for ours in sound.keys() & OURS.keys() if "jax" in sound else ():
            # A start that is lost in the noise of a long step counts as a microsecond.
            ratio = sound["jax"][key]["median"] / max(sound[ours][key]["median"], 1e-3)
            branch(record, "ratios", ours, "jax")[key] = figure([ratio])
