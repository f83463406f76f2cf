"""One side of one case. It answers each line of its input with a line of JSON."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from . import models, small

CASES = {case.name: case for case in (*models.CASES, *small.CASES)}
CHECKED_LOSSES = 3


def _ms(step: Callable[[], Any], count: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(count):
        step()
    return 1e3 * (time.perf_counter() - start) / count


def serve(name: str, side: str) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # libraries print too
    step = CASES[name].build(side)
    print("{}", file=answers, flush=True)
    for request, *numbers in map(str.split, sys.stdin):
        answer: Any
        if request == "first":
            answer = _ms(getattr(step, "first", step))
        elif request == "losses":
            answer = [step() for _ in range(CHECKED_LOSSES)]
        else:
            samples, batch = map(int, numbers)
            answer = [_ms(step, batch) for _ in range(samples)]
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
