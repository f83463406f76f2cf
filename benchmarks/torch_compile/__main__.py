"""`./dev bench --torch`: measures the cases, and rewrites their rows of the table."""

import argparse
import math
import re
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from compare import ROOT
from compare.markdown import Row, aligned, number, table, with_section, with_spread
from compare.process import SideError, Worker
from compare.results import figure, replace_file
from compare.sides import TUNABLES
from compare.turns import Entrant, take_turns

from .case import SIDES, Case
from .worker import CASES

SECTION = "torch.compile"
CAPTION = "Steps are in ms, and first steps in s. A speed is over the faster of the other two."
ROUNDS = 15
MOST_OTHER_CORES = 0.15


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench --torch", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(CASES)}")
    parser.add_argument("--output", type=Path, default=ROOT / "docs/torch.md", metavar="PAGE")
    parser.add_argument("--default-malloc", action="store_true", help="without glibc's tunables")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in CASES]:
        parser.error(f"there is no {unknown[0]}, only {', '.join(CASES)}")
    return options


def start(case: Case, side: str, caches: str, tunables: str) -> Worker:
    variables = dict.fromkeys(("FUSEJIT_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"), f"{caches}/{side}")
    variables |= {"GLIBC_TUNABLES": tunables, "FUSEJIT_DEVICE": "cpu"}
    return Worker([sys.executable, "-m", f"{__package__}.worker", case.name, side], variables)


def check_losses(case: Case, workers: dict[str, Worker]) -> None:
    """They come after updates, so they depend on the gradients too."""
    losses = {side: worker.ask("losses") for side, worker in workers.items()}
    for side, own in losses.items():
        pairs = zip(own, losses["eager"], strict=True)
        if not all(math.isclose(a, b, rel_tol=case.tolerance) for a, b in pairs):
            raise SideError(f"the losses are {own} on {side}, and {losses['eager']} in eager mode")


def measure(case: Case, tunables: str) -> Row:
    with ExitStack() as stack:
        caches = stack.enter_context(tempfile.TemporaryDirectory(prefix="fusejit-torch-"))
        workers = {side: stack.enter_context(start(case, side, caches, tunables)) for side in SIDES}
        for worker in workers.values():
            worker.greeting()
        first = {side: worker.ask("first") / 1e3 for side, worker in workers.items()}
        check_losses(case, workers)
        entrants = [Entrant(side, "", worker) for side, worker in workers.items()]
        for entrant in entrants:
            entrant.calibrate("cpu")
        is_disturbed = take_turns(entrants, ROUNDS) > MOST_OTHER_CORES

    row = {"Model": f"`{case.name}`", "What": case.title + (" (disturbed)" if is_disturbed else "")}
    for title, entrant in zip(("Eager", "Inductor", "fusejit"), entrants, strict=True):
        samples = [ms / case.steps_per_call for turn in entrant.rounds for ms in turn]
        row[title] = with_spread(figure(samples))
    *peers, ours = entrants
    return row | {
        "Speed": number(min(ours.speed_over(peer)["median"] for peer in peers)),
        "First, Inductor": number(first["inductor"]),
        "First, fusejit": number(first["fusejit"]),
        "Their ratio": number(first["fusejit"] / first["inductor"]),
    }


def publish(row: Row, path: Path) -> None:
    """The other cases keep their rows."""
    page = path.read_text() if path.exists() else ""
    section = re.search(rf"(?s)<!-- begin {SECTION}:.*?<!-- end", page)
    lines = re.findall(r"(?m)^\| (`.*) \|$", section[0] if section else "")
    rows = [*(dict(zip(row, line.split(" | "), strict=True)) for line in lines), row]
    latest = {each["Model"].strip("`"): each for each in rows}
    text = table(CAPTION, [latest[name] for name in CASES if name in latest])
    replace_file(path, with_section(page, SECTION, text))


def main() -> int:
    options, rows = parse(), []
    names = options.names or list(CASES)
    for name in names:
        print(f"== {name}", file=sys.stderr)
        try:
            rows.append(measure(CASES[name], "" if options.default_malloc else TUNABLES))
        except SideError as error:
            print(f"FAILED: {name}: {error}", file=sys.stderr)
        else:
            publish(rows[-1], options.output)
    print(aligned(table(CAPTION, rows)), end="")
    return 0 if len(rows) == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
