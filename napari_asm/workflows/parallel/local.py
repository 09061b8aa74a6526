"""A task on this machine's cores."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, suppress
from multiprocessing import Pipe
from typing import Any, TypeVar

from napari_asm.core.errors import Cancelled
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.core.threads import ONE_THREAD_ENVIRONMENT, map_threads

T = TypeVar("T")
R = TypeVar("R")
CHUNK = 8
"""Items sent to a process at once: enough to hide the round trip, and few enough for all to end together."""
_task: Any = None
"""In a worker process, the task that it runs."""


def run_here(task: Callable[[T, Progress], R], items: Sequence[T], progress: Progress) -> Generator[R]:
    """One item after another, for tasks that use the cores themselves."""
    for number, item in enumerate(items):
        yield task(item, portion(progress, number / len(items), (number + 1) / len(items)))


def run_on_threads(task: Callable[[T, Progress], R], items: Sequence[T], jobs: int) -> Generator[R]:
    """`jobs` items at a time. Threads start at once, but share the interpreter's lock."""
    stopped = threading.Event()

    def check(message: str, fraction: float) -> None:
        if stopped.is_set():
            raise Cancelled

    with closing(map_threads(lambda item: task(item, check), items, jobs)) as results:
        try:
            for result in results:  # noqa: UP028, as `yield from` would wait for the threads before telling them
                yield result
        finally:
            stopped.set()


def run_on_processes(
    task: Callable[[T, Progress], R], items: Sequence[T], jobs: int, crashed: Callable[[T], R]
) -> Generator[R]:
    """`jobs` items at a time in loky's processes, which take a second to start and need no `__main__` guard.

    After a crash, the items that were under way are run one by one, to find the one that caused it.
    """
    done = 0
    while done < len(items):
        try:
            with closing(_pooled(task, items[done:], jobs, CHUNK, 2 * jobs)) as results:
                for result in results:
                    done += 1
                    yield result
        except BrokenExecutor:
            try:
                with closing(_pooled(task, items[done : done + 2 * jobs * CHUNK], 1, 1, 1)) as results:
                    for result in results:
                        done += 1
                        yield result
            except BrokenExecutor:
                done += 1
                yield crashed(items[done - 1])


def _pooled(task: Any, items: Sequence[Any], jobs: int, chunk: int, in_flight: int) -> Generator[Any]:
    from loky import ProcessPoolExecutor

    watched, lifeline = Pipe(duplex=False)
    pool = ProcessPoolExecutor(jobs, initializer=_adopt, initargs=(task, watched), env=ONE_THREAD_ENVIRONMENT)
    pending: deque[Future[list[Any]]] = deque()
    try:
        for start in range(0, len(items), chunk):
            pending.append(pool.submit(_run_chunk, items[start : start + chunk]))
            if len(pending) == in_flight:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(kill_workers=bool(pending))
        lifeline.close()
        watched.close()


def _adopt(task: Any, parent: Any) -> None:
    """Start a worker. Ctrl-C is for the parent, which then ends its workers."""
    global _task
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _task = task
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: Any) -> None:
    """End this process when the pipe from its parent closes, so that none stays behind after a kill."""
    with suppress(EOFError, OSError):
        parent.recv()
    os._exit(1)


def _run_chunk(items: Sequence[Any]) -> list[Any]:
    return [_task(item, silent) for item in items]
