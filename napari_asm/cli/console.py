"""What the commands show: messages, progress and examples."""

import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from napari_asm.core.progress import Progress

LOG_SECONDS = 2.0


def examples(*commands: str) -> str:
    """The end of a command's help. `\\b` keeps the lines from being wrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)


def say(message: str, *, error: bool = False) -> None:
    """Print text that may hold users' file or case names, whatever characters are in them."""
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    print(_printable(message).encode(encoding, "backslashreplace").decode(encoding), file=stream)


@contextmanager
def progress_bar(first: str = "Starting") -> Iterator[Progress]:
    """A workflow's progress callback: a bar on a terminal, and a line every few seconds in a log."""
    if not sys.stderr.isatty():
        with _logged(first) as progress:
            yield progress
        return
    from rich import progress as bars
    from rich.console import Console

    text = bars.TextColumn("{task.description}", markup=False)
    columns = bars.SpinnerColumn(), text, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5) as bar:
        task = bar.add_task(first, total=1.0)
        yield lambda message, fraction: bar.update(task, description=_printable(message), completed=fraction)


@contextmanager
def _logged(first: str) -> Iterator[Progress]:
    """Reports from a thread, so that a long step such as compiling still shows signs of life."""
    latest, done, began = [(first, 0.0)], threading.Event(), time.monotonic()

    def note(message: str, fraction: float) -> None:
        latest[0] = message, fraction

    def report() -> None:
        while not done.wait(max(LOG_SECONDS, (time.monotonic() - began) / 10)):
            message, fraction = latest[0]
            say(f"{fraction:4.0%} {message} ({time.monotonic() - began:.0f} s)", error=True)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield note
    finally:
        done.set()


def _printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
