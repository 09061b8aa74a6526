"""A task on a Dask cluster whose workers see the same files as this machine."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress, silent
from napari_asm.workflows.parallel.local import CHUNK

T = TypeVar("T")
R = TypeVar("R")
CONNECT_SECONDS = 10
WORKER_SECONDS = 300
"""How long a job waits for a cluster that has no worker, as when its machines are still queued."""


def run_on_cluster(
    task: Callable[[T, Progress], R],
    items: Sequence[T],
    address: str,
    shared: Path,
    crashed: Callable[[T], R],
    progress: Progress,
) -> Generator[R]:
    """The results from the cluster at `address`, whose workers must see the file `shared`.

    The task is sent once, and the scheduler keeps it for workers that join or restart. `progress` is only asked
    whether to go on waiting.
    """
    try:
        import distributed
    except ImportError:
        raise InputError("a cluster needs Dask: install this package with its [dask] extra") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there: {error}") from None
    try:
        yield from _results(client, task, items, shared, crashed, progress)
    except (distributed.CancelledError, OSError) as error:
        raise InputError(f"{address}: the cluster could not finish the job: {error}") from None
    finally:
        client.close()


def _results(
    client: Any, task: Any, items: Sequence[Any], shared: Path, crashed: Any, progress: Progress
) -> Iterator[Any]:
    from distributed import KilledWorker

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        loaded = client.submit(pickle.loads, pickle.dumps(task), pure=False)

    def submit(chunk: Sequence[Any]) -> Any:
        return client.submit(_run_chunk, loaded, chunk, shared, pure=False)

    def collect(chunk: Sequence[Any], future: Any) -> Iterator[Any]:
        """A chunk that killed its workers is run again item by item, since Dask may blame a bystander."""
        try:
            yield from _wait(client, future, progress)
        except KilledWorker:
            for item in chunk:
                try:
                    yield from _wait(client, submit([item]), progress)
                except KilledWorker:
                    yield crashed(item)

    start, pending = 0, deque[Any]()
    while start < len(items) or pending:
        n_threads = max(sum(client.nthreads().values()), 1)
        while start < len(items) and len(pending) < 4 * n_threads:
            size = max(1, min(CHUNK, (len(items) - start) // (4 * n_threads)))
            pending.append((items[start : start + size], submit(items[start : start + size])))
            start += size
        for _ in range(min(n_threads, len(pending))):
            yield from collect(*pending.popleft())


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
