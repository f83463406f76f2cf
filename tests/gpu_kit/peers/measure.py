"""Times a peer on the workloads that kit_workload has saved, exactly as that program times fusejit.

Each line printed is a JSON merge patch to the result, so a run that is killed still tells
what it had measured.
"""

import argparse
import json
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from formulas import FORMULAS, Array, Training
from libraries import PEERS, AbsentError, Peer, load, step_of

SAMPLES = 200
BATCHES = 20
BATCH_SIZE = 20
# Of 1 + |fusejit's value|. Tight enough to tell the two forms of GELU apart.
TOLERANCE = 5e-5
# Each library draws its own masks, which moves a batch's loss by a few hundredths.
DROPOUT_TOLERANCE = 0.1

Json = dict[str, object]


def report(update: Json) -> None:
    print(json.dumps(update), flush=True)


def failure(error: Exception) -> Json:
    reason = f"{type(error).__name__}: {error}"
    return {"status": "failed", "reason": reason[:500], "output": traceback.format_exc()[-4000:]}


def spread_of(count: int, measure: Callable[[], float]) -> Json:
    measure()
    samples = sorted(measure() for _ in range(count))
    return {
        "median": samples[count // 2],
        "p10": samples[count // 10],
        "p90": samples[count * 9 // 10],
        "count": count,
    }


def check_agreement(ours: Array, theirs: Array, tolerance: float) -> float:
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        raise ValueError(f"gives {theirs.dtype}{theirs.shape}, not {ours.dtype}{ours.shape}")
    difference = float((abs(theirs - ours) / (1 + abs(ours))).max())
    if not difference <= tolerance:  # also for NaN
        raise ValueError(f"differs from fusejit by {difference:.3g}")
    return difference


def measure_workload(peer: Peer, folder: Path) -> Json:
    numpy = load("numpy")
    inputs = [peer.upload(numpy.load(file)) for file in sorted(folder.glob("input*.npy"))]
    formula = FORMULAS[folder.name]
    step = step_of(peer, formula, inputs)
    has_dropout = isinstance(formula, Training) and formula.has_dropout
    tolerance = DROPOUT_TOLERANCE if has_dropout else TOLERANCE

    start = time.perf_counter()
    output = step()
    peer.wait(output)
    first_call_ms = 1000 * (time.perf_counter() - start)
    expected = min(folder.glob("output*.npy"))  # of a training step, the loss
    difference = check_agreement(numpy.load(expected), peer.download(output), tolerance)

    def per_step(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps - 1):
            step()
        peer.wait(step())
        return 1000 * (time.perf_counter() - start) / steps

    return {
        "status": "ok",
        "max_difference": difference,
        "first_call_ms": first_call_ms,
        "waited_ms": spread_of(SAMPLES, lambda: per_step(1)),
        "queued_ms": spread_of(BATCHES, lambda: per_step(BATCH_SIZE)),
    }


def measure_peer(name: str, workloads: Path, device: str) -> None:
    peer = PEERS[name](device)
    load("numpy")
    report({"status": "ok", "reason": None, "version": peer.version})
    for folder in sorted(workloads.iterdir()):
        try:
            result = measure_workload(peer, folder)
        except Exception as error:  # the other workloads are still worth having
            result = failure(error)
        report({"workloads": {folder.name: result}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="name the workloads with a formula")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("peer", nargs="?", choices=PEERS)
    parser.add_argument("workloads", nargs="?", type=Path, help="has a folder for each workload")
    arguments = parser.parse_args()
    if arguments.list:
        print("\n".join(FORMULAS))
        return
    if arguments.workloads is None:
        parser.error("give a peer and a folder, or --list")
    try:
        measure_peer(arguments.peer, arguments.workloads, arguments.device)
    except AbsentError as error:
        report({"status": "absent", "reason": str(error)})
    except Exception as error:
        report(failure(error))


if __name__ == "__main__":
    main()
