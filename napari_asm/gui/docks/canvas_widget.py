"""The two things that the workbench needs from the widget that napari paints on."""

from contextlib import suppress
from weakref import WeakSet, ref

from napari.components import ViewerModel
from qtpy.QtWidgets import QOpenGLWidget, QWidget

_guarded: "WeakSet[QOpenGLWidget]" = WeakSet()


class CanvasWidget:
    """The canvas in the window of `dock`. It is held weakly, and once the window is closed nothing happens."""

    def __init__(self, viewer: ViewerModel, dock: QWidget) -> None:
        window = dock
        while window.parentWidget() is not None:
            window = window.parentWidget()
        found = window.findChild(QOpenGLWidget)
        self._widget = (lambda: None) if found is None else ref(found)
        if found is not None and found not in _guarded:
            _guarded.add(found)
            viewer.layers.events.removing.connect(lambda _: self._make_current())

    def take_keyboard(self) -> bool:
        """Give the canvas the keyboard, and say whether it had it already."""
        if (widget := self._widget()) is None:
            return True
        had_it = widget.window().focusWidget() is widget
        widget.setFocus()
        return had_it

    def _make_current(self) -> None:
        """napari deletes a removed layer's shaders in whichever OpenGL context is current, which is usually Qt's own.

        Mesa 22 then crashes on one of the next frames.
        """
        with suppress(RuntimeError):
            if (widget := self._widget()) is not None:
                widget.makeCurrent()
