"""Work done off the GUI thread, and the queue that brings its results back."""

import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from napari_asm.core.errors import Cancelled, InputError
from napari_asm.core.progress import Progress

T = TypeVar("T")
SWITCH_SECONDS = 2e-5
"""Painting a frame gives up the GIL at each of hundreds of OpenGL calls. At Python's usual 5 ms for getting it back,
a thread that runs Python code, as numba's compiler does, would hold a frame up for seconds."""


@dataclass(eq=False)
class Job:
    """A running job. One without a `title` is too short to be shown."""

    title: str
    message: str = ""
    fraction: float = 0.0
    cancelled: bool = False
    started: float = field(default_factory=time.monotonic)

    def progress(self, message: str, fraction: float) -> None:
        if self.cancelled or not threading.main_thread().is_alive():
            raise Cancelled
        self.message, self.fraction = message, fraction

    @property
    def seconds_left(self) -> float | None:
        elapsed = time.monotonic() - self.started
        return elapsed * (1 - self.fraction) / self.fraction if self.fraction > 0.02 and elapsed > 0.5 else None


class Jobs:
    """Runs jobs on threads. Their results are delivered by `pump`, on the thread that calls it.

    `notice` is the latest thing that the user should be told, and `failed` whether it is an error.
    """

    def __init__(self) -> None:
        self.running: dict[str, Job] = {}
        self.notice, self.failed = "", False
        self._calls: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._usual_switch: float | None = None

    @property
    def idle(self) -> bool:
        return not self._threads and self._calls.empty()

    def start(self, name: str, work: Callable[[Progress], T], done: Callable[[T], object], title: str = "") -> None:
        """Run `work`, then `done` with its result. An earlier job of that name is cancelled and never reports."""
        self.cancel(name)
        job = self.running[name] = Job(title)
        if self._usual_switch is None and sys.getswitchinterval() > 2 * SWITCH_SECONDS:
            self._usual_switch = sys.getswitchinterval()
            sys.setswitchinterval(SWITCH_SECONDS)
        self._threads.append(threading.Thread(target=self._run, args=(name, job, work, done), name=name))
        self._threads[-1].start()

    def cancel(self, *names: str) -> None:
        for name in names:
            if job := self.running.pop(name, None):
                job.cancelled = True

    def post(self, call: Callable[[], object]) -> None:
        """From any thread, have `call` run by the next `pump`."""
        self._calls.put(call)

    def pump(self) -> None:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        for _ in range(self._calls.qsize()):
            if not self._calls.empty():
                with self.reporting():
                    self._calls.get()()
        if not self._threads and self._usual_switch is not None:
            sys.setswitchinterval(self._usual_switch)
            self._usual_switch = None

    def tell(self, notice: str, *, failed: bool = False) -> None:
        self.notice, self.failed = notice, failed

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn the user's mistake into a notice."""
        try:
            yield
        except InputError as error:
            self.tell(str(error), failed=True)

    def attempt(self, action: Callable[[], object]) -> None:
        """Do what the user asked for, in place of the last notice."""
        self.tell("")
        with self.reporting():
            action()

    def _run(self, name: str, job: Job, work: Callable[[Progress], T], done: Callable[[T], object]) -> None:
        try:
            outcome: Callable[[], object] = partial(done, work(job.progress))
        except Exception as error:
            outcome = partial(_throw, error)
        self.post(partial(self._finish, name, job, outcome))

    def _finish(self, name: str, job: Job, outcome: Callable[[], object]) -> None:
        if self.running.get(name) is job:
            del self.running[name]
            outcome()


def _throw(error: Exception) -> None:
    raise error
