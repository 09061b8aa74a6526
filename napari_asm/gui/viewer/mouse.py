"""From napari's mouse events to clicks and drags in a plane's pixels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.components import ViewerModel

from napari_asm.core.arrays import Array
from napari_asm.core.search.stage import Box, Click
from napari_asm.gui.viewer.overlays import Overlays
from napari_asm.gui.viewer.preview_layer import PreviewLayer

Handler = Callable[[Array], object]
CLICK_PIXELS = 3
"""A press that moves less than this on screen is a click."""


@dataclass(frozen=True)
class Gesture:
    """What a press leads to. Without `move`, a drag pans the view as usual."""

    click: Handler | None = None
    move: Handler | None = None
    drop: Handler | None = None


def mouse_is_free(viewer: ViewerModel) -> bool:
    """Whether no layer's own tool is waiting for the mouse."""
    active = viewer.layers.selection.active
    return active is None or active.mode == "pan_zoom"


def follow(event: Any, overlays: Overlays, gesture: Gesture, wanted: Callable[[], bool]) -> Iterator[None]:
    """Run a gesture as a napari drag callback, and drop it as soon as it is no longer `wanted`."""
    plane, pressed, dragged = overlays.plane, np.array(event.pos), False
    while event.type != "mouse_release":
        if not wanted():
            return
        dragged = dragged or np.hypot(*(event.pos - pressed)) > CLICK_PIXELS
        if gesture.move:
            event.handled = True
            if dragged:
                gesture.move(plane.point(event.position))
        yield
    finish = gesture.drop if dragged else gesture.click
    if finish and wanted():
        finish(plane.point(event.position))


def start_gesture(live: PreviewLayer, pressed: Array, chosen: Callable[[Click | Box], object]) -> Gesture:
    """A click on the object, or a box around it."""

    def box(point: Array) -> Array:
        return np.array([pressed, (pressed[0], point[1]), point, (point[0], pressed[1]), pressed])

    return Gesture(
        click=lambda point: chosen(Click(tuple(point))),
        move=lambda point: live.show_path(box(point)),
        drop=lambda point: chosen(Box(tuple(pressed), tuple(point))),
    )
