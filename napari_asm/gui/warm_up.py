"""Having numba installed makes napari compile at its first Shapes layer. Jobs call this so the GUI thread need not."""

import threading
from functools import cache

from napari.layers import Shapes

from napari_asm.core.progress import Progress

_lock = threading.Lock()


def warm_up(progress: Progress) -> None:
    progress("napari compiles its drawing tools, once", 0.0)
    with _lock:
        _compile()


@cache
def _compile() -> None:
    Shapes()  # only an empty one compiles everything
