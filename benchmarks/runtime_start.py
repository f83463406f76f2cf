"""runtime_start.py BUILD: the small runtime's size, and its time to a first result."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 41


def process_ms(*command: str | Path) -> list[float]:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(1e3 * (time.perf_counter() - start))
    return times


def main(build: Path) -> None:
    os.environ["FUSEJIT_DEVICE"] = "cpu"
    with tempfile.TemporaryDirectory() as folder:
        stripped, program = Path(folder, "runtime.so"), Path(folder, "mnist_mlp.fjx")
        subprocess.run(["strip", "-o", stripped, build / "lib/libfusejit_runtime.so"], check=True)
        export: list[str | Path] = [build / "bin/fusejit", "export", "mnist_mlp", "-o", program]
        subprocess.run(export, check=True, stdout=subprocess.DEVNULL)
        times = process_ms(build / "bin/run_exported", program)
        low, *_, high = statistics.quantiles(times, n=10)
        print(
            f"libfusejit_runtime.so, stripped: {stripped.stat().st_size / 1e6:.2f} MB (at most 2)"
        )
        print(
            f"mnist_mlp ({program.stat().st_size / 1e3:.0f} kB), from start to exit with "
            f"one step: {statistics.median(times):.1f} ms, {low:.1f} to {high:.1f} (under 20)"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
