"""Timing whole commands as a user runs them, start-up included."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PROGRAM = (sys.executable, "-m", "napari_asm")
BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
"""An installed package has its bytecode, so the timed commands may write and use theirs."""


@dataclass(frozen=True)
class Cost:
    """`megabytes` is the peak memory of the process and its children together."""

    seconds: float
    megabytes: float
    messages: str


def cost(line: Sequence[object], *, cores: int | None = None, environment: Mapping[str, str] | None = None) -> Cost:
    """Run a command to its end, on all cores or on the first few."""
    with tempfile.TemporaryFile("w+") as log:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            list(map(str, line)), stdout=log, stderr=log, env={**os.environ, **BYTECODE, **(environment or {})}
        )
        if cores:
            process.cpu_affinity(process.cpu_affinity()[:cores])
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.25)
                break
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children())))
        seconds = time.perf_counter() - began
        log.seek(0)
        if status:
            raise RuntimeError(f"{line} failed: {log.read()}")
        return Cost(seconds, peak / 2**20, log.read())


def quickest(lines: Sequence[Sequence[object]], repeats: int) -> list[float]:
    """Each short command's best time, taken in turns. `{}` in a word stands for a new folder."""
    best = [float("inf")] * len(lines)
    for _ in range(repeats):
        for number, line in enumerate(lines):
            with tempfile.TemporaryDirectory() as folder:
                words, began = [str(word).replace("{}", folder) for word in line], time.perf_counter()
                subprocess.run(words, check=True, capture_output=True, env={**os.environ, **BYTECODE})
                best[number] = min(best[number], time.perf_counter() - began)
    return best


def copies(images: Sequence[Path], folder: Path, n: int) -> Path:
    """A folder of `n` files, which repeat the given images."""
    folder.mkdir()
    for number in range(n):
        (folder / f"{number:05d}.png").write_bytes(images[number % len(images)].read_bytes())
    return folder
