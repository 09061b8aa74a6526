"""Spreading work over the cores with threads. NumPy, OpenCV and our kernels release the GIL."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

ONE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)
"""What keeps the libraries of a process of our own to one thread each. Apple's Accelerate obeys nothing else."""


def n_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@lru_cache(maxsize=1)
def _libraries(has_scipy: bool) -> ThreadpoolController:
    """The loaded libraries. Looking for them is slow, so it is done again only once SciPy has brought its own."""
    return ThreadpoolController()


@contextmanager
def _from_any_thread() -> Iterator[None]:
    """Let this thread change the limit, and then any other. Newer threadpoolctl obeys only the first that did."""
    release = getattr(OpenBLASController, "clear_controlling_thread", lambda force: None)
    release(force=True)
    yield
    release(force=True)


class _SerialBlas:
    """A context within which BLAS uses one thread. Any threads may enter it; the last to leave lifts the limit.

    BLAS's own threads make our small products many times slower whenever anything else is running.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits = ExitStack()
        self._limited: ThreadpoolController | None = None

    def __enter__(self) -> None:
        with self._lock:
            if (libraries := _libraries("scipy.linalg" in sys.modules)) is not self._limited:
                with _from_any_thread():
                    self._limits.enter_context(libraries.limit(limits=1, user_api="blas"))
                self._limited = libraries
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                with _from_any_thread():
                    self._limits.close()
                self._limited = None


serial_blas = _SerialBlas()


def map_threads(function: Callable[[T], R], items: Iterable[T], n_threads: int | None = None) -> Generator[R]:
    """Like `map`, in order, on a pool. Few items are in flight, so memory is bounded and stopping is prompt."""
    n_threads = n_threads or n_cores()
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(n_threads)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
