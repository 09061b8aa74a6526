"""The workbench and the segmenter of a viewer, driven by Qt's event loop.

They belong to the viewer, whose callbacks keep them alive, and not to a dock: closing that stops nothing.
"""

import math
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.utils.notifications import show_warning
from qtpy.QtCore import QCoreApplication, QFileSystemWatcher, QObject, QStandardPaths, Qt, QTimer, Signal
from qtpy.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit

from napari_asm.editing.front import Front
from napari_asm.editing.segmenter import Segmenter
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.viewer.view import NapariView
from napari_asm.gui.viewer.warm_up import start_warming_up

_made: weakref.WeakValueDictionary[tuple[str, int], Any] = weakref.WeakValueDictionary()


def workbench_of(viewer: ViewerModel) -> Workbench:
    settings = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericConfigLocation))
    return _front("workbench", viewer, partial(Workbench, recent_file=settings / "napari-asm" / "recent.json"))


def segmenter_of(viewer: ViewerModel) -> Segmenter:
    return _front("segmenter", viewer, Segmenter)


def _front(name: str, viewer: ViewerModel, make: Callable[[NapariView], Front]) -> Any:
    viewer = getattr(viewer, "__wrapped__", viewer)  # a dock is given a proxy, whose layers fail `is`
    if (front := _made.get((name, id(viewer)))) is None:
        view = NapariView(viewer, make)
        front = _made[name, id(viewer)] = view.front
        view.keys.is_typing = lambda: isinstance(QApplication.focusWidget(), QLineEdit | QAbstractSpinBox)
        _Loop(front)
        start_warming_up(front.jobs)
    return front


class _Loop(QObject):
    """Pumps a front's jobs when they ask for it, and tells an open project when its folder changes."""

    woken = Signal()

    def __init__(self, front: Front) -> None:
        super().__init__(QCoreApplication.instance())
        self._front, self._timer, self._watcher = weakref.ref(front), QTimer(self), QFileSystemWatcher(self)
        self._warned = False
        self._timer.setSingleShot(True)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._pump)
        self._watcher.directoryChanged.connect(self._on_folder)
        self.woken.connect(self._soon, Qt.ConnectionType.QueuedConnection)
        front.jobs.wake = self._wake
        if isinstance(front, Workbench):
            front.changed.connect(self._follow_project)

    def _wake(self) -> None:
        with suppress(RuntimeError):  # a job may end after the application
            self.woken.emit()

    def _soon(self) -> None:
        self._timer.start(0)

    def _pump(self) -> None:
        if (front := self._front()) is None:
            self.deleteLater()
        elif (due := front.jobs.pump()) is not None and not self._timer.isActive():
            self._timer.start(math.ceil(1000 * due))

    def _follow_project(self) -> None:
        session = getattr(self._front(), "session", None)
        folders = {str(session.project.path / name) for name in ("", "cases")} if session else set()
        watched = set(self._watcher.directories())
        for folder in watched - folders:
            self._watcher.removePath(folder)
        for folder in filter(lambda folder: Path(folder).is_dir(), folders - watched):
            self._watcher.addPath(folder)
        unsaved = bool(session and session.unsaved)
        if unsaved and not self._warned:
            show_warning("napari-asm: an edit could not be saved")  # the dock, which says more, may be closed
        self._warned = unsaved

    def _on_folder(self, _: str) -> None:
        if session := getattr(self._front(), "session", None):
            session.cases.look_soon()
