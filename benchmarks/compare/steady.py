"""The steady step of a workload: all sides are alive at once, are checked, and take turns."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from .agreement import difference
from .process import SideError
from .results import Json, branch, figure, record_failure
from .sides import OURS, PEERS, Setup
from .turns import Entrant, take_turns
from .workload import Pretrained, bytes_in, input_files

# The second loss shows a wrong gradient or update.
CHECKED_TRAINING_STEPS = 2
TRIAL_ROUNDS = 3
FLOOR_BATCH = 50
AGE = 2000
MOST_SECONDS_TO_AGE = 20
# Under this, a call costs more than its bytes.
LEAST_BYTES_WITH_A_FLOOR = 1 << 20


class Field:
    """The entrants that have not failed."""

    def __init__(self, setup: Setup, record: Json, entrants: list[Entrant]) -> None:
        self.setup, self.record, self.entrants = setup, record, entrants

    def of(self, side: str) -> list[Entrant]:
        return [entrant for entrant in self.entrants if entrant.side == side]

    def each(self, action: Callable[[Entrant], object], among: list[Entrant] | None = None) -> None:
        for entrant in list(self.entrants if among is None else among):
            try:
                if entrant in self.entrants:
                    action(entrant)
            except SideError as error:
                record_failure(self.record, entrant.side, f"{entrant.variant}: {error}")
                self.drop(self.of(entrant.side))

    def drop(self, entrants: list[Entrant]) -> None:
        for entrant in entrants:
            entrant.worker.close()
            self.entrants.remove(entrant)

    def figures(self, entrant: Entrant) -> Json:
        return branch(self.record, "sides", entrant.side)


def output_file(setup: Setup, entrant: Entrant, step: int) -> Path:
    return setup.folder / f"{entrant.side}-{entrant.variant}-{step}.npy"


def check_outputs(field: Field) -> int:
    """The reference is the first peer, if there is one. Returns the bytes of an output."""
    setup = field.setup
    steps = range(CHECKED_TRAINING_STEPS if setup.workload.is_training else 1)

    def request(entrant: Entrant) -> None:
        entrant.worker.send("\n".join(f"step {output_file(setup, entrant, i).name}" for i in steps))

    def await_outputs(entrant: Entrant) -> None:
        for step in steps:
            entrant.worker.receive(pause=step == steps[-1])

    # A side's later variants find what its first has compiled.
    firsts = [entrant for entrant in field.entrants if entrant is field.of(entrant.side)[0]]
    for group in (firsts, [entrant for entrant in field.entrants if entrant not in firsts]):
        field.each(request, group)
        field.each(await_outputs, group)
    if not field.entrants:
        return 0
    reference = min(field.entrants, key=lambda entrant: entrant.side not in PEERS)

    def check(entrant: Entrant) -> None:
        pairs = [[output_file(setup, each, i) for each in (entrant, reference)] for i in steps]
        largest = max(difference(own, its, setup.workload.tolerance) for own, its in pairs)
        figures = field.figures(entrant)
        figures |= entrant.worker.greeting()
        figures |= {"checked_against": reference.side, "difference": float(f"{largest:.2g}")}

    field.each(check)
    size = bytes_in(output_file(setup, reference, 0))
    for file in setup.folder.glob("*-*.npy"):
        file.unlink()
    return size


def floor_bytes(setup: Setup, output_bytes: int) -> int:
    """Each input read once, and each output written once."""
    workload = setup.workload
    if workload.is_training or isinstance(workload.formula, Pretrained):
        return 0
    size = sum(map(bytes_in, input_files(setup.folder)))
    size += workload.outputs * output_bytes
    size //= 2 if workload.dtype == "bfloat16" else 1  # its files are f32
    return size if size >= LEAST_BYTES_WITH_A_FLOOR else 0


def keep_fastest_variants(field: Field, *, with_memory: bool) -> None:
    """By rounds of their own, so that a lucky one is not also the one that is reported."""
    rivals = [entrant for entrant in field.entrants if len(field.of(entrant.side)) > 1]
    take_turns(rivals, TRIAL_ROUNDS)
    for side in dict.fromkeys(entrant.side for entrant in field.entrants):
        variants = field.of(side)
        if with_memory:
            least = min(entrant.worker.peak_mb() for entrant in variants)
            field.figures(variants[0])["peak_mb"] = figure([least])
        if len(variants) > 1:
            field.drop(sorted(variants, key=lambda entrant: entrant.step_ms()["median"])[1:])


def compare_steps(record: Json, entrants: list[Entrant], key: str, rounds: int) -> None:
    branch(record, "busy_cores")[key] = figure([take_turns(entrants, rounds)])
    for entrant in entrants:
        branch(record, "sides", entrant.side).update({key: entrant.step_ms()})
        for other in entrants:
            if entrant.side in OURS and other.side not in OURS:
                branch(record, "ratios", entrant.side, other.side)[key] = entrant.speed_over(other)


def compare_aged(field: Field, rounds: int) -> None:
    """Dead units leave denormals in Adam's moments. A peer that is too slow to age stays young."""

    def seconds(entrant: Entrant) -> float:
        return AGE * entrant.step_ms()["median"] / 1e3

    ours = field.of("fusejit") or field.of("fusejit_cpp")
    peers = sorted((entrant for entrant in field.entrants if entrant.side in PEERS), key=seconds)
    if not ours or seconds(ours[0]) > MOST_SECONDS_TO_AGE:
        return
    for entrant in ours + peers[:1]:
        age = AGE if seconds(entrant) <= MOST_SECONDS_TO_AGE else 0
        entrant.worker.ask(f"time {age // 100} 100")
        field.figures(entrant)["aged_by"] = age
    compare_steps(field.record, ours + peers[:1] + field.of("floor"), "aged_step_ms", rounds)


def measure_steady(
    setup: Setup, variants: dict[str, list[str]], rounds: int, *, full: bool
) -> Json:
    """Of each side in those variants. Memory and the aged step need `full`."""
    record: Json = {"sides": {}, "ratios": {}}
    with ExitStack() as stack:
        field = Field(setup, record, [])
        for side, its_variants in variants.items():
            for variant in its_variants:
                worker = stack.enter_context(setup.start(side, variant))
                field.entrants.append(Entrant(side, variant, worker))
        size = floor_bytes(setup, check_outputs(field))
        field.each(lambda entrant: entrant.calibrate(setup.device))
        keep_fastest_variants(field, with_memory=full)

        for entrant in field.entrants:
            field.figures(entrant)["variant"] = entrant.variant
            if entrant.side not in PEERS:
                report = entrant.worker.ask("report")
                if report["simulated"]:
                    raise SystemExit("the simulated GPU has no speed to measure")
                field.figures(entrant)["launches"] = report["launches"]

        flops = setup.workload.flops
        # Of a GPU, only the speed of a copy is measured.
        if (size or flops) if setup.device == "cpu" else (size and not flops):
            worker = stack.enter_context(setup.start_floor(size))
            field.entrants.append(Entrant("floor", "plain", worker, batch=FLOOR_BATCH, count=3))
        compare_steps(record, field.entrants, "step_ms", rounds)
        if full and setup.workload.is_training and setup.workload.is_core:
            compare_aged(field, rounds)
    return record
