"""Work done on other threads, and the queue that brings its results back to the host's thread."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from psygnal import Signal

from napari_asm.core.errors import Cancelled, InputError
from napari_asm.core.progress import Progress

T = TypeVar("T")
Call = Callable[[], object]
SHOWN_AFTER = 0.25
"""Seconds. A job that ends sooner would only make a progress bar flicker."""
REPORT_SECONDS = 0.1
"""The shortest time between two announcements of a job's progress."""


@dataclass(eq=False)
class Job:
    """A running job. One without a `title` is too short to be shown."""

    title: str
    message: str = ""
    fraction: float = 0.0
    cancelled: bool = False
    started: float = field(default_factory=time.monotonic)
    reported: float = 0.0

    @property
    def seconds_left(self) -> float | None:
        elapsed = time.monotonic() - self.started
        return elapsed * (1 - self.fraction) / self.fraction if self.fraction > 0.02 and elapsed > 0.5 else None


class Jobs:
    """Named jobs on threads, and the latest `notice` for the user, which is an error if `failed`.

    A host with an event loop sets `wake`, which is called from any thread, to have `pump` run on its own. One without
    calls `settle`. Both signals are emitted by `pump`.
    """

    changed = Signal()
    """The notice, the running jobs or their progress may have changed."""
    acted = Signal()
    """The user's action or a job's result has been handled, so anything may have changed."""

    def __init__(self) -> None:
        self.running: dict[str, Job] = {}
        self.notice, self.failed = "", False
        self.wake: Call = lambda: None
        self._calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
        self._timers: dict[Call, float] = {}
        self._posted = threading.Event()
        self._n_threads, self._has_acted = 0, False

    @property
    def idle(self) -> bool:
        return not self._n_threads and self._calls.empty()

    @property
    def shown(self) -> str:
        """The name of the job whose progress to show, or nothing."""
        long = (name for name, job in self.running.items() if time.monotonic() - job.started >= SHOWN_AFTER)
        return next((name for name in reversed(list(long)) if self.running[name].title), "")

    def start(self, name: str, work: Callable[[Progress], T], done: Callable[[T], object], title: str = "") -> None:
        """Run `work`, then `done` with its result. An earlier job of that name is cancelled and never reports."""
        self.cancel(name)
        job = self.running[name] = Job(title)
        self._n_threads += 1
        threading.Thread(target=self._run, args=(name, job, work, done), name=name).start()
        if title:
            self.later(SHOWN_AFTER, partial(self.changed.emit))

    def cancel(self, *names: str) -> None:
        for name in names:
            if job := self.running.pop(name, None):
                job.cancelled = True
                self.touch()

    def post(self, call: Call) -> None:
        """From any thread, have `call` run by the next `pump`."""
        self._enqueue(partial(self._act, call))

    def touch(self) -> None:
        """Have the next `pump` announce that something has changed."""
        self.post(bool)

    def later(self, seconds: float, call: Call) -> None:
        """Have `call` run once after a while, in place of its earlier appointment, with no announcement."""
        self._timers[call] = time.monotonic() + seconds
        self.wake()

    def pump(self) -> float | None:
        """Run what is waiting, and return the seconds after which to do so again unless woken."""
        try:
            for _ in range(self._calls.qsize()):
                if not self._calls.empty():  # a call that opens a dialog pumps too
                    self._calls.get()()
            for call in [call for call, due in self._timers.items() if due <= time.monotonic()]:
                if self._timers.pop(call, None):
                    call()
        except Exception:
            self.touch()
            raise
        if self._has_acted:
            self._has_acted = False
            self.acted.emit()
            self.changed.emit()
        return max(min(self._timers.values()) - time.monotonic(), 0.0) if self._timers else None

    def settle(self, until: Call = bool) -> None:
        """Pump until every job has ended, or `until` holds."""
        while True:
            self._posted.clear()
            due = self.pump()
            if self.idle or until():
                return
            self._posted.wait(due)

    def tell(self, notice: str, *, failed: bool = False) -> None:
        self.notice, self.failed = notice, failed
        self.touch()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn the user's mistake into a notice."""
        try:
            yield
        except InputError as error:
            self.tell(str(error), failed=True)

    def attempt(self, action: Call) -> None:
        """Do what the user asked for, in place of the last notice."""
        self.notice, self.failed = "", False
        try:
            self._act(action)
        finally:
            self.touch()

    def _act(self, call: Call) -> None:
        self._has_acted = True
        with self.reporting():
            call()

    def _enqueue(self, call: Call) -> None:
        self._calls.put(call)
        self._posted.set()
        self.wake()

    def _progress(self, job: Job, message: str, fraction: float) -> None:
        if job.cancelled or not threading.main_thread().is_alive():
            raise Cancelled
        job.message, job.fraction = message, fraction
        if job.title and time.monotonic() - job.reported > REPORT_SECONDS:
            job.reported = time.monotonic()
            self._enqueue(self.changed.emit)

    def _run(self, name: str, job: Job, work: Callable[[Progress], T], done: Callable[[T], object]) -> None:
        try:
            outcome: Call = partial(done, work(partial(self._progress, job)))
        except BaseException as error:
            outcome = partial(_throw, error)
        self.post(partial(self._finish, name, job, outcome))

    def _finish(self, name: str, job: Job, outcome: Call) -> None:
        self._n_threads -= 1
        if self.running.get(name) is job:
            del self.running[name]
            outcome()


def _throw(error: BaseException) -> None:
    raise error
