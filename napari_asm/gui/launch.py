"""Starting napari with the workbench."""

import gc
import string
from pathlib import Path

import napari
import numpy as np

from napari_asm.gui.docks.canvas_widget import CanvasWidget
from napari_asm.gui.outline_view import LABEL
from napari_asm.gui.workbench import Workbench


def launch(project_path: Path | None) -> None:
    """Open a window, on the project if one is given, and return when it is closed."""
    viewer = open_window()
    if project_path is not None:
        Workbench.of(viewer).open(project_path)
    napari.run()


def open_window() -> napari.Viewer:
    """A window with the workbench. What would hold up the first click is done before it is shown."""
    viewer = napari.Viewer(title="napari-asm", show=False)
    viewer.add_image(np.zeros((8, 8), np.uint8), interpolation2d="linear")
    viewer.add_points([[0, 0]], features={"name": [string.digits + string.ascii_lowercase]}, text=LABEL)
    viewer.add_vectors(np.ones((1, 2, 2)))
    viewer.screenshot(flash=False)  # compiles the shaders and renders the letters
    CanvasWidget(viewer, viewer.window.add_plugin_dock_widget("napari-asm", "Workbench")[1])
    viewer.layers.clear()
    gc.freeze()  # or each full collection would walk all of napari's objects, for a quarter of a second
    viewer.show()
    return viewer
