"""Starting napari with the workbench."""

import gc
from pathlib import Path

import napari
from qtpy.QtGui import QGuiApplication

from napari_asm.gui.workbench import Workbench


def launch(project_path: Path | None) -> None:
    """Open a window, on the project if one is given, and return when it is closed."""
    viewer = open_window()
    if project_path is not None:
        Workbench.of(viewer).open(project_path)
    napari.run()


def open_window() -> napari.Viewer:
    """A window with the workbench, no larger than the screen."""
    viewer = napari.Viewer(title="napari-asm", show=False)
    viewer.window.add_plugin_dock_widget("napari-asm", "Workbench")
    gc.freeze()  # or each full collection would walk all of napari's objects, for a quarter of a second
    viewer.show()
    room, (*_, width, height) = QGuiApplication.primaryScreen().availableGeometry(), viewer.window.geometry()
    viewer.window.resize(min(width, room.width()), min(max(height, 720), room.height()))
    return viewer
