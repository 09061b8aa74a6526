"""A child process that is spoken to in lines, and never waited for.

Python threads starve while Slicer's event loop is idle, so the pipes are polled from a timer instead.
"""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

CHUNK = 2**20
PATIENCE = 0.015
"""Seconds to wait for the rest of a line, since a pipe on Windows holds only 4 kB."""


class LineProcess:
    """A running program. What it writes to its error stream goes to the file `log`."""

    def __init__(self, command: Sequence[object], environment: Mapping[str, str], log: Path) -> None:
        self.log = log
        with log.open("wb") as errors:
            self._process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment,
                cwd=log.parent,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        assert self._process.stdin and self._process.stdout
        self.pid, self._in, self._out = self._process.pid, self._process.stdin.fileno(), self._process.stdout.fileno()
        self._unsent, self._unread = b"", b""
        for pipe in (self._in, self._out):
            os.set_blocking(pipe, False)

    @property
    def exit_status(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    @property
    def last_words(self) -> str:
        """The end of its log."""
        return "\n".join(self.log.read_text("utf-8", "replace").strip().splitlines()[-3:])

    def send(self, line: str) -> None:
        """Pass on a line, now or at a later `exchange`."""
        self._unsent += line.encode() + b"\n"
        self._flush()

    def exchange(self) -> list[bytes]:
        """Write what the pipe takes, and return the whole lines that have arrived."""
        self._flush()
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                if not (chunk := os.read(self._out, CHUNK)):
                    break
                self._unread += chunk
            except BlockingIOError:
                if not self._unread or self._unread.endswith(b"\n"):
                    break
                time.sleep(0.0005)
        *lines, self._unread = self._unread.split(b"\n")
        return lines

    def stop(self) -> None:
        """End it at once. The engine writes each file whole or not at all, so this loses nothing that was saved."""
        self._process.kill()
        with self._process:
            pass

    def _flush(self) -> None:
        with suppress(OSError):  # the pipe is full, or the process has died, which `exit_status` tells
            while self._unsent and (count := os.write(self._in, self._unsent[:1024])):
                self._unsent = self._unsent[count:]
