"""The Shapes and Points layers that show a draft."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Points, Shapes

from napari_asm.core.arrays import Array, present
from napari_asm.core.shapes.template import Part
from napari_asm.editing.draft import Draft
from napari_asm.gui.viewer import colours
from napari_asm.gui.viewer.overlays import Overlays
from napari_asm.gui.viewer.result_layers import SHAPE_TYPES, set_contours

OUTLINE, LANDMARKS = "outline", "landmarks"
LABEL = {"string": "name", "size": 9, "color": colours.NAME, "anchor": "upper_left"}


class OutlineView:
    """`shown` pairs each shape of the Shapes layer with its part. While `writing`, the layers' events are our own."""

    def __init__(self, overlays: Overlays, on_new_shapes: Callable[[Shapes], object]) -> None:
        self.overlays, self._on_new_shapes = overlays, on_new_shapes
        self.shown: list[tuple[Part | None, Array]] = []
        self.writing, self.stale = False, True
        self._size = 1.0
        self._sizes: Array = np.empty(0)

    @property
    def is_whole(self) -> bool:
        return self.overlays.get(OUTLINE) is not None and self.overlays.get(LANDMARKS) is not None

    def shapes_layer(self) -> Shapes:
        def make(**where: Any) -> Shapes:
            look = {"edge_color": colours.OUTLINE, "face_color": "transparent", "opacity": 1.0}
            layer, self.shown, self.stale = Shapes(ndim=self.overlays.plane.layer.ndim, **look, **where), [], True
            self._on_new_shapes(layer)
            return layer

        return self.overlays.need(OUTLINE, make)

    def points_layer(self) -> Points:
        def make(**where: Any) -> Points:
            look = {"features": {"name": np.empty(0, object)}, "text": LABEL, "border_color": "black"}
            layer, self.stale = Points(ndim=self.overlays.plane.layer.ndim, **look, **where), True
            layer.events.data.connect(self._put_back)
            layer.events.mode.connect(self._put_back)
            return layer

        return self.overlays.need(LANDMARKS, make)

    def show_contours(self, draft: Draft, accepted: bool) -> None:
        """The layer is left alone, with its selection, if it holds these contours already."""
        layer, colour = self.shapes_layer(), colours.ACCEPTED if accepted else colours.OUTLINE
        plane = self.overlays.plane
        contours = [(p, plane.embed(o.contour)) for p, o in draft.outlined if p.kind != "points" and len(o.contour) > 1]
        types = [SHAPE_TYPES[part.kind] if len(vertices) > 2 else "path" for part, vertices in contours]
        self.writing = True
        if types != layer.shape_type or not all(map(is_same, layer.data, (vertices for _, vertices in contours))):
            set_contours(layer, [(vertices, kind) for (_, vertices), kind in zip(contours, types, strict=True)])
        if contours and not (layer.edge_color.round(2) == np.round(colours.rgba(colour), 2)).all():
            layer.edge_color = colour
        self.shown = [(part, data.copy()) for (part, _), data in zip(contours, layer.data, strict=True)]
        self._set_width(layer)
        self.writing = False

    def show_landmarks(self, draft: Draft, uncertain: Array | None = None) -> None:
        layer = self.points_layer()
        points, names, self._sizes, faces = _marks(draft, uncertain)
        self.writing = True
        layer.mode, layer.selected_data = "pan_zoom", set()
        with layer.events.set_data.blocker(), layer.events.highlight.blocker():
            layer.data = self.overlays.plane.embed(points)
            if len(points):
                layer.features, layer.border_width = {"name": names}, np.where(self._sizes > 5, 0.12, 0.0)
                layer.size, layer.face_color = self._sizes * self.overlays.screen_pixel, faces
        layer.refresh(thumbnail=False, extent=False)
        self.writing = False

    def follow_zoom(self) -> None:
        """Keep lines and points about the same size on screen."""
        if self.is_whole and not 0.8 < self.overlays.screen_pixel / self._size < 1.25:
            self._set_width(self.shapes_layer())
            if len(self._sizes) == len(self.points_layer().data) > 0:
                self.points_layer().size = self._sizes * self._size

    def _set_width(self, layer: Shapes) -> None:
        self._size = self.overlays.screen_pixel
        if any(not 0.8 < width / (2 * self._size) < 1.25 for width in [*layer.edge_width, layer.current_edge_width]):
            layer.current_edge_width = layer.edge_width = 2 * self._size
            layer.refresh(thumbnail=False, extent=False)

    def _put_back(self, event: Any) -> None:
        """The landmarks follow from the annotation, so napari's own point tools and Delete cannot change them."""
        self.stale = self.stale or not self.writing


def is_same(shown: Array, vertices: Array) -> bool:
    """Equal, given that a Shapes layer keeps float32."""
    return shown.shape == vertices.shape and np.allclose(shown, vertices, rtol=1e-6, atol=1e-4)


def _marks(draft: Draft, uncertain: Array | None) -> tuple[Array, Array, Array, Array]:
    """The position, label, size on screen and colour of each equidistant point, fixed landmark and pin."""
    marks: list[tuple[Array, str, float, str]] = []
    for part, span in draft.template.spans() if draft.template else ():
        doubts = np.zeros(part.n_landmarks, bool) if uncertain is None else uncertain[span]
        faces = [colours.UNCERTAIN if doubt else colours.LANDMARK for doubt in doubts]
        dot = 5 if part.n_landmarks <= 120 else 2
        marks += [
            (point, "", dot * (1.5 if doubts[n] else 1), faces[n])
            for n, point in enumerate(draft.shape[span])
            if n not in part.fixed
        ]
        if outline := draft.annotation.outlines.get(part.name):
            placed = zip(outline.fixed, part.names, part.fixed, strict=False)
            marks += [(point, f"  {name}", 11, faces[index]) for point, name, index in placed]
    marks += [(np.array(pin.position), "", 12, colours.PIN) for pin in draft.annotation.pins]
    marks = [mark for mark in marks if present(mark[0])]
    points, names, sizes, fills = zip(*marks, strict=True) if marks else ((), (), (), ())
    rgba = np.array([colours.rgba(face) for face in fills])
    return np.reshape(points, (-1, 2)), np.array(names, object), np.array(sizes, float), rgba
