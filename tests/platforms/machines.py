"""Builds the runtime for other platforms, and runs exported programs on their emulators."""

import os
import re
import struct
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = Path(os.environ["FUSEJIT_BUILD"])


def command(*words: object, **options: Any) -> str:
    """Its output. A missing program or a failure fails the test."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_runtime(toolchain: str, prefix: Path) -> None:
    """As docs/platforms.md says. The build folder is kept, so the next run is quick."""
    folder = BUILD / "platforms" / toolchain
    command(
        *("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "-DFUSEJIT_RUNTIME_ONLY=ON"),
        *("--toolchain", ROOT / "cmake" / "toolchains" / f"{toolchain}.cmake"),
        f"-DFUSEJIT_CUDA={os.environ['FUSEJIT_HAS_CUDA']}",
    )
    command("cmake", "--build", folder, "-j", len(os.sched_getaffinity(0)))
    command("cmake", "--install", folder, "--prefix", prefix, "--strip")


def build_runner(compiler: str, include: Path, lib: Path, runner: Path) -> Path:
    command(
        *(compiler, "-std=c99", "-O1", "-Wall", "-Wextra", "-Werror", HERE / "runner.c"),
        *("-I", include, "-L", lib, f"-Wl,-rpath,{lib}", "-lfusejit_runtime", "-lm", "-o", runner),
    )
    return runner


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _sized(data: bytes) -> bytes:
    return struct.pack("<Q", len(data)) + data


def _parts(data: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        (size,) = struct.unpack_from("<Q", data, at)
        yield data[at + 8 : at + 8 + size]
        at += 8 + size


@dataclass
class Reply:
    target: str
    shapes: list[tuple[int, ...]]
    data: list[bytes]


@dataclass
class Machine:
    """An emulator, and runner.c as built for it."""

    launcher: Sequence[object]
    runner: Path
    environment: Mapping[str, str] = field(default_factory=dict)

    def start(self, program: Path, folder: Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*map(str, self.launcher), program],
            cwd=folder,
            env={**os.environ, **self.environment},
            capture_output=True,
            encoding="utf-8",
            timeout=90,
        )

    def run(
        self,
        file: Path,
        inputs: Sequence[Any] = (),
        *,
        device: str = "cpu",
        steps: int = 1,
        carried: int = 0,
    ) -> Reply:
        """Runs `steps` times, with the first `carried` outputs in the first inputs' memory."""
        request = [_sized(file.name.encode()), _sized(device.encode())]
        request.append(struct.pack("<QQ", steps, carried))
        for array in map(np.asarray, inputs):
            request += [_sized(np.array(array.shape, np.int64).tobytes()), _sized(array.tobytes())]
        (file.parent / "request").write_bytes(b"".join(request))

        done = self.start(self.runner, file.parent)
        if done.returncode != 0:
            raise RefusalError(done.returncode, done.stdout + done.stderr)
        # Wine may complain of a worker that was in a system call when the process ended.
        assert re.sub(r"wine client error.*\n?", "", done.stderr) == ""
        parts = list(_parts((file.parent / "reply").read_bytes()))
        shapes = [tuple(np.frombuffer(part, np.int64).tolist()) for part in parts[::2]]
        return Reply(done.stdout, shapes, parts[1::2])
