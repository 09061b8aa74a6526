"""What drives the controllers and the docks."""

import weakref
from collections.abc import Callable

from qtpy.QtCore import QCoreApplication, Qt, QTimer
from qtpy.QtWidgets import QWidget

TICK_MS, REFRESH_MS = 15, 60
_ticking: "weakref.WeakSet[object]" = weakref.WeakSet()


def keep_ticking(tick: Callable[[], None]) -> None:
    """Call a controller's method for as long as the controller lives, whether or not its dock is open."""
    if (controller := tick.__self__) in _ticking:  # type: ignore[attr-defined]
        return
    _ticking.add(controller)
    timer, method = QTimer(QCoreApplication.instance()), weakref.WeakMethod(tick)
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: (method() or timer.deleteLater)())
    timer.start(TICK_MS)


def keep_refreshing(dock: QWidget) -> None:
    timer = QTimer(dock)
    timer.timeout.connect(dock.refresh)
    timer.start(REFRESH_MS)
    dock.refresh()
