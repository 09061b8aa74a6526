"""The open outline's measurements, which follow a drag, and the means to define more."""

from collections.abc import Sequence
from functools import partial

from magicgui.widgets import LineEdit
from qtpy.QtCore import QModelIndex, QPoint, QRect, QSize, QStringListModel, Qt
from qtpy.QtGui import QColor, QFont, QHelpEvent, QPainter, QPaintEvent, QResizeEvent
from qtpy.QtWidgets import QListView, QMenu, QStyledItemDelegate, QStyleOptionViewItem, QToolTip

from napari_asm.editing.canvas.readouts import Readout
from napari_asm.editing.front import Front
from napari_asm.gui.docks.kit.forms import choice_field
from napari_asm.gui.docks.kit.panel import Panel
from napari_asm.gui.docks.kit.tables import LEFT
from napari_asm.gui.docks.kit.theme import colour
from napari_asm.gui.docks.kit.widgets import (
    Item,
    add_item,
    column,
    icon_button,
    label,
    menu,
    room_for_tiles,
    row,
    tooltip,
)

ROWS = 3
NOTHING_YET = "Sizes appear here as soon as there is an outline."


class Measurements(Panel):
    """A tile for each reading, under a heading that has the `extras` and the button that adds a measurement."""

    def __init__(self, front: Front, *extras: Item) -> None:
        super().__init__(front, front.measured)
        self.tiles = Tiles()
        self.tiles.doubleClicked.connect(lambda index: self._rename(self.tiles.readings[index.row()]))
        self.tiles.customContextMenuRequested.connect(self._show_menu)
        tip = "A distance, an angle, a width or a ratio, measured in every case."
        self.add = icon_button("add", "Add a measurement", tip, menu(self, self._fill_kinds))
        heading = row(label("Measurements", "heading"), None, *extras[:1], self.add, *extras[1:], gap=2)
        self.setLayout(column(heading, self.tiles, gap=0))

    def readings(self) -> list[Readout]:
        """What is shown: the user's own measurements first."""
        readings = self.outliner.measuring.readings
        return sorted((one for one in readings if one.text or one.named), key=lambda one: not one.named)

    def refresh(self) -> None:
        self.tiles.show_readings(self.readings())
        self.add.setEnabled(bool(self.outliner.measuring.kinds))

    def _fill_kinds(self, kinds: QMenu) -> None:
        for kind, title in self.outliner.measuring.kinds.items():
            add_item(kinds, title, partial(self.front.jobs.attempt, partial(self.outliner.measuring.begin, kind)))
        kinds.addSeparator()
        add_item(kinds, "Ratio of two…", self._ask_ratio, enabled=len(self.outliner.measuring.readings) > 1)

    def _show_menu(self, place: QPoint) -> None:
        if (index := self.tiles.indexAt(place)).isValid():
            reading, shown = self.tiles.readings[index.row()], QMenu(self)
            shown.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            add_item(shown, "Rename…", partial(self._rename, reading), enabled=reading.named)
            add_item(shown, "Remove", self.acting(lambda o: o.measuring.remove(reading.name)), enabled=reading.named)
            shown.popup(self.tiles.viewport().mapToGlobal(place))

    def _ask_ratio(self) -> None:
        names = [reading.name for reading in self.outliner.measuring.readings]
        options = dict(zip(names, names, strict=True))
        fields = choice_field("first", "Divide", options), choice_field("second", "By", options, value=names[1])
        self.ask("Ratio", "Add", fields, lambda first, second: self.outliner.measuring.add_ratio(first, second))

    def _rename(self, reading: Readout) -> None:
        if reading.named:
            field = LineEdit(name="new", label="Name", value=reading.name)
            field.native.selectAll()
            self.ask("Rename", "Rename", [field], lambda new: self.outliner.measuring.rename(reading.name, new))


class Tiles(QListView):
    """Readings in two columns, or in three when there are many. It has one height and scrolls past it."""

    def __init__(self) -> None:
        super().__init__()
        self.readings: Sequence[Readout] = ()
        self._names = QStringListModel(self)
        self.setModel(self._names)
        self.setItemDelegate(_Tile(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setProperty("role", "grid")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_readings(self, readings: Sequence[Readout]) -> None:
        self.readings = readings
        if (names := [reading.name for reading in readings]) != self._names.stringList():
            self._names.setStringList(names)
            self._arrange()
        self.viewport().update()

    def sizeHint(self) -> QSize:
        return QSize(0, ROWS * self._tile_height() + 4)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.readings:
            painter = QPainter(self.viewport())
            painter.setPen(colour("quiet"))
            painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, NOTHING_YET)

    def _tile_height(self) -> int:
        return 2 * self.fontMetrics().height() + 5

    def _arrange(self) -> None:
        across = 2 if len(self.readings) <= 2 * ROWS else 3
        self.setGridSize(QSize(room_for_tiles(self) // across, self._tile_height()))


class _Tile(QStyledItemDelegate):
    """A reading's name over its value, beside a stripe of its colour on the image."""

    def __init__(self, tiles: Tiles) -> None:
        super().__init__(tiles)
        self._tiles = tiles

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return self._tiles.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        reading, box = self._tiles.readings[index.row()], option.rect.adjusted(0, 2, -3, -2)
        painter.fillRect(QRect(box.x(), box.y() + 1, 3, box.height() - 2), QColor(reading.colour[:7]))
        line, strong = QRect(box.x() + 8, box.y(), box.width() - 8, box.height() // 2), QFont(option.font)
        strong.setBold(True)
        for text, font, pen in ((reading.name, option.font, "quiet"), (reading.text, strong, "text")):
            painter.setFont(font)
            painter.setPen(colour(pen))
            painter.drawText(
                line, LEFT, painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, line.width())
            )
            line.translate(0, line.height())

    def helpEvent(self, event: QHelpEvent, view: QListView, option: QStyleOptionViewItem, index: QModelIndex) -> bool:
        if index.isValid():
            reading = self._tiles.readings[index.row()]
            more = "\nDouble-click to rename; right-click to remove." * reading.named
            QToolTip.showText(event.globalPos(), tooltip(f"{reading.name}: {reading.text}{more}"), view)
        return True
