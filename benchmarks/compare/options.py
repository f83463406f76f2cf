"""Sets fusejit beside its peers, and adds what it measures to the results, tables and chart.

It exits with 1 if anything fails or a target is missed.
"""

import argparse
from pathlib import Path

from . import ROOT
from .catalog import WORKLOADS
from .sharing import SHARED_WORKLOADS
from .sides import TITLES

CORE = [name for name, workload in WORKLOADS.items() if workload.is_core]
# Each is a list of (what to measure, of which workload).
GROUPS = {
    "core": [("peers", name) for name in CORE],
    "second": [("peers", name) for name in WORKLOADS if name not in CORE],
    "sharing": [("sharing", name) for name in SHARED_WORKLOADS],
    "cuda": [("cuda", name) for name in CORE],
}


def tasks_of(word: str) -> list[tuple[str, str]]:
    kind, _, name = word.rpartition(":")
    if word in GROUPS:
        return GROUPS[word]
    if word in WORKLOADS:
        return [("peers", word)]
    if kind in ("sharing", "cuda") and name in CORE:
        return [(kind, name)]
    raise argparse.ArgumentTypeError(f"'{word}' is none of {', '.join([*GROUPS, *WORKLOADS])}")


def sides_in(text: str) -> list[str]:
    known = [side for side in TITLES if side != "floor"]
    for side in text.split(","):
        if side not in known:
            raise argparse.ArgumentTypeError(f"'{side}' is none of {', '.join(known)}")
    return text.split(",")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "./dev bench --peers", description=__doc__, epilog=f"Workloads: {', '.join(WORKLOADS)}."
    )
    add = parser.add_argument
    add(
        "tasks",
        metavar="WHAT",
        nargs="*",
        type=tasks_of,
        help=f"a workload; {', '.join(GROUPS)}; sharing:WORKLOAD or cuda:WORKLOAD; by default all",
    )
    add("--steady", action="store_true", help="only the steady step, of each side's best variant")
    add("--sides", type=sides_in, help="only these, such as fusejit,fusejit_cpp,jax")
    add("--device", choices=("cpu", "cuda"), help="by default the CPU, and a GPU if there is one")
    add("--rounds", type=positive, default=15, help="of turns, at most (%(default)s)")
    add("--starts", type=positive, default=3, help="cold and warm, for each side (%(default)s)")
    add("--output", type=Path, default=ROOT / "docs", help="the folder to write to (docs)")
    add("--redraw", action="store_true", help="measure nothing; write the tables and the chart")
    return parser.parse_args(words)
