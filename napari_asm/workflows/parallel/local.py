"""A task on this machine's cores.

Threads start at once but share the interpreter's lock, so in a job long enough to pay for them, helper processes
take over as they become ready.
"""

import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Generic, TypeVar

from napari_asm.core.errors import Cancelled
from napari_asm.core.progress import Progress, portion
from napari_asm.core.threads import map_threads
from napari_asm.workflows.parallel.worker_process import Helper, HelperLost

T = TypeVar("T")
R = TypeVar("R")
CHUNK_SECONDS = 0.15
HELPER_SECONDS = 1.5
"""The work that must be left for each helper to be worth starting."""


def run_here(task: Callable[[T, Progress], R], items: Sequence[T], progress: Progress) -> Generator[R]:
    """One item after another, for tasks that use the cores themselves."""
    for number, item in enumerate(items):
        yield task(item, portion(progress, number / len(items), (number + 1) / len(items)))


def run_on_cores(task: Callable[[T, Progress], R], items: Sequence[T], jobs: int) -> Generator[R]:
    """`jobs` items at a time. Call it within `one_thread_each`."""
    lanes = _Lanes(task, items, jobs)
    with closing(map_threads(lanes.run, lanes.chunks(), jobs)) as chunks, lanes.open():  # type: ignore[type-var]
        for results in chunks:
            yield from results


class _Lanes(Generic[T, R]):
    """Hands chunks of items to an idle helper, or runs them in the calling thread if there is none."""

    def __init__(self, task: Callable[[T, Progress], R], items: Sequence[T], jobs: int) -> None:
        self._task, self._items, self._jobs = task, items, jobs
        self._helpers: list[Helper] = []
        self._idle: queue.SimpleQueue[Helper] = queue.SimpleQueue()
        self._stopped = threading.Event()
        self._n_chunks_done, self._item_seconds = 0, 0.0

    @contextmanager
    def open(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._stopped.set()
            for helper in self._helpers:
                helper.stop()

    def chunks(self) -> Iterator[Sequence[T]]:
        """Runs of items that take about `CHUNK_SECONDS`, and shorter toward the end so that all lanes end together."""
        start = 0
        while left := len(self._items) - start:
            wanted = min(self._jobs - 1, int(left * self._item_seconds / HELPER_SECONDS) - 1)
            while len(self._helpers) < wanted:
                self._helpers.append(Helper(self._task, self._idle.put))
            size = int(CHUNK_SECONDS / self._item_seconds) if self._item_seconds else 1
            size = max(1, min(size, 16, left // (4 * self._jobs)))
            yield self._items[start : start + size]
            start += size

    def run(self, chunk: Sequence[T]) -> list[R]:
        with suppress(queue.Empty, HelperLost):
            helper = self._idle.get_nowait()
            results = helper.run(chunk)
            self._idle.put(helper)
            return results
        began, results = time.thread_time(), []
        for item in chunk:
            self._check("", 0.0)
            results.append(self._task(item, self._check))
        self._n_chunks_done += 1
        if self._n_chunks_done > self._jobs:  # each lane's first chunk also loads libraries
            self._item_seconds = (time.thread_time() - began) / len(chunk)
        return results

    def _check(self, message: str, fraction: float) -> None:
        if self._stopped.is_set():
            raise Cancelled
