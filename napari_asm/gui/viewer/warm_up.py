"""Having numba installed makes napari compile at its first Shapes layer. Jobs call this so the GUI thread need not."""

import threading
from functools import cache

import numpy as np
from napari.layers import Image, Points, Shapes

from napari_asm.core.progress import Progress
from napari_asm.editing.jobs import Jobs

_lock = threading.Lock()


def start_warming_up(jobs: Jobs) -> None:
    Points()  # the first layer loads napari's table of units, which a second thread would find half filled
    jobs.start("warm up", warm_up, bool, "Starting")


def warm_up(progress: Progress) -> None:
    progress("napari compiles its drawing tools, once", 0.0)
    with _lock:
        _compile()


@cache
def _compile() -> None:
    Shapes()  # only an empty one compiles everything
    Image(np.zeros((64, 64), np.uint8))  # imports what thumbnails need
