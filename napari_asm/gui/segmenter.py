"""Segmenting any image layer with a model, without a project."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer, Shapes

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Start
from napari_asm.editing.recording import Recording, record
from napari_asm.gui.per_viewer import PerViewer
from napari_asm.gui.player import Player
from napari_asm.gui.plugin.warm_up import warm_up
from napari_asm.gui.viewer import colours
from napari_asm.gui.viewer.mouse import follow, mouse_is_free, start_gesture
from napari_asm.gui.viewer.overlays import Overlays
from napari_asm.gui.viewer.planes import LayerPlane, displayed_plane, placement
from napari_asm.gui.viewer.preview_layer import PreviewLayer
from napari_asm.gui.viewer.result_layers import SHAPE_TYPES, labels_layer, set_contours, uncertain
from napari_asm.io.model.file import load_model


class Segmenter(PerViewer):
    """Each search adds new layers, so an earlier result that the user has edited is never replaced."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self.overlays = Overlays(viewer)
        self.player = Player(PreviewLayer(self.overlays))
        self.model: Model | None = None
        self.model_name = ""
        self.pointing_at: Image | None = None
        self.result: list[Layer] = []
        self._result_on: tuple[Layer, tuple[int, ...]] | None = None
        self._result_shown = True
        viewer.mouse_drag_callbacks.append(self._on_press)

    def load(self, path: Path) -> None:
        self.jobs.start("load", lambda _: load_model(path), partial(self.use, name=path.name), "Loading the model")

    def use(self, model: Model, name: str) -> None:
        self.model, self.model_name = model, name

    def segment(self, layer: Image, start: Start | None = None) -> None:
        """Search the plane of `layer` that is on screen, then play the search."""
        if (model := self.model) is None:
            raise InputError("choose a model first")
        plane, self.pointing_at = displayed_plane(self.viewer, layer), None
        pixel_size = plane.pixel_size

        def work(progress: Progress) -> Recording:
            warm_up(progress)
            return record(model, plane.read(), pixel_size, start, progress)

        self.jobs.start("search", work, partial(self._found, plane), "Searching")

    def point_at(self, layer: Image | None) -> None:
        """Let the next click or box on `layer` start the search."""
        self.pointing_at = layer
        if layer is not None:
            self.viewer.layers.selection.active, layer.mode = layer, "pan_zoom"

    def add_labels(self) -> None:
        if self.player.recording is None:
            raise InputError("segment an image first")
        fit, plane = self.player.recording.fit, self.overlays.plane
        self.viewer.add_layer(labels_layer(plane, fit.template, fit.landmarks, f"{plane.layer.name} labels"))

    def tick(self) -> None:
        self.jobs.pump()
        self.player.tick()
        if self._result_shown == self.player.showing:
            self._result_shown = not self.player.showing
            for layer in self.result:
                layer.visible = self._result_shown

    def _found(self, plane: LayerPlane, recording: Recording) -> None:
        self.player.load(None)
        for layer in self.result:
            layer.visible = self._result_on != (plane.layer, plane.index)
        self._result_on = plane.layer, plane.index
        self.overlays.attach(plane)
        self.result, self._result_shown = self._add_result(plane, recording), False
        self.player.load(recording)
        self.player.play()
        advice = "" if recording.fit.status == "ok" else ": check it, or click the object to start from there"
        self.jobs.tell(f"Confidence {recording.fit.confidence:.2f}{advice}")

    def _add_result(self, plane: LayerPlane, recording: Recording) -> list[Layer]:
        fit, name, size = recording.fit, plane.layer.name, self.overlays.screen_pixel
        vertices, contours = plane.embed(fit.landmarks), list(fit.template.spans("closed", "open"))
        points = self.viewer.add_points(
            vertices,
            name=f"{name} landmarks",
            features={"name": list(fit.template.landmark_names), "expected_error": fit.errors},
            face_color=np.where(uncertain(fit), colours.UNCERTAIN, colours.LANDMARK).tolist(),
            size=np.where(fit.template.is_fixed, 9, 5) * size,
            border_width=0,
            visible=False,
            **placement(plane.layer),
        )
        if not contours:
            return [points]
        shapes = Shapes(ndim=plane.layer.ndim, name=f"{name} outline", visible=False, **placement(plane.layer))
        set_contours(shapes, [(vertices[span], SHAPE_TYPES[part.kind]) for part, span in contours])
        shapes.features = {"part": [part.name for part, _ in contours]}
        shapes.edge_color, shapes.face_color, shapes.edge_width = colours.OUTLINE, "transparent", 2 * size
        self.viewer.add_layer(shapes)
        return [points, shapes]

    def _on_press(self, viewer: ViewerModel, event: Any) -> Iterator[None]:
        if (layer := self.pointing_at) is None or event.button != 1 or not mouse_is_free(viewer):
            return
        with self.jobs.reporting():
            plane, live = displayed_plane(viewer, layer), self.player.live
            self.player.load(None)
            self.overlays.attach(plane)
            gesture = start_gesture(live, plane.point(event.position), partial(self.segment, layer))
            yield from follow(event, self.overlays, gesture, lambda: self.pointing_at is layer)
            live.hide()
