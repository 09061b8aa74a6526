"""Controllers of which a viewer has one."""

from typing import Any, Self
from weakref import WeakValueDictionary

from napari.components import ViewerModel

from napari_asm.editing.jobs import Jobs
from napari_asm.gui.plugin.warm_up import start_warming_up

_made: WeakValueDictionary[tuple[type, int], Any] = WeakValueDictionary()


class PerViewer:
    """It belongs to the viewer, whose callbacks keep it alive, and not to a dock: closing that stops nothing."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer, self.jobs = viewer, Jobs()
        start_warming_up(self.jobs)

    @classmethod
    def of(cls, viewer: ViewerModel) -> Self:
        viewer = getattr(viewer, "__wrapped__", viewer)  # a dock is given a proxy, whose layers fail `is`
        return _made.get((cls, id(viewer))) or _made.setdefault((cls, id(viewer)), cls(viewer))
