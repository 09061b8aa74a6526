"""Driving the docks in a real window with mouse and key events, for benchmarks, tests and the docs' pictures."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qtpy.QtCore import QEvent, QEventLoop, QPoint, QPointF, Qt, QTimer
from qtpy.QtGui import QContextMenuEvent, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QAbstractItemView, QApplication, QComboBox, QMenu, QWidget
from skimage.measure import find_contours

from napari_asm.core.shapes.meshes import section
from napari_asm.gui.docks.kit.forms import Form

LEFT, RIGHT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.MouseButton.NoButton
PLAIN, SHIFT, CONTROL = (getattr(Qt.KeyboardModifier, f"{name}Modifier") for name in ("No", "Shift", "Control"))
SCREEN = 1366, 768
NARROW = 800, 768
"""Without a graphics card most of a test's time goes into painting the canvas, so tests keep it small."""
MOVES_APART = 0.012
"""Seconds. vispy drops a move that follows another within 10 ms."""


def pause(seconds: float = 0) -> None:
    """Let Qt run. Unlike `QTest.qWait`, this frees the GIL for the background jobs."""
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), Qt.TimerType.PreciseTimer, loop.quit)
    loop.exec()


def wait_until(condition: Callable[[], Any], timeout: float = 300) -> Any:
    """Let Qt run until the condition holds, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the window did not get there")
        pause(0.02)
    return value


class Window:
    """A user at one dock of a viewer. Positions are in the open image's pixels, and keys go where the focus is."""

    def __init__(self, viewer: Any, dock: str = "Workbench", size: tuple[int, int] = SCREEN) -> None:
        self.viewer = viewer
        self.dock = viewer.window.add_plugin_dock_widget("napari-asm", dock, tabify=True)[1]
        self.front, self.canvas = self.dock.front, viewer.window._qt_viewer.canvas.native
        self.dock.parent().raise_()
        self.bench, self.main = self.front, self.dock.window()
        viewer.window.resize(*size)
        self.activate()

    @property
    def session(self) -> Any:
        return self.front.outliner

    @property
    def readings(self) -> dict[str, float]:
        """The measurements that the dock shows, by name."""
        holder = self.dock.page.card if hasattr(self.dock, "page") else self.dock
        assert holder.measurements.isVisible()
        return {reading.name: reading.value for reading in holder.measurements.tiles.readings}

    def activate(self) -> None:
        """There is no window manager to give the keyboard back when a form closes."""
        self.main.activateWindow()
        wait_until(lambda: self.main.isActiveWindow() and self.dock.isVisible())

    def open(self, folder: Any) -> Any:
        self.bench.open(folder)
        self.settle()
        return self.session

    def stop_learning(self) -> None:
        """Keep the first model, where a test does not need the seconds that each further training takes."""
        wait_until(lambda: self.session.model)
        self.session.trainer.set_learning(False)
        self.front.jobs.cancel("train")
        self.settle()

    def catch_up(self) -> None:
        """Wait until the dock shows what has been done so far, though jobs may still run."""
        reached: list[bool] = []
        self.front.jobs.post(lambda: reached.append(True))
        while not reached:
            pause()

    def settle(self) -> None:
        """Wait for every job, and for the screen to follow."""
        for _ in range(2):
            pause()
            wait_until(lambda: self.front.jobs.idle and not (self.session and self.session.is_loading))

    def click(self, point: ArrayLike, button: Any = LEFT) -> None:
        self.move(point, NO_BUTTON)
        self.canvas.setFocus()
        QTest.mouseClick(self.canvas, button, PLAIN, self.on_screen(point))
        self.catch_up()

    def drag(self, path: Sequence[ArrayLike], modifier: Any = PLAIN, moved: Callable[[], object] = int) -> None:
        self.canvas.setFocus()
        QTest.mousePress(self.canvas, LEFT, modifier, self.on_screen(path[0]))
        for point in path[1:]:
            self.move(point, LEFT, modifier)
            moved()
        QTest.mouseRelease(self.canvas, LEFT, modifier, self.on_screen(path[-1]))
        self.catch_up()

    def move(self, point: ArrayLike, held: Any, modifier: Any = PLAIN) -> None:
        here = self.on_screen(point)
        there = QPointF(self.canvas.mapToGlobal(here))
        pause(MOVES_APART)
        QApplication.sendEvent(
            self.canvas, QMouseEvent(QEvent.Type.MouseMove, QPointF(here), there, NO_BUTTON, held, modifier)
        )

    def outline(self, points: ArrayLike) -> None:
        """Draw a closed contour click by click."""
        if self.session.tool != "polygon":
            self.press("Polygon")
        for point in np.asarray(points):
            self.click(point)
        self.key("Return")

    def outline_organ(self, mask: np.ndarray) -> None:
        """Draw a mask's edge on three axial slices, a coronal and a sagittal one."""
        inside = np.argwhere(mask)
        for view, axis, shares in (("Axial", 0, (0.15, 0.5, 0.85)), ("Coronal", 1, (0.5,)), ("Sagittal", 2, (0.5,))):
            self.press(view)
            for index in np.quantile(inside[:, axis], shares).astype(int):
                self.viewer.dims.set_current_step(axis, index)
                edge = max(find_contours(mask.take(index, axis), 0.5), key=len)[:-1]
                self.outline(np.insert(edge[:: len(edge) // 12], axis, index, axis=1))
                self.settle()

    def edge_of_surface(self) -> np.ndarray:
        """The leftmost point of the first surface on the axial slice in view."""
        draft = self.session.editor.draft
        part, span = next(iter(draft.template.spans()))
        points = np.concatenate(section(draft.shape[span], part.triangles, 0, self.front.view.slice.position))
        return points[points[:, 2].argmin()]

    def key(self, name: str, modifier: Any = PLAIN) -> None:
        QTest.keyClick(self._focused(), getattr(Qt.Key, f"Key_{name}"), modifier)
        self.catch_up()

    def type(self, text: str) -> None:
        """Type over the text of the field that has the focus."""
        self.key("A", CONTROL)
        QTest.keyClicks(self._focused(), text)

    def button(self, text: str, inside: QWidget | None = None) -> QAbstractButton:
        """The visible button with this text, or this name if it shows only an icon."""
        buttons = (inside or self.dock).findChildren(QAbstractButton)
        [found] = [button for button in buttons if button.text().strip() == text and button.isVisible()]
        return found

    def press(self, text: str, *items: str) -> None:
        """Click a button, and then these `items` of the menu that it drops."""
        button, errors = self.button(text), []
        assert button.isEnabled(), text

        def pick() -> None:
            try:
                self.choose(*items)
            except Exception as error:
                errors.append(error)
                button.menu().close()

        if items:
            QTimer.singleShot(0, pick)  # the click returns only once the menu has closed
        QTest.mouseClick(button, LEFT)
        self.catch_up()
        if errors:
            raise errors[0]

    def choose(self, *items: str) -> None:
        """Click items of the open menu, each in the submenu of the one before."""
        shown: QMenu = wait_until(QApplication.activePopupWidget)
        for text in items:
            [item] = [item for item in shown.actions() if item.text().partition("\t")[0] == text]
            assert item.isEnabled(), text
            QTest.mouseClick(shown, LEFT, PLAIN, shown.actionGeometry(item).center())
            shown = item.menu()

    def pick(self, box: QComboBox, text: str) -> None:
        """Choose from a drop-down list."""
        box.showPopup()
        box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
        QTest.keyClick(box.view(), Qt.Key.Key_Return)
        self.activate()
        assert box.currentText() == text

    def form(self) -> Form:
        return wait_until(lambda: next((form for form in self.dock.findChildren(Form) if form.isVisible()), None))

    def submit(self, **values: Any) -> None:
        """Fill in the open form, and press Enter."""
        form = self.form()
        for name, value in values.items():
            form.fields[name].value = value
        QTest.keyClick(form, Qt.Key.Key_Return)
        assert not form.isVisible(), form.error.text()
        self.activate()
        self.settle()

    def show_tab(self, name: str) -> Any:
        tabs = self.dock.page.tabs
        number = [tabs.tabText(number) for number in range(tabs.count())].index(name)
        QTest.mouseClick(tabs.tabBar(), LEFT, PLAIN, tabs.tabBar().tabRect(number).center())
        self.catch_up()
        return tabs.currentWidget()

    def click_cell(
        self, view: QAbstractItemView, row: int, column: int = 0, modifier: Any = PLAIN, button: Any = LEFT
    ) -> QPoint:
        """Click a cell or a tile, scrolling to it first. The right button opens its menu."""
        view.scrollTo(index := view.model().index(row, column))
        place, port = view.visualRect(index).center(), view.viewport()
        if view.focusPolicy() != Qt.FocusPolicy.NoFocus:
            view.setFocus()
        QTest.mouseClick(port, button, modifier, place)
        if button == RIGHT:
            QApplication.sendEvent(
                port, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, port.mapToGlobal(place))
            )
        self.catch_up()
        return place

    def double_click_cell(self, view: QAbstractItemView, row: int, column: int = 0) -> None:
        QTest.mouseDClick(view.viewport(), LEFT, PLAIN, self.click_cell(view, row, column))
        self.catch_up()

    def on_screen(self, point: ArrayLike) -> QPoint:
        plane, camera = self.front.view.plane, self.viewer.scene.camera
        world = np.array(plane.layer.data_to_world(plane.embed(np.asarray(point, float))))
        world = world[np.array(self.viewer.dims.displayed) - self.viewer.dims.ndim]
        signs = [-1 if str(way) in ("up", "left") else 1 for way in camera.orientation2d]
        down, across = (world - camera.center[-2:]) * camera.zoom * signs
        return QPoint(round(self.canvas.width() / 2 + across), round(self.canvas.height() / 2 + down))

    def _focused(self) -> QWidget:
        return QApplication.focusWidget() or self.main
