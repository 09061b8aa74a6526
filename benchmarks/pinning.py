"""What the simulated user's drags do, with a model and without."""

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.pins import Pin
from tests.support.simulated_drags import worst_place

__all__ = ["drag_vertex", "worst_place"]


def drag_vertex(shape: Array, pin: Pin) -> Array:
    """What the same drag does without a model: the vertex grabbed moves, and nothing else."""
    moved = shape.copy()
    held = np.hypot(*(shape - (pin.grabbed or pin.position)).T).argmin()
    moved[held if pin.landmark is None else pin.landmark] = pin.position
    return moved
