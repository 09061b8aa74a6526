"""From what napari's polygon, lasso, path and vertex tools do on our Shapes layer to `editing`'s contours."""

from functools import partial
from typing import Any

import numpy as np
from napari.layers import Shapes

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.editing.front import Front
from napari_asm.editing.outliner import Outliner
from napari_asm.editing.view import ContourKey, Pen
from napari_asm.gui.viewer.outline_layers import OUTLINE, OutlineLayers, is_same
from napari_asm.io.annotations.records import ellipse

PENS = {"add_polygon": "polygon", "add_polygon_lasso": "lasso", "add_polyline": "path", "add_path": "path"}
MODES = {"polygon": "add_polygon", "lasso": "add_polygon_lasso", "path": "add_polyline", None: "pan_zoom"}


class Pens:
    """The tools of our Shapes layer. The `front`'s outliner hears of what they do."""

    def __init__(self, layers: OutlineLayers, front: Front) -> None:
        self.layers, self.overlays, self.front = layers, layers.overlays, front

    @property
    def pen(self) -> str:
        layer = self.overlays.get(OUTLINE)
        return "" if layer is None or layer.mode == "pan_zoom" else PENS.get(layer.mode, layer.mode)

    def set_pen(self, pen: Pen | None) -> None:
        if (layer := self.overlays.get(OUTLINE)) is not None:
            self.overlays.viewer.layers.selection.active = layer
            if self.pen != (pen or ""):
                layer.mode = MODES[pen]
            layer.help = ""  # napari's list of its own tools' keys; ours are in the dock
            if layer.selected_data:  # or Delete would remove a contour that the user never chose
                layer.selected_data = set()

    def connect(self, layer: Shapes) -> None:
        layer.events.data.connect(self._on_data)
        layer.events.set_data.connect(self._on_redraw)

    def save_so_far(self, outliner: Outliner) -> None:
        """Hand over the vertices that have been clicked. The last one only follows the mouse."""
        layer = self.layers.shapes_layer()
        if outliner.drawing.in_progress and layer.nshapes > len(self.layers.shown) and len(layer.data[-1]) > 3:
            outliner.drawing.add(self._contour(layer.data[-1][:-1]), self.pen != "path", finished=False)

    def _listener(self, layer: Shapes) -> Outliner | None:
        return None if self.layers.writing or layer is not self.overlays.get(OUTLINE) else self.front.outliner

    def _on_redraw(self, event: Any) -> None:
        outliner = self._listener(event.source)
        if outliner and outliner.pressed and event.source.mode in ("direct", "select"):
            with outliner.jobs.reporting():
                outliner.canvas.follow(outliner.drawing.reshaped(self._changed(), follow=False))

    def _on_data(self, event: Any) -> None:
        if (outliner := self._listener(event.source)) is None:
            return
        if str(event.action) == "adding":
            outliner.jobs.attempt(outliner.drawing.begin)
        elif str(event.action) in ("added", "changed", "removed"):
            removed = event.data_indices if str(event.action) == "removed" else ()
            outliner.canvas.redraw()
            outliner.jobs.attempt(partial(self._take, outliner, event.source, removed))

    def _take(self, outliner: Outliner, layer: Shapes, removed: tuple[int, ...]) -> None:
        layers, drawing = self.layers, outliner.drawing
        gone = [key for number, (key, _) in enumerate(layers.shown) if number in removed and key]
        layers.shown = [pair for number, pair in enumerate(layers.shown) if number not in removed]
        gone += [key for key, _ in layers.shown[layer.nshapes :] if key]
        try:
            if outliner.problem:
                raise InputError(outliner.problem)
            changed, known = self._changed(), len(layers.shown)
            keys = [key for key, _ in layers.shown] + [None] * layer.nshapes
            layers.shown = [(key, data.copy()) for key, data in zip(keys, layer.data, strict=False)]
            for vertices, kind in zip(layer.data[known:], layer.shape_type[known:], strict=True):
                drawing.add(self._contour(vertices, kind), kind not in ("path", "line"))
            if layer.nshapes <= known and (changed or gone):
                outliner.editor.commit(drawing.reshaped(changed, gone))
        finally:
            drawing.end()

    def _changed(self) -> dict[ContourKey, Array]:
        pairs = zip(self.layers.shown, self.layers.shapes_layer().data, strict=False)
        return {key: self._contour(now) for (key, before), now in pairs if key and not is_same(before, now)}

    def _contour(self, vertices: Array, kind: str = "polygon") -> Array:
        """A shape's vertices in the image's indices, which in a volume lie exactly on one slice."""
        plane = self.overlays.plane
        points = vertices[:, list(plane.axes)].astype(float)
        across = int(np.ptp(points, axis=0).argmin())
        if not plane.holds(vertices) or (len(plane.axes) == 3 and np.ptp(points[:, across]) > 0.5):
            raise InputError("that was drawn off the slice")
        if kind == "ellipse":
            points = ellipse(points.mean(axis=0), (points[1] - points[0]) / 2, (points[3] - points[0]) / 2)
        if len(plane.axes) == 3:
            points[:, across] = round(points[0, across])
        return points
