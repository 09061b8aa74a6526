"""A window for matplotlib's figures."""

from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_asm.gui.docks.widgets import choice, column, offer, row

BACKEND = "matplotlib.backends.backend_qtagg"


def load_figures() -> ModuleType:
    """Importing matplotlib takes a second, so a job does it."""
    import_module(BACKEND)
    return import_module("napari_asm.workflows.figures")


class PlotWindow(QWidget):
    """Shows one of several figures, each given as a function that draws into `figure`."""

    def __init__(self, parent: QWidget, on_pick: Callable[[Any], object] | None = None) -> None:
        super().__init__(parent, Qt.WindowType.Tool)
        backend = import_module(BACKEND)
        self.canvas, self.titles = backend.FigureCanvasQTAgg(), choice()
        self.titles.setMinimumContentsLength(18)
        self.titles.activated.connect(lambda _: self._draw())
        self._figures: Mapping[str, Callable[..., object]] = {}
        if on_pick:
            self.canvas.mpl_connect("pick_event", on_pick)
        self.setLayout(column(row(self.titles, backend.NavigationToolbar2QT(self.canvas, self, False)), self.canvas))
        self.resize(560, 460)

    def show_figures(self, figures: Mapping[str, Callable[..., object]]) -> None:
        self._figures = figures
        offer(self.titles, list(figures))
        self.titles.setVisible(len(figures) > 1)
        self._draw()
        self.show()

    def _draw(self) -> None:
        self.setWindowTitle(self.titles.currentText())
        self.canvas.figure.clear()
        self._figures[self.titles.currentText()](figure=self.canvas.figure)
        self.canvas.draw_idle()
