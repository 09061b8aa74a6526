"""Serve requests from standard input until it closes."""

import json
import os
import queue
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO

from napari_asm.engine.front import EngineFront


def serve(requests: Iterable[str], replies: IO[str]) -> None:
    """Handle each request in turn, and write the state whenever it has changed."""
    inbox: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    front, done = EngineFront(), 0
    front.jobs.wake = partial(inbox.put, None)

    def listen() -> None:
        for line in requests:
            inbox.put(line)
        inbox.put("")

    @contextmanager
    def surviving() -> Iterator[None]:
        """A fault of ours costs the user one action, and not the pins that they have set."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            front.jobs.tell(f"{type(error).__name__}: {error}", failed=True)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        due, line = None, None
        with surviving():
            due = front.jobs.pump()
        with surviving():
            if state := front.news():
                print(json.dumps({"done": done, **state}), file=replies, flush=True)
        with suppress(queue.Empty):
            line = inbox.get(timeout=due)
        if line == "":
            return front.cancel()
        if line:
            request = json.loads(line)
            done = request.pop("number")
            with surviving():
                front.jobs.attempt(partial(getattr(front, request.pop("do")), **request))


def main() -> None:
    """Serve on copies of the standard streams, so that nothing a library prints or reads disturbs them."""
    requests, replies = (os.fdopen(os.dup(n), mode, encoding="utf-8") for n, mode in ((0, "r"), (1, "w")))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(sys.stderr.fileno(), 1)
    serve(requests, replies)


if __name__ == "__main__":
    main()
