"""`./dev bench --peers`: runs what options.py has parsed, and publishes after each task."""

import argparse
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import BUILD
from .catalog import WORKLOADS, write_export, write_inputs
from .cuda_counts import count_cuda
from .markdown import aligned
from .options import GROUPS, parse
from .process import SideError
from .publish import RESULTS, publish
from .results import Json, branch, get, load, merge_workload, update
from .sharing import measure_sharing
from .sides import TITLES, Setup, sides_of
from .starts import measure_starts
from .steady import measure_steady
from .tables import sections

# The other sides of the second set take long to compile, and have no target for it.
STARTED_IN_SECOND_SET = ("fusejit", "onnxruntime")


def find_machines() -> dict[str, str]:
    """The name of each device that has a speed."""
    text = subprocess.check_output([BUILD / "bin/fusejit", "doctor"], text=True)
    found = re.findall(r"(?m)^ok +(cpu|cuda)(?::0)? +([^,]+, [^,]+)", text)
    return {device: name for device, name in found if "simulated" not in name}


@contextmanager
def prepared(name: str, device: str) -> Iterator[Setup]:
    with tempfile.TemporaryDirectory(prefix="fusejit-compare-") as folder:
        write_inputs(WORKLOADS[name], Path(folder))
        yield Setup(WORKLOADS[name], device, Path(folder))


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.results = load(options.output / RESULTS)
        # The part of the results that this run has added to.
        self.touched: Json = {}
        self.failures: list[str] = []
        self.machines = find_machines()
        if options.device and options.device not in self.machines:
            raise SystemExit("there is no real GPU; `fusejit doctor` says what is missing")

    def trees(self) -> tuple[Json, Json]:
        """What a measurement goes into. Another run may have added to the file meanwhile."""
        self.results = load(self.options.output / RESULTS)
        return self.results, self.touched

    def store(self, device: str, kind: str, name: str, record: Json) -> None:
        for tree in self.trees():
            machine = branch(tree, "machines", self.machines[device])
            machine["device"] = device
            (merge_workload if kind == "workloads" else update)(branch(machine, kind, name), record)

    def peers(self, name: str) -> None:
        for device in [self.options.device] if self.options.device else self.machines:
            chosen = self.options.sides or TITLES
            if sides := [side for side in sides_of(WORKLOADS[name], device) if side in chosen]:
                with prepared(name, device) as setup:
                    self.compare(setup, sides)

    def compare(self, setup: Setup, sides: list[str]) -> None:
        options, name = self.options, setup.workload.name
        earlier = (
            get(self.results, "machines", self.machines[setup.device], "workloads", name) or {}
        )
        variants = {side: setup.variants(side) for side in sides}
        for side in sides:
            if options.steady and (fastest := get(earlier, "sides", side, "variant")):
                variants[side] = [fastest]
        if "onnxruntime" in sides:
            write_export(setup.workload, setup.folder)
        record = measure_steady(setup, variants, options.rounds, full=not options.steady)
        if not options.steady and setup.workload.is_core:
            measure_starts(setup, record, sides, options.starts)
        elif not options.steady:
            measure_starts(setup, record, [s for s in sides if s in STARTED_IN_SECOND_SET], 1)
        self.store(setup.device, "workloads", name, record)
        for side in sides:
            if failure := get(record, "sides", side, "failure"):
                self.failures.append(f"{name} on {side}, {failure}")

    def sharing(self, name: str) -> None:
        with prepared(name, "cpu") as setup:
            self.store("cpu", "sharing", name, measure_sharing(setup, self.options.rounds))

    def cuda(self, name: str) -> None:
        with prepared(name, "cuda") as setup:
            counts = count_cuda(setup)
        for tree in self.trees():
            branch(tree, "cuda_counts")[name] = counts

    def tasks(self) -> list[tuple[str, str]]:
        groups = self.options.tasks or list(GROUPS.values())
        if not self.options.tasks and (self.options.steady or self.options.sides):
            groups = [GROUPS["core"], GROUPS["second"]]
        elif not self.options.tasks and not (BUILD / "sim").exists():
            print("== no CUDA counts, since this build is for the CPU only", file=sys.stderr)
            groups.remove(GROUPS["cuda"])
        return list(dict.fromkeys(task for group in groups for task in group))


def main(words: list[str]) -> int:
    options = parse(words)
    if options.redraw:
        publish(load(options.output / RESULTS), options.output)
        return 0
    run, began = Run(options), time.monotonic()
    for kind, name in run.tasks():
        print(f"== {time.monotonic() - began:4.0f} s: {name}, {kind}", file=sys.stderr)
        try:
            getattr(run, kind)(name)
        except (SideError, subprocess.CalledProcessError) as error:
            run.failures.append(f"{name}, {kind}: {error}")
        publish(run.results, options.output)
    tables = "".join(sections(run.touched).values())
    print(aligned(tables).replace("**", ""), end="")
    for failure in run.failures:
        print(f"FAILED: {failure}", file=sys.stderr)
    if not tables and not run.failures:
        raise SystemExit("none of those sides runs any of those workloads")
    return 1 if run.failures or "**missed**" in tables else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the inputs are removed
    sys.exit(main(sys.argv[1:]))
