"""What moves on screen: one Vectors layer that is updated in place, at a fraction of the cost of a Shapes layer."""

from functools import partial

import numpy as np
from napari.layers import Image, Vectors

from napari_asm.core.arrays import Array, present
from napari_asm.core.shapes.template import Template
from napari_asm.gui.viewer import colours
from napari_asm.gui.viewer.overlays import Overlays

MOVING, BLUR = "search", "search blur"
CROSS = np.array([[[-1.0, -1.0], [1.0, 1.0]], [[-1.0, 1.0], [1.0, -1.0]]])


class PreviewLayer:
    """While it shows something, the `still` layers of the same overlays are hidden."""

    def __init__(self, overlays: Overlays, still: tuple[str, ...] = ()) -> None:
        self.overlays, self.still = overlays, still
        self.showing = False
        self._counts: list[int] = []
        self._blurred: Array | None = None

    def show(self, template: Template, shape: Array, lines: Array | None = None, marks: Array | None = None) -> None:
        """A shape, with up to one line and one mark for each of its landmarks."""
        n, size = template.n_landmarks, self.overlays.screen_pixel
        self._draw(
            (colours.SEARCH_LINE, _padded(lines, n)),
            (colours.OUTLINE, np.stack([shape, shape[template.neighbours[1]]], axis=1)),
            (colours.LANDMARK, _crosses(shape[template.is_fixed], 4 * size)),
            (colours.PIN, _padded(None if marks is None else _crosses(marks, 3 * size), 2 * n)),
        )
        self.overlays.set_visible(False, *self.still)

    def show_path(self, vertices: Array) -> None:
        """A rubber band over whatever else is shown."""
        self._draw((colours.LANDMARK, np.stack([vertices[:-1], vertices[1:]], axis=1)))

    def show_blur(self, blurred: Array | None) -> None:
        """Cover the image with a smaller, blurred copy, or uncover it."""
        if blurred is self._blurred:
            return
        self._blurred = blurred
        if blurred is None:
            self.overlays.set_visible(False, BLUR)
            return
        plane, layers = self.overlays.plane, self.overlays.viewer.layers
        layer, data = self.blur_layer(), plane.expand(blurred)
        if layer.visible and layer.data.shape == data.shape:
            layer.data[:] = data
            layer.refresh(thumbnail=False, extent=False)
            return
        layer.data, layer.affine = data.copy(), plane.matrix(max(plane.shape) / max(blurred.shape))
        for name in ("contrast_limits", "colormap", "gamma"):
            setattr(layer, name, getattr(plane.layer, name))
        if plane.layer in layers and layers.index(layer) != layers.index(plane.layer) + 1:
            layers.move(layers.index(layer), layers.index(plane.layer) + 1)
        layer.visible = True

    def hide(self) -> None:
        if self.showing:
            self.showing = False
            self.show_blur(None)
            self.overlays.set_visible(False, MOVING)
            self.overlays.set_visible(True, *self.still)

    def blur_layer(self) -> Image:
        def make(name: str, metadata: dict[str, bool], units: tuple[object, ...], **_: object) -> Image:
            plane = self.overlays.plane
            blank, look = plane.expand(np.zeros((2, 2), np.float32)), {"interpolation2d": "linear", "visible": False}
            return Image(blank, name=name, metadata=metadata, units=units, affine=plane.matrix(), rgb=False, **look)

        return self.overlays.need(BLUR, make)

    def moving_layer(self) -> Vectors:
        empty = np.empty((0, 2, self.overlays.plane.layer.ndim))
        return self.overlays.need(MOVING, partial(Vectors, empty, vector_style="line", opacity=1.0, visible=False))

    def _draw(self, *groups: tuple[str, Array]) -> None:
        """Line segments (n, 2 ends, 2) by colour. Those with a missing end are drawn with no length."""
        layer, counts = self.moving_layer(), [len(segments) for _, segments in groups]
        ends = np.concatenate([segments for _, segments in groups])
        ends[~present(ends).all(axis=1)] = 0
        vectors = self.overlays.plane.embed(ends)
        vectors[:, 1] -= vectors[:, 0]
        width = 2 * self.overlays.screen_pixel
        if not 0.8 < layer.edge_width / width < 1.25:
            layer.edge_width = width
        if counts != self._counts or layer.data.shape != vectors.shape:
            layer.data, self._counts = vectors, counts
            layer.edge_color = np.repeat([colours.rgba(colour) for colour, _ in groups], counts, axis=0)
        else:
            layer.data[:] = vectors
            layer.refresh(thumbnail=False, extent=False, highlight=False)
        self.overlays.set_visible(True, MOVING)
        self.showing = True


def _crosses(points: Array, radius: float) -> Array:
    return (points[:, None, None] + radius * CROSS).reshape(-1, 2, 2)


def _padded(segments: Array | None, count: int) -> Array:
    padded = np.full((count, 2, 2), np.nan)
    if segments is not None:
        padded[: len(segments)] = segments[:count]
    return padded
