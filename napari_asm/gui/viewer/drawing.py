"""From what napari's polygon, lasso, path and vertex tools do on our Shapes layer to edits of the case."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Shapes

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.annotation import Outline
from napari_asm.core.shapes.template import FEWEST_LANDMARKS, Part
from napari_asm.editing import template_edits
from napari_asm.editing.draft import Draft, add_contour, reshape_contour
from napari_asm.editing.editor import Editor
from napari_asm.gui.viewer.outline_layers import OUTLINE, OutlineView, is_same
from napari_asm.gui.viewer.overlays import Overlays

CLOSED_MODES, OPEN_MODES = ("add_polygon", "add_polygon_lasso", "add_ellipse"), ("add_polyline", "add_path")


class Drawing:
    """A contour drawn click by click is saved at every click, and undone as one edit."""

    def __init__(self, editor: Editor, overlays: Overlays, is_defining: Callable[[], bool]) -> None:
        self.editor, self.overlays, self._is_defining = editor, overlays, is_defining
        self.view = OutlineView(overlays, self._connect)
        self.modes = {"closed": CLOSED_MODES[0], "open": OPEN_MODES[0]}
        self.reshaped = False
        self._before: tuple[Draft, bool] | None = None

    @property
    def in_progress(self) -> bool:
        return self._before is not None and self.overlays.get(OUTLINE) is not None

    @property
    def mode(self) -> str:
        layer = self.overlays.get(OUTLINE)
        return "" if layer is None else layer.mode

    def set_mode(self, mode: str) -> None:
        layer = self.view.shapes_layer()
        self.overlays.viewer.layers.selection.active = layer
        layer.mode = mode
        if layer.selected_data:  # or Delete would remove a contour that the user never chose
            layer.selected_data = set()

    def finish(self) -> None:
        """End the contour that is being drawn, keeping it."""
        if self.in_progress:
            self.set_mode("pan_zoom")
        self._before = None

    def follow_task(self) -> None:
        """Pick up the tool that the next step needs."""
        task = self.editor.draft.task
        to_draw = "closed" if self.editor.draft.template is None else task and task.landmark is None and task.part.kind
        self.set_mode(self.modes[to_draw] if to_draw else "pan_zoom")

    def save_so_far(self) -> None:
        layer = self.view.shapes_layer()
        if self.in_progress and layer.nshapes > len(self.view.shown) and len(layer.data[-1]) > 3:
            kind = "path" if layer.mode in OPEN_MODES else "polygon"
            self._commit_new([(layer.data[-1][:-1], kind)])

    def preview(self) -> Draft:
        """The draft with the vertices where the mouse has them now."""
        draft = self.editor.draft
        for (part, before), now in zip(self.view.shown, self.view.shapes_layer().data, strict=False):
            if part is not None and not is_same(before, now):
                draft = reshape_contour(draft, part, self._contour(now, "polygon"))
        return draft

    def _connect(self, layer: Shapes) -> None:
        self._before = None
        layer.events.data.connect(self._on_data)
        layer.events.set_data.connect(self._on_redraw)
        layer.events.mode.connect(self._on_mode)

    def _on_mode(self, event: Any) -> None:
        for kind, modes in (("closed", CLOSED_MODES), ("open", OPEN_MODES)):
            if str(event.mode) in modes:
                self.modes[kind] = str(event.mode)

    def _on_redraw(self, event: Any) -> None:
        self.reshaped = self.reshaped or (not self.view.writing and event.source.mode in ("direct", "select"))

    def _on_data(self, event: Any) -> None:
        layer, action = event.source, str(event.action)
        if self.view.writing or layer is not self.overlays.get(OUTLINE):
            return
        if action == "adding":
            self._before = self.editor.draft, self._is_defining()
        elif action in ("added", "changed", "removed"):
            with self.editor.cases.jobs.reporting():
                try:
                    self._take(layer, event.data_indices if action == "removed" else ())
                finally:
                    self._before, self.view.stale = None, True

    def _take(self, layer: Shapes, removed: tuple[int, ...]) -> None:
        gone = [part for number, (part, _) in enumerate(self.view.shown) if number in removed and part]
        self.view.shown = [pair for number, pair in enumerate(self.view.shown) if number not in removed]
        draft, known = self.preview(), len(self.view.shown)
        gone += [part for part, _ in self.view.shown[layer.nshapes :] if part]
        parts = [part for part, _ in self.view.shown] + [None] * layer.nshapes
        self.view.shown = [(part, data.copy()) for part, data in zip(parts, layer.data, strict=False)]
        if layer.nshapes > known:
            self.editor.cases.jobs.post(self.follow_task)
            self._commit_new(list(zip(layer.data[known:], layer.shape_type[known:], strict=True)))
        elif gone or draft is not self.editor.draft:
            self.editor.commit(self._without(draft, gone))

    def _without(self, draft: Draft, parts: list[Part]) -> Draft:
        for part in parts:
            draft = (
                template_edits.remove_part(draft, part) if self._is_defining() else draft.with_outline(part, Outline())
            )
        return draft.with_pins(()) if parts else draft

    def _commit_new(self, shapes: list[tuple[Array, str]]) -> None:
        before, is_defining = self._before or (self.editor.draft, self._is_defining())
        draft = before
        for vertices, kind in shapes:
            contour, closed = self._contour(vertices, kind), kind not in ("path", "line")
            if len(np.unique(contour, axis=0)) < FEWEST_LANDMARKS["closed" if closed else "open"]:
                raise InputError("that contour has too few points")
            draft = template_edits.add_part(draft, contour, closed) if is_defining else add_contour(draft, contour)
        self.editor.commit(draft, amend=self.editor.draft is not before)

    def _contour(self, vertices: Array, kind: str) -> Array:
        plane = self.overlays.plane
        if not plane.holds(vertices):
            raise InputError("that was drawn off the case's plane")
        points = vertices[:, list(plane.axes)].astype(float)
        if kind != "ellipse":
            return points
        angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)[:, None]
        return (
            points.mean(axis=0)
            + (np.cos(angles) * (points[1] - points[0]) + np.sin(angles) * (points[3] - points[0])) / 2
        )
