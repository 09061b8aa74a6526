"""Small widgets and layouts. None takes the keyboard's focus, so that keys reach the viewer."""

import html
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListView,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QStyle,
    QToolButton,
    QToolTip,
    QVBoxLayout,
    QWidget,
)
from superqt import QElidingLabel

from napari_asm.gui.docks.kit.theme import set_icon

Action = Callable[[], object]
Item: TypeAlias = QWidget | QLayout | None
GAP = 6
ICON = QSize(18, 18)


class Text(QElidingLabel):
    """Plain text in a fixed number of lines, so that a new message moves nothing. Hovering or a click shows all."""

    def __init__(self, role: str = "", lines: int = 1) -> None:
        super().__init__()
        self._lines = lines
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(lines > 1)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(0, self._lines * self.fontMetrics().lineSpacing() + 2)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def heightForWidth(self, width: int) -> int:
        return self.sizeHint().height()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        QToolTip.showText(event.globalPosition().toPoint(), self.toolTip(), self)

    def say(self, text: str) -> None:
        if text != self.text():
            self.setText(text)
            self.setToolTip(tooltip(text))


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """A label of plain text, whatever a case or a part is called."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setProperty("role", role)
    widget.setWordWrap(wrap)
    return widget


def tooltip(text: str) -> str:
    """The text, escaped so that Qt shows it as it is."""
    return f"<qt>{html.escape(text)}</qt>".replace("\n", "<br>") if text else ""


def literal(text: str) -> str:
    """The text for a button or a menu, where a single `&` would mark a shortcut."""
    return text.replace("&", "&&")


def set_role(widget: QWidget, role: str) -> None:
    """Change the look that style.qss gives the widget."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def button(text: str, tip: str, action: Action | QMenu, role: str = "", icon: str = "") -> QPushButton:
    """A button with text, which runs an action or drops a menu."""
    widget = QPushButton(literal(text))
    _set_up(widget, tip, action, role, icon)
    return widget


def icon_button(icon: str, name: str, tip: str, action: Action | QMenu, role: str = "") -> QToolButton:
    """A button with only an icon. Screen readers say its `name`, which also heads its tooltip."""
    widget = QToolButton()
    widget.setText(name)
    widget.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    _set_up(widget, f"{name}\n{tip}".strip(), action, role, icon)
    return widget


def menu(parent: QWidget, fill: Callable[[QMenu], object]) -> QMenu:
    """A menu that `fill` makes anew each time that it opens, so that it is never out of date."""
    made = QMenu(parent)
    made.setToolTipsVisible(True)
    made.aboutToShow.connect(made.clear)
    made.aboutToShow.connect(lambda: fill(made))
    return made


def add_item(to: QMenu, text: str, action: Action, *, enabled: bool = True, checked: bool | None = None) -> None:
    """Add a line to a menu, with a tick box unless `checked` is None."""
    item = to.addAction(literal(text))
    item.triggered.connect(lambda *_: action())
    item.setEnabled(enabled)
    item.setCheckable(checked is not None)
    item.setChecked(bool(checked))


def check_box(text: str, tip: str, action: Callable[[bool], object]) -> QCheckBox:
    """A tick box whose `action` hears only of the user's clicks."""
    widget = QCheckBox(text)
    _set_up(widget, tip, lambda: action(widget.isChecked()), "", "")
    return widget


def choice(name: str, chosen: Callable[[object], object], items: Mapping[str, object] | None = None) -> QComboBox:
    """A drop-down list of {text: value}. `chosen` hears only of the user's choices."""
    widget = QComboBox()
    widget.setAccessibleName(name)
    widget.setToolTip(tooltip(name))
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.setMinimumContentsLength(6)
    widget.activated.connect(lambda row: chosen(widget.itemData(row)))
    offer(widget, items or {})
    return widget


def offer(widget: QComboBox, items: Mapping[str, object]) -> None:
    """Make these the choices, keeping the one that is chosen if it is among them."""
    if [widget.itemText(row) for row in range(widget.count())] != list(items):
        chosen = widget.currentText()
        widget.clear()
        for text, value in items.items():
            widget.addItem(text, value)
        widget.setCurrentText(chosen)


def slider(low: int, high: int, moved: Callable[[int], object]) -> QSlider:
    """A slider whose `moved` hears only of the user's moves."""
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setRange(low, high)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.actionTriggered.connect(lambda _: moved(widget.sliderPosition()))
    return widget


def row(*items: Item, gap: int = GAP, grow: Item = None) -> QBoxLayout:
    """The items side by side. None stands for empty space, and `grow` takes what is left."""
    return _fill(QHBoxLayout(), items, gap, grow)


def column(*items: Item, gap: int = GAP, grow: Item = None) -> QBoxLayout:
    """The items one under another, as in `row`."""
    return _fill(QVBoxLayout(), items, gap, grow)


def holder(layout: QLayout) -> QWidget:
    """A widget that only holds a layout, to show or hide as one."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def frame(role: str, layout: QLayout | None = None) -> QFrame:
    """A `card` around a layout, or a `rule` between buttons."""
    widget = QFrame()
    widget.setProperty("role", role)
    if layout is not None:
        layout.setContentsMargins(8, 5, 8, 5)
        widget.setLayout(layout)
    return widget


def room_for_tiles(view: QListView) -> int:
    """The width that a row of a wrapping view can fill, whether or not its scroll bar shows."""
    bar = view.style().pixelMetric(QStyle.PixelMetric.PM_ScrollBarExtent)
    return view.width() - bar - 2 * view.frameWidth() - 2


def scrolling(widget: QWidget) -> QScrollArea:
    """The widget in an area that scrolls down."""
    area = QScrollArea()
    area.setWidget(widget)
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def _set_up(widget: QAbstractButton, tip: str, action: Action | QMenu, role: str, icon: str) -> None:
    widget.setToolTip(tooltip(tip))
    widget.setProperty("role", role)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if isinstance(action, QMenu):
        widget.setMenu(action)
    else:
        widget.clicked.connect(lambda *_: action())
    if icon:
        widget.setIconSize(ICON)
        set_icon(widget, icon)


def _fill(layout: QBoxLayout, items: Iterable[Item], gap: int, grow: Item) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(gap)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, item is grow)
        else:
            layout.addWidget(item, item is grow)
    return layout
