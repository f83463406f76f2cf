"""A running worker, as the comparison sees it."""

import ctypes
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from . import ROOT

LIBC = ctypes.CDLL(None)
PR_SET_PDEATHSIG = 1


class SideError(Exception):
    """One side has crashed or is wrong. The others go on."""


def die_with_parent() -> None:
    """A paused worker would not notice that its pipe has closed."""
    LIBC.prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))


class Worker:
    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=ROOT / "benchmarks",
            env=os.environ | variables,
            preexec_fn=die_with_parent,
        )
        self._greeting: dict[str, str] | None = None

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._process:
            self._process.kill()
        self._log.close()

    def greeting(self) -> dict[str, str]:
        """Waits until it has loaded its library and its inputs."""
        if self._greeting is None:
            self._greeting = self._read()
        return self._greeting

    def send(self, request: str) -> None:
        assert self._process.stdin is not None
        self._process.send_signal(signal.SIGCONT)
        try:
            os.write(self._process.stdin.fileno(), f"{request}\n".encode())
        except BrokenPipeError:
            raise self._failure() from None

    def receive(self, *, pause: bool = True) -> Any:
        """It is paused until the next request, so its idle threads may spin as they like."""
        self.greeting()
        answer = self._read()
        if pause:
            self._process.send_signal(signal.SIGSTOP)
        return answer

    def ask(self, request: str) -> Any:
        self.send(request)
        return self.receive()

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", status)
        return int(kilobytes) * 1024 / 1e6

    def cpu_ms(self) -> float:
        clock = ctypes.c_int()
        LIBC.clock_getcpuclockid(self._process.pid, ctypes.byref(clock))
        return 1e3 * time.clock_gettime(clock.value)

    def _read(self) -> Any:
        assert self._process.stdout is not None
        if line := self._process.stdout.readline():
            return json.loads(line)
        raise self._failure()

    def _failure(self) -> SideError:
        status = self._process.wait()
        self._log.seek(0)
        return SideError(f"it ended with status {status}\n{self._log.read()[-3000:]}".strip())
