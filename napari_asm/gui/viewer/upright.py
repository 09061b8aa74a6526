"""Showing an image that states its direction as radiologists see it, whatever order it is stored in.

The view is turned, never the data. A `direction` has a letter for each of the viewer's last axes.
"""

import numpy as np
from napari.components import ViewerModel

from napari_asm.core.imaging.direction import reorientation, to_standard

FROM_THE_FEET = "IPL"
"""The direction of a volume that napari's usual camera shows without mirroring it."""
OBLIQUE, HEAD_UP = np.array([0.3, 0.85, 0.45]), np.array([-1.0, 0.0, 0.0])
"""In that direction, the first look at a volume: from the front, and a little from above and the right."""


def turn_upright(viewer: ViewerModel, direction: str | None) -> None:
    """Put the head and the front up, and the patient's left and back to the right; in 3-D, only undo any mirroring."""
    dims, orientation = viewer.dims, ["towards", "down", "right"]
    if direction and min(dims.displayed) >= dims.ndim - len(direction):
        shown = "".join(direction[axis - dims.ndim] for axis in dims.displayed)
        if dims.ndisplay == 3:
            orientation[0] = "away" if reorientation(shown, FROM_THE_FEET).mirrors else "towards"
        else:
            turn = to_standard(shown)
            orientation[1:] = "up" if turn.flips[0] else "down", "left" if turn.flips[1] else "right"
            if turn.axes[0]:
                dims.transpose()
    if list(map(str, viewer.scene.camera.orientation)) != orientation:
        viewer.scene.camera.orientation = tuple(orientation)


def look_from_the_front(viewer: ViewerModel, direction: str | None) -> None:
    """Aim the 3-D display, whose axes must be in their own order."""
    turn = reorientation(FROM_THE_FEET, direction).linear if direction and len(direction) == 3 else np.eye(3)
    viewer.scene.camera.set_view_direction(tuple(OBLIQUE @ turn), tuple(HEAD_UP @ turn))
