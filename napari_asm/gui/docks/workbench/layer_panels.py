"""Hiding the panels on the left of the window, napari's layer list and controls, to leave the room to the image."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDockWidget, QMainWindow, QToolButton, QWidget

from napari_asm.gui.docks.kit.widgets import icon_button


def layer_panels_button(dock: QWidget) -> QToolButton:
    """A button that shows the panels if they are hidden, and else hides them."""
    return icon_button("panels", "Layer panels", "Show or hide napari's layers.", lambda: toggle_layer_panels(dock))


def toggle_layer_panels(dock: QWidget) -> None:
    """Show or hide all that is docked on the left of the window that `dock` is in."""
    if isinstance(window := dock.window(), QMainWindow):
        left = Qt.DockWidgetArea.LeftDockWidgetArea
        docked = (panel for panel in window.findChildren(QDockWidget) if window.dockWidgetArea(panel) == left)
        panels = [panel for panel in docked if not panel.isAncestorOf(dock)]
        hidden = all(panel.isHidden() for panel in panels)
        for panel in panels:
            panel.setVisible(hidden)
