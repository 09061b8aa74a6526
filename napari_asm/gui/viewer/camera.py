"""Where the viewer looks from."""

import numpy as np
from napari.components import ViewerModel

from napari_asm.core.imaging.direction import reorientation, to_standard
from napari_asm.editing.view import Slice
from napari_asm.gui.viewer.planes import LayerPlane

FROM_THE_FEET = "IPL"
"""The direction of a volume that napari's usual camera shows without mirroring it."""
OBLIQUE, HEAD_UP = np.array([0.3, 0.85, 0.45]), np.array([-1.0, 0.0, 0.0])
"""In that direction, the first look at a volume: from the front, and a little from above and the right."""


class Camera:
    """The camera, turned so that an image which states its direction is seen as radiologists see it.

    The view is turned, never the data. One that we have never turned is left as the user has it.
    """

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self._direction: str | None = None
        self._turned_for: set[int] = set()

    def follow(self, direction: str | None) -> None:
        """Put the head and the front up, and the patient's left and back to the right; in 3-D, undo any mirroring.

        `direction` has a letter for each of the viewer's last axes.
        """
        if not direction and not self._direction:
            return
        dims, orientation = self.viewer.dims, ["towards", "down", "right"]
        self._direction, self._turned_for = direction, set(dims.displayed)
        if direction and min(dims.displayed) >= dims.ndim - len(direction):
            shown = "".join(direction[axis - dims.ndim] for axis in dims.displayed)
            if dims.ndisplay == 3:
                orientation[0] = "away" if reorientation(shown, FROM_THE_FEET).mirrors else "towards"
            else:
                turn = to_standard(shown)
                orientation[1:] = "up" if turn.flips[0] else "down", "left" if turn.flips[1] else "right"
                if turn.axes[0]:
                    dims.transpose()
        if list(map(str, self.viewer.scene.camera.orientation)) != orientation:
            self.viewer.scene.camera.orientation = tuple(orientation)

    def follow_axes(self) -> None:
        """Turn again if other axes have come on screen."""
        if set(self.viewer.dims.displayed) != self._turned_for:
            self.follow(self._direction)

    def look_at(self, plane: LayerPlane, where: Slice | None) -> None:
        """Show a slice of a volume, or with None the volume or the plane's stack in 3-D."""
        dims, layer = self.viewer.dims, plane.layer
        if len(plane.axes) == 2:
            plane = LayerPlane(layer, tuple(range(layer.ndim))[-3:], plane.index[:-1])
        axes = [dims.ndim - layer.ndim + axis for axis in plane.axes]
        shown = axes if where is None else [axes[where.axis], *np.delete(axes, where.axis).tolist()]
        dims.order = (*(axis for axis in range(dims.ndim) if axis not in axes), *shown)
        dims.ndisplay = 3 if where is None else 2
        self.follow(self._direction)
        fit_view(self.viewer, plane)
        if where is None:
            known = self._direction if len(self._direction or "") == 3 else None
            turn = reorientation(FROM_THE_FEET, known or FROM_THE_FEET).linear
            self.viewer.scene.camera.set_view_direction(tuple(OBLIQUE @ turn), tuple(HEAD_UP @ turn))
        else:
            point = layer.data_to_world(plane.embed(np.eye(3)[where.axis] * where.position))
            dims.set_point(axes[where.axis], point[plane.axes[where.axis]])


def fit_view(viewer: ViewerModel, plane: LayerPlane) -> None:
    """napari's `fit_to_view` takes in hidden layers, or fails if one has more axes than the layer it is given."""
    dims, camera = viewer.dims, viewer.scene.camera
    corners = plane.embed(np.array(list(np.ndindex(*[2] * len(plane.axes)))) * plane.shape - 0.5)
    world = np.array([plane.layer.data_to_world(corner) for corner in corners])[
        :, np.subtract(dims.displayed, dims.ndim)
    ]
    camera.center = tuple(world.mean(axis=0))
    extent = np.ptp(world, axis=0)
    camera.zoom = 0.95 * float(np.min(viewer.canvas.size / (extent if dims.ndisplay == 2 else 1.2 * extent.max())))
