"""A guard against a crash in napari.

napari deletes a removed layer's shaders in whichever OpenGL context is current, which is usually Qt's own. Mesa 22 then
crashes on one of the next frames. Closing a project removes layers, and napari offers no way to choose the context, so
its canvas is looked up among the window's widgets.
"""

from contextlib import suppress
from weakref import ref

from napari.components import ViewerModel
from qtpy.QtWidgets import QOpenGLWidget, QWidget

GUARDED = "napari_asm_guarded"


def guard_layer_removal(viewer: ViewerModel, window: QWidget) -> None:
    """Make the context of the window's canvas current whenever a layer is about to be removed."""
    if (found := window.findChild(QOpenGLWidget)) is None or found.property(GUARDED):
        return
    found.setProperty(GUARDED, True)
    canvas = ref(found)

    def make_current() -> None:
        with suppress(RuntimeError):  # the window may be closed already
            if (widget := canvas()) is not None:
                widget.makeCurrent()

    viewer.layers.events.removing.connect(make_current)
