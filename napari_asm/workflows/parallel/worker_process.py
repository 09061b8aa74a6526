"""A second Python process that runs a task for this one.

`multiprocessing` would start it by running the user's script again, which fails unless that has a main guard. The
helper ends when its pipe closes, so it never outlives a killed parent by more than one chunk.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from napari_asm.core.progress import silent

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class HelperLost(Exception):
    """The helper ended, or its task raised. The caller runs the chunk itself, and so meets any error first-hand."""


class Helper:
    """Calls `on_ready` with itself, from another thread, once it has loaded the task."""

    def __init__(self, task: Callable[..., Any], on_ready: Callable[["Helper"], None]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )

        def load() -> None:
            with suppress(HelperLost):
                self._ask(task)
                on_ready(self)

        threading.Thread(target=load, daemon=True).start()

    def run(self, items: Sequence[Any]) -> list[Any]:
        return self._ask(items)

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()

    def _ask(self, request: object) -> Any:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            pickle.dump(request, requests)
            requests.flush()
            return pickle.load(answers)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            raise HelperLost from error


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Keep BLAS and OpenCV from starting threads of their own while every core already has an item."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)


def serve() -> None:
    """The helper's side. What libraries print goes to stderr, so that it cannot mix with the answers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    cv2.setNumThreads(1)
    task, results = pickle.load(sys.stdin.buffer), []  # type: ignore[var-annotated]
    while True:
        pickle.dump(results, answers)
        answers.flush()
        results = [task(item, silent) for item in pickle.load(sys.stdin.buffer)]
