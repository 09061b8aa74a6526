"""Starting napari with the workbench."""

from pathlib import Path

import napari
from qtpy.QtGui import QGuiApplication

from napari_asm.gui.docks.workbench.layer_panels import toggle_layer_panels
from napari_asm.gui.viewer.fronts import workbench_of

SMALLEST_WINDOW = 1100, 720
"""Width and height at which the dock shows a useful length of the case list beside a large image."""


def launch(project_path: Path | None) -> None:
    """Open a window, on the project if one is given, and return when it is closed."""
    viewer = open_window()
    if project_path is not None:
        workbench_of(viewer).open(project_path)
    napari.run()


def open_window() -> napari.Viewer:
    """A window with the workbench and without napari's layer panels, no larger than the screen."""
    viewer = napari.Viewer(title="napari-asm", show=False)
    _, dock = viewer.window.add_plugin_dock_widget("napari-asm", "Workbench")
    viewer.show()
    toggle_layer_panels(dock)
    room, (*_, width, height) = QGuiApplication.primaryScreen().availableGeometry(), viewer.window.geometry()
    wanted = max(width, SMALLEST_WINDOW[0]), max(height, SMALLEST_WINDOW[1])
    viewer.window.resize(min(wanted[0], room.width()), min(wanted[1], room.height()))
    return viewer
