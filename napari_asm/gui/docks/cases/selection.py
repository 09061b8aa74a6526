"""Which keys and clicks the list and the grid take for themselves. The rest go to the viewer."""

from qtpy.QtCore import Qt
from qtpy.QtGui import QKeyEvent, QKeySequence, QMouseEvent

DOWN = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Home, Qt.Key.Key_End
ACROSS = Qt.Key.Key_Left, Qt.Key.Key_Right


def handles(event: QKeyEvent, *, across: bool) -> bool:
    """Whether the key moves or extends the selection."""
    return event.key() in DOWN + ACROSS * across or event.matches(QKeySequence.StandardKey.SelectAll)


def is_plain_click(event: QMouseEvent) -> bool:
    """Whether this is the left button, with no key held."""
    return event.button() == Qt.MouseButton.LeftButton and event.modifiers() == Qt.KeyboardModifier.NoModifier
