"""The bases of the docks and their panels, and buttons made from the controllers' commands."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from napari.components import ViewerModel
from napari.settings import get_settings
from psygnal import SignalInstance
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeyEvent, QKeySequence, QShowEvent
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QLineEdit, QMenu, QSizePolicy, QWidget

from napari_asm.editing.commands import COMMANDS
from napari_asm.editing.front import Front
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.kit.forms import Field, Form
from napari_asm.gui.docks.kit.opengl import guard_layer_removal
from napari_asm.gui.docks.kit.theme import apply_theme
from napari_asm.gui.docks.kit.widgets import add_item, button, icon_button, tooltip

ENDS_TYPING = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape
WIDTH = 372
"""Room for the tool bar, and for three thumbnails side by side."""


class Panel(QWidget):
    """A widget that shows the state of `front` and keeps none. It is refreshed only while it can be seen."""

    def __init__(self, front: Front, *signals: SignalInstance) -> None:
        super().__init__()
        self.front = front
        self.outliner: Any = front.outliner
        """A panel serves one project: the dock makes new panels for the next."""
        self._commands: list[tuple[str, QAbstractButton]] = []
        for signal in (front.changed, *signals):
            self.follow(signal, self._refresh_if_visible)

    def follow(self, signal: SignalInstance, method: Callable[..., object]) -> None:
        """Call one of this panel's methods on a controller's signal, until Qt deletes the panel."""
        signal.connect(method)
        self.destroyed.connect(lambda *_: signal.disconnect(method))

    def refresh(self) -> None:
        """Show the present state."""
        for name, widget in self._commands:
            command = COMMANDS[name]
            widget.setEnabled(command.enabled(self.outliner))
            widget.setChecked(command.checked is not None and command.checked(self.outliner))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh_if_visible()

    def acting(self, action: Callable[[Any], object]) -> Callable[[], None]:
        """What a button calls to apply `action` to the outliner."""
        return partial(self.front.act, action)

    def ask(self, title: str, verb: str, fields: Iterable[Field], done: Callable[..., object], **more: Any) -> Form:
        """Open a `Form`, and show what came of it."""
        form = Form(self, title, verb, fields, done, **more)
        form.accepted.connect(self.front.changed.emit)
        return form

    def command_button(self, name: str, icon: str = "", role: str = "") -> QAbstractButton:
        """A button for a command, with its title or else an icon, and its keys in the tooltip."""
        command, run = COMMANDS[name], partial(self._run, name)
        widget = icon_button(icon, command.title, "", run, role) if icon else button(command.title, "", run, role)
        keys = f" ({' or '.join(map(_key_name, command.keys))})" if command.keys else ""
        widget.setToolTip(tooltip(f"{command.title}{keys}\n{command.tip}".strip()))
        widget.setCheckable(command.checked is not None)
        self._commands.append((name, widget))
        return widget

    def add_commands(self, menu: QMenu, *names: str) -> None:
        """Add commands to a menu that is about to open, each with its first key."""
        for name in names:
            command = COMMANDS[name]
            text = "\t".join([command.title, *map(_key_name, command.keys[:1])])
            checked = command.checked(self.outliner) if command.checked else None
            add_item(menu, text, partial(self._run, name), enabled=command.enabled(self.outliner), checked=checked)
            menu.actions()[-1].setToolTip(tooltip(command.tip))

    def _run(self, name: str) -> None:
        if (focused := self.window().focusWidget()) is not None:
            focused.clearFocus()  # a name that is being typed is kept, and keys go to the viewer again
        self.front.run(name)

    def _refresh_if_visible(self) -> None:
        if self.isVisible():
            self.refresh()


class ProjectPanel(Panel):
    """A panel of the workbench's open project."""

    def __init__(self, bench: Workbench, *signals: SignalInstance) -> None:
        super().__init__(bench, *signals)
        assert bench.session is not None
        self.bench, self.session = bench, bench.session


class Dock(Panel):
    """A whole dock: it follows napari's theme, and keeps what is typed in its fields from the viewer's keys."""

    def __init__(self, front: Front, viewer: ViewerModel) -> None:
        super().__init__(front)
        self.viewer = viewer
        self.setMinimumWidth(WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        events = get_settings().appearance.events
        events.theme.connect(self._restyle)
        events.font_size.connect(self._restyle)
        self._restyle()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        window = self.window()
        guard_layer_removal(self.viewer, window.parentWidget() or window)  # a floating dock is a window of its own

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Hand to napari only the keys that were not meant for a field. Enter in a field must not accept the case."""
        field = self.window().focusWidget()
        if not isinstance(field, QLineEdit | QAbstractSpinBox):
            event.ignore()
        elif event.key() in ENDS_TYPING:
            field.clearFocus()

    def _restyle(self) -> None:
        apply_theme(self)
        self.front.jobs.touch()


def _key_name(key: str) -> str:
    """A key in napari's spelling as this system writes it."""
    spelt = key.replace("Control", "Ctrl").replace("Page", "Page ").replace("-", "+")
    return QKeySequence(spelt).toString(QKeySequence.SequenceFormat.NativeText)
