"""Showing an image that states its direction as radiologists see it, whatever order it is stored in."""

from napari.components import ViewerModel

from napari_asm.core.imaging.direction import to_standard

AS_STORED = ("down", "right")


def turn_upright(viewer: ViewerModel, direction: str | None) -> None:
    """Turn the view, never the data: head and front up, the patient's left and back to the right.

    `direction` has a letter for each of the viewer's last axes.
    """
    dims, orientation = viewer.dims, AS_STORED
    if direction and dims.ndisplay == 2 and min(dims.displayed) >= dims.ndim - len(direction):
        turn = to_standard("".join(direction[axis - dims.ndim] for axis in dims.displayed))
        orientation = "up" if turn.flips[0] else "down", "left" if turn.flips[1] else "right"
        if turn.axes[0]:
            dims.transpose()
    if tuple(map(str, viewer.scene.camera.orientation2d)) != orientation:
        viewer.scene.camera.orientation2d = orientation
