"""The Shapes and Points layers that show a scene at rest."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from napari.layers import Points, Shapes

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.contours import path_of
from napari_asm.editing.canvas import colours
from napari_asm.editing.view import Caption, ContourKey, Mark, Stroke
from napari_asm.gui.viewer.overlays import Overlays, reslice

OUTLINE, LANDMARKS, NAMES = "outline", "landmarks", "names"
HALO = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1), (0, 0)])
"""napari's text has no outline, so it is written in black at these offsets in screen pixels, and then in colour."""
MOST_NAMES = 60
"""More names than this would cover the image, and take long to draw."""


class OutlineLayers:
    """`shown` pairs each shape of the Shapes layer with its key. While `writing`, the layers' events are our own."""

    def __init__(
        self, overlays: Overlays, on_new: Callable[[Shapes], object], on_meddling: Callable[[], object]
    ) -> None:
        self.overlays, self._on_new, self._on_meddling = overlays, on_new, on_meddling
        self.shown: list[tuple[ContourKey | None, Array]] = []
        self.writing = False

    def shapes_layer(self) -> Shapes:
        def make(**where: Any) -> Shapes:
            look = {"edge_color": colours.part_colour(0), "face_color": "transparent", "opacity": 1.0}
            layer, self.shown = Shapes(ndim=self.overlays.plane.layer.ndim, **look, **where), []
            self._on_new(layer)
            return layer

        return self.overlays.need(OUTLINE, make)

    def points_layer(self, role: str = LANDMARKS) -> Points:
        def make(**where: Any) -> Points:
            look = {"border_color": "black", "border_width": 0.15, "blending": "translucent_no_depth"}
            if role == NAMES:
                look |= {"face_color": "transparent", "border_width": 0, "size": 0}
            layer = Points(ndim=self.overlays.plane.layer.ndim, **look, **where)
            layer.events.data.connect(self._put_back)
            layer.events.mode.connect(self._put_back)
            return layer

        return self.overlays.need(role, make)

    def show(self, strokes: Sequence[Stroke], marks: Sequence[Mark], captions: Sequence[Caption]) -> None:
        self.writing = True
        try:
            self._show_contours(strokes)
            self._show_marks(marks)
            self._show_captions(captions if len(captions) <= MOST_NAMES else ())
        finally:
            self.writing = False

    def _show_contours(self, strokes: Sequence[Stroke]) -> None:
        """The layer is left alone, with its selection, if it holds these contours already."""
        layer, width = self.shapes_layer(), self.overlays.line_width
        contours = [self.overlays.plane.embed(stroke.points) for stroke in strokes]
        types = ["polygon" if stroke.closed and len(stroke.points) > 2 else "path" for stroke in strokes]
        if types != layer.shape_type or not all(map(is_same, layer.data, contours)):
            try:
                layer.data = list(zip(contours, types, strict=True))
            except RuntimeError:  # napari fails to fill a few polygons that cross themselves
                layer.data = [(path_of(own, one.closed), "path") for own, one in zip(contours, strokes, strict=True)]
        wanted = np.array([colours.rgba(stroke.colour) for stroke in strokes])
        if strokes and not np.allclose(layer.edge_color, wanted, atol=0.01):
            layer.edge_color = wanted
        if strokes and (parts := [one.key and one.key[0] for one in strokes]) != list(layer.features.get("part", ())):
            layer.features = {"part": parts}
        self.shown = [(stroke.key, data.copy()) for stroke, data in zip(strokes, layer.data, strict=True)]
        layer.current_edge_width = width * np.sqrt(self.overlays.stretch)
        if any(not 0.8 < own / width < 1.25 for own in layer.edge_width):
            layer.edge_width = width
            layer.refresh(thumbnail=False, extent=False)

    def _show_marks(self, marks: Sequence[Mark]) -> None:
        layer = self.points_layer()
        with layer.events.set_data.blocker(), layer.events.highlight.blocker():
            if self._put(layer, [mark.position for mark in marks]):
                layer.size = np.array([mark.size for mark in marks]) / self._zoom(layer)
                layer.face_color = np.array([colours.rgba(mark.colour) for mark in marks])
        layer.refresh(thumbnail=False, extent=False)

    def _show_captions(self, captions: Sequence[Caption]) -> None:
        layer, step = self.points_layer(NAMES), self.overlays.screen_pixel
        if not captions and not len(layer.data):
            return
        halo = step * (HALO @ np.eye(len(step))[self.overlays.screen_axes])
        with layer.events.set_data.blocker(), layer.events.highlight.blocker():
            if self._put(layer, [one.position + offset for offset in halo for one in captions]):
                inks = [colours.HALO] * len(captions) * (len(HALO) - 1) + [one.colour for one in captions]
                texts = {"array": [one.text for one in captions] * len(HALO), "default": ""}
                layer.text = {"string": texts, "color": {"array": inks, "default": colours.HALO}, "size": 9}
        layer.refresh(thumbnail=False, extent=False)

    def _put(self, layer: Points, positions: Sequence[Array]) -> bool:
        plane = self.overlays.plane
        layer.mode, layer.selected_data = "pan_zoom", set()
        if len(positions) or len(layer.data):
            layer.data = plane.embed(np.reshape(positions, (-1, len(plane.axes))))
            reslice(layer)
        return bool(len(positions))

    def _zoom(self, layer: Points) -> float:
        """Screen pixels to a unit of a point's size, which napari scales as it does the layer's last axis."""
        return self.overlays.viewer.scene.camera.zoom * abs(layer.scale[-1])

    def _put_back(self, event: Any) -> None:
        """The landmarks follow from the annotation, so napari's own point tools and Delete cannot change them."""
        if not self.writing and event.source in self.overlays.layers.values():
            self._on_meddling()


def is_same(shown: Array, vertices: Array) -> bool:
    """Equal, given that a Shapes layer keeps float32."""
    return shown.shape == vertices.shape and np.allclose(shown, vertices, rtol=1e-6, atol=1e-4)
