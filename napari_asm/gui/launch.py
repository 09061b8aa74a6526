"""Starting napari with the workbench."""

from pathlib import Path

import napari

from napari_asm.gui.workbench import Workbench


def launch(project_path: Path | None) -> None:
    """Open a window, on the project if one is given, and return when it is closed."""
    viewer = napari.Viewer(title="napari-asm")
    viewer.window.add_plugin_dock_widget("napari-asm", "Workbench")
    if project_path is not None:
        Workbench.of(viewer).open(project_path)
    napari.run()
