"""Driving the workbench in a real window with mouse and key events, for benchmarks, tests and the docs' pictures."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qtpy.QtCore import QEvent, QEventLoop, QPoint, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication

from napari_asm.gui.session import Session

LEFT, RIGHT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.MouseButton.NoButton
PLAIN, SHIFT, CONTROL = (getattr(Qt.KeyboardModifier, f"{name}Modifier") for name in ("No", "Shift", "Control"))
SCREEN = 1366, 768


def pause(seconds: float) -> None:
    """Let Qt run. Unlike `QTest.qWait`, this frees the GIL for the background jobs."""
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def wait_until(condition: Callable[[], object], timeout: float = 300) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the window did not get there")
        pause(0.01)


class Window:
    """Positions are (row, col) in the open case's pixels."""

    def __init__(self, viewer: Any) -> None:
        self.viewer = viewer
        self.dock = viewer.window.add_plugin_dock_widget("napari-asm", "Workbench")[1]
        self.bench, self.canvas = self.dock.bench, viewer.window._qt_viewer.canvas.native
        viewer.window.resize(*SCREEN)
        pause(0.05)

    @property
    def session(self) -> Session:
        return self.bench.session

    def settle(self) -> None:
        """Wait for every job, and for the screen to follow."""
        for _ in range(2):
            wait_until(lambda: self.bench.jobs.idle and not (self.session and self.session.is_loading))
            pause(0.03)
        self.dock.refresh()

    def click(self, point: ArrayLike, button: Any = LEFT) -> None:
        self.move(point, NO_BUTTON)
        QTest.mouseClick(self.canvas, button, PLAIN, self.on_screen(point))
        pause(0.04)

    def drag(self, path: Sequence[ArrayLike], modifier: Any = PLAIN, moved: Callable[[], object] = int) -> None:
        QTest.mousePress(self.canvas, LEFT, modifier, self.on_screen(path[0]))
        for point in path[1:]:
            self.move(point, LEFT, modifier)
            moved()
        QTest.mouseRelease(self.canvas, LEFT, modifier, self.on_screen(path[-1]))
        pause(0.04)

    def move(self, point: ArrayLike, held: Any, modifier: Any = PLAIN) -> None:
        here = self.on_screen(point)
        there = QPointF(self.canvas.mapToGlobal(here))
        pause(0.015)  # vispy drops a move that follows another within 10 ms
        QApplication.sendEvent(
            self.canvas, QMouseEvent(QEvent.Type.MouseMove, QPointF(here), there, NO_BUTTON, held, modifier)
        )

    def key(self, name: str, modifier: Any = PLAIN) -> None:
        QTest.keyClick(self.canvas, getattr(Qt.Key, f"Key_{name}"), modifier)
        pause(0.04)

    def press(self, text: str) -> None:
        """Click the dock's visible button with this text."""
        self.dock.refresh()
        [button] = [b for b in self.dock.findChildren(QAbstractButton) if b.text() == text and b.isVisible()]
        QTest.mouseClick(button, LEFT)
        pause(0.04)

    def show_tab(self, name: str) -> Any:
        self.dock.tabs.setCurrentIndex(list(self.dock.pages).index(name))
        return self.dock.pages[name]

    def on_screen(self, point: ArrayLike) -> QPoint:
        plane, camera = self.session.overlays.plane, self.viewer.scene.camera
        world = np.array(plane.layer.data_to_world(plane.embed(np.asarray(point, float))))
        world = world[np.array(self.viewer.dims.displayed) - self.viewer.dims.ndim]
        down, across = (world - camera.center[-2:]) * camera.zoom
        return QPoint(round(self.canvas.width() / 2 + across), round(self.canvas.height() / 2 + down))
