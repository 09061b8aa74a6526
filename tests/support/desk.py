"""Driving the workbench with no window, for benchmarks and tests: napari's own callbacks get made-up mouse events."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from napari.components import ViewerModel
from numpy.typing import ArrayLike

from napari_asm.gui.keys import KEYS
from napari_asm.gui.session import Session
from napari_asm.gui.viewer.planes import LayerPlane
from napari_asm.gui.workbench import Workbench


def run_until_idle(controller: Any, busy: Callable[[], object] = bool) -> None:
    controller.tick()
    while not controller.jobs.idle or busy():
        time.sleep(0.002)
        controller.tick()
    controller.tick()


def mouse(
    viewer: ViewerModel, plane: LayerPlane, path: Sequence[ArrayLike], button: int = 1, shift: bool = False
) -> Iterator[None]:
    """Press at the first point of the plane, move through the others and release, pausing after each event."""
    event = SimpleNamespace(button=button, modifiers=("Shift",) * shift, handled=False)
    callbacks = [
        callback(viewer, event) for callback in viewer.mouse_drag_callbacks if "napari_asm" in callback.__module__
    ]
    for kind, point in [("press", path[0]), *(("move", point) for point in path[1:]), ("release", path[-1])]:
        event.type, event.position = f"mouse_{kind}", plane.layer.data_to_world(plane.embed(np.asarray(point, float)))
        event.pos = np.array(event.position)[list(plane.axes)] * viewer.scene.camera.zoom
        for callback in callbacks:
            next(callback, None)
        yield


class Desk:
    """Positions are (row, col) in the open case's pixels."""

    def __init__(self, viewer: ViewerModel | None = None) -> None:
        self.viewer = viewer or ViewerModel()
        self.bench = Workbench.of(self.viewer)

    @property
    def session(self) -> Session:
        assert self.bench.session is not None
        return self.bench.session

    def open(self, path: Path, *, learning: bool = False) -> "Desk":
        before = self.bench.session
        self.bench.open(path)
        while "project" in self.bench.jobs.running:
            time.sleep(0.002)
            self.bench.jobs.pump()
        if self.bench.session is not before:
            self.session.teacher.learning = learning
        self.settle()
        return self

    def settle(self) -> None:
        run_until_idle(self.bench, lambda: self.bench.session and self.session.is_loading)

    def do(self, action: Callable[[Session], object]) -> None:
        self.bench.act(action)
        self.settle()

    def key(self, name: str) -> None:
        self.do(KEYS[name])

    def drag(self, *path: ArrayLike, button: int = 1, shift: bool = False) -> None:
        """With one point, a click."""
        for _ in mouse(self.viewer, self.session.overlays.plane, path, button, shift):
            pass
        self.settle()

    def draw(self, contour: ArrayLike, kind: str = "polygon") -> None:
        vertices = self.session.overlays.plane.embed(np.asarray(contour, float))
        self.session.drawing.view.shapes_layer().add(vertices, shape_type=kind)
        self.settle()
