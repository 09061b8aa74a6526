"""Having numba installed makes napari compile at its first Shapes layer. Jobs call this so the GUI thread need not."""

import threading
from functools import cache

import numpy as np
from napari.layers import Points, Shapes, Vectors

from napari_asm.core.progress import Progress

_lock = threading.Lock()


def warm_up(progress: Progress) -> None:
    progress("Preparing the drawing tools", 0.0)
    with _lock:
        _make_layers()


@cache
def _make_layers() -> None:
    corners = np.array([[0.0, 0.0], [0.0, 9.0], [4.0, 4.0], [9.0, 9.0], [9.0, 0.0]])
    shapes = Shapes([corners, corners], shape_type=["polygon", "path"])
    shapes.selected_data = {0, 1}
    Points(corners)
    Vectors(np.stack([corners, corners], axis=1))
