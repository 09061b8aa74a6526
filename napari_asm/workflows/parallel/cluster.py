"""A task on a Dask cluster whose workers see the same files as this machine."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress, silent

T = TypeVar("T")
R = TypeVar("R")
CONNECT_SECONDS = 10
WORKER_SECONDS = 300
LARGEST_CHUNK = 8


def run_on_cluster(
    task: Callable[[T, Progress], R], items: Sequence[T], address: str, shared: Path, progress: Progress
) -> Generator[R]:
    """The task is sent once, and the scheduler keeps it for workers that join or restart.

    Workers must see the file `shared`. `progress` is only asked whether to go on waiting.
    """
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: install this package with its [dask] extra") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there: {error}") from None
    try:
        yield from _results(client, task, items, shared, progress)
    except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
        raise InputError(f"{address}: the cluster could not finish the job: {error}") from None
    finally:
        client.close()


def _results(client: Any, task: Any, items: Sequence[Any], shared: Path, progress: Progress) -> Iterator[Any]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        loaded = client.submit(pickle.loads, pickle.dumps(task), pure=False)
    start, pending = 0, deque[Any]()
    while start < len(items) or pending:
        n_threads = max(sum(client.nthreads().values()), 1)
        while start < len(items) and len(pending) < 4 * n_threads:
            size = max(1, min(LARGEST_CHUNK, (len(items) - start) // (4 * n_threads)))
            pending.append(client.submit(_run_chunk, loaded, items[start : start + size], shared, pure=False))
            start += size
        for _ in range(min(n_threads, len(pending))):
            yield from _wait(client, pending.popleft(), progress)


def _wait(client: Any, future: Any, progress: Progress) -> list[Any]:
    seconds_alone = 0
    while seconds_alone < WORKER_SECONDS:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            seconds_alone = 0 if client.nthreads() else seconds_alone + 1
            progress("Waiting for a worker to join" if seconds_alone else "Running on the cluster", 0.0)
    raise OSError(f"it has had no worker for {WORKER_SECONDS} seconds")


def _run_chunk(task: Any, items: Sequence[Any], shared: Path) -> list[Any]:
    if not shared.exists():
        raise InputError(f"{shared.parent}: a Dask worker cannot see this folder; put it on storage that they share")
    return [task(item, silent) for item in items]
