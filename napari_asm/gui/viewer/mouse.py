"""From napari's mouse events to `editing`'s gestures, and to window and level."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.components import ViewerModel

from napari_asm.core.arrays import Array
from napari_asm.editing.outliner import Outliner
from napari_asm.editing.view import Gesture
from napari_asm.gui.viewer.contrast import dragged, first_window, set_window
from napari_asm.gui.viewer.outline_layers import OUTLINE
from napari_asm.gui.viewer.overlays import OURS
from napari_asm.gui.viewer.pens import Pens

CLICK_PIXELS = 3
"""A press that moves less than this on screen is a click."""


class Mouse:
    """One view's share of the mouse. It leaves it to any tool of napari's that is in use, and to another view."""

    def __init__(self, pens: Pens) -> None:
        self.pens, self.overlays = pens, pens.overlays
        self._press: object = None

    def on_press(self, viewer: ViewerModel, event: Any) -> Iterator[None]:
        outliner, active = self.pens.front.outliner, viewer.layers.selection.active
        if outliner is None or outliner.problem:
            return
        if active is not None and active.metadata.get(OURS, id(self.overlays)) != id(self.overlays):
            return
        if active is None or active.mode == "pan_zoom":
            gesture = Gesture() if event.handled else self._gesture(outliner, event)
        elif active is self.overlays.get(OUTLINE):
            gesture = outliner.lend_mouse(lambda: self.pens.save_so_far(outliner))
        else:
            return
        press = self._press = object()
        try:
            yield from self._follow(event, gesture)
        finally:
            if self._press is press:  # a press whose release was lost is closed only once the next has begun
                gesture.end()

    def _gesture(self, outliner: Outliner, event: Any) -> Gesture:
        gesture = outliner.grab(self._point(event), button=event.button, shift="Shift" in event.modifiers)
        is_tool = outliner.tool == "contrast" and event.button == 1
        if not is_tool and (event.button != 2 or outliner.canvas.sight.is_3d):
            return gesture
        layer, pressed, view = self.overlays.plane.layer, np.array(event.pos), outliner.view
        window, pixels = tuple(layer.contrast_limits), outliner.canvas.sight.image.pixels

        def reset(_: Array) -> None:
            if not layer.rgb:
                set_window(layer, first_window(pixels))
            view.window = None

        def move(_: Array) -> None:
            set_window(layer, dragged(window, *np.subtract(event.pos, pressed)))

        return Gesture(reset if is_tool else gesture.click, move, end=gesture.end)

    def _follow(self, event: Any, gesture: Gesture) -> Iterator[None]:
        pressed, has_moved = np.array(event.pos), False
        while event.type != "mouse_release" and self.overlays.is_attached:
            has_moved = has_moved or np.hypot(*(event.pos - pressed)) > CLICK_PIXELS
            if gesture.move:
                event.handled = True
                if has_moved:
                    gesture.move(self._point(event))
            yield
        if self.overlays.is_attached and (finish := gesture.drop if has_moved else gesture.click):
            finish(self._point(event))

    def _point(self, event: Any) -> Array:
        plane = self.overlays.plane
        point = plane.point(event.position)
        if where := plane.slice_shown(self.overlays.viewer):
            point[where.axis] = where.position
        return point
