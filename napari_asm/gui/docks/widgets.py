"""Small widgets. None takes the keyboard's focus unless it is typed into, so that keys reach the viewer."""

import html
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from qtpy.QtCore import Qt, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import (
    QAbstractItemView,
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QTableView,
    QVBoxLayout,
    QWidget,
)

MODEL_FILES = "Shape models (*.asm)"


def label(text: str = "", *, wrap: bool = False) -> QLabel:
    """Always plain text, whatever a case or a part is called. One that wraps never widens the dock."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    if wrap:
        widget.setWordWrap(True)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        policy.setHeightForWidth(True)
        widget.setSizePolicy(policy)
    return widget


def tooltip(text: str) -> str:
    return f"<qt>{html.escape(text)}</qt>" if text else ""


def button(text: str, tip: str, action: Callable[[], object], *, checkable: bool = False) -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(tooltip(tip))
    widget.setCheckable(checkable)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.clicked.connect(lambda *_: action())
    return widget


def check_box(text: str, tip: str, action: Callable[[bool], object] = bool) -> QCheckBox:
    widget = QCheckBox(text)
    widget.setToolTip(tooltip(tip))
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.clicked.connect(lambda *_: action(widget.isChecked()))
    return widget


def choice(items: Iterable[str] = (), tip: str = "") -> QComboBox:
    widget = QComboBox()
    widget.addItems(list(items))
    widget.setToolTip(tooltip(tip))
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    widget.setMinimumContentsLength(5)
    return widget


def offer(widget: QComboBox, items: Sequence[str]) -> None:
    """Make these the choices, keeping the one that is chosen if it is among them."""
    if [widget.itemText(row) for row in range(widget.count())] != list(items):
        chosen = widget.currentText()
        widget.clear()
        widget.addItems(list(items))
        widget.setCurrentText(chosen)


def slider(low: int, high: int, moved: Callable[[int], object]) -> QSlider:
    """`moved` hears only of the user's moves."""
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setRange(low, high)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.actionTriggered.connect(lambda _: moved(widget.sliderPosition()))
    return widget


def style_table(view: QTableView, *, typed_into: bool = False) -> None:
    """The table must have a column already, or Qt 6.8 crashes."""
    view.verticalHeader().hide()
    view.verticalHeader().setDefaultSectionSize(20)
    view.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    view.horizontalHeader().setHighlightSections(False)
    view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    view.setShowGrid(False)
    view.setWordWrap(False)
    if not typed_into:
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        view.setFocusPolicy(Qt.FocusPolicy.NoFocus)


def row(*items: QWidget | QLayout | None) -> QBoxLayout:
    return _fill(QHBoxLayout(), items)


def column(*items: QWidget | QLayout | None) -> QBoxLayout:
    return _fill(QVBoxLayout(), items)


def panel(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(widget: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(widget)
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def ask_folder(parent: QWidget, title: str, start: Path | None = None) -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title, str(start or ""))
    return Path(chosen) if chosen else None


def ask_file(parent: QWidget, title: str, kinds: str) -> Path | None:
    chosen = QFileDialog.getOpenFileName(parent, title, "", kinds)[0]
    return Path(chosen) if chosen else None


def ask_new_name(parent: QWidget, title: str, suggestion: Path, kinds: str = "") -> Path | None:
    chosen = QFileDialog.getSaveFileName(parent, title, str(suggestion), kinds)[0]
    return Path(chosen) if chosen else None


def open_outside(path: Path) -> None:
    """Show a file in the program that the system has for it."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))


def _fill(layout: QBoxLayout, items: Iterable[QWidget | QLayout | None]) -> QBoxLayout:
    """None stands for stretch."""
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
