"""Tables in the docks' style."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_asm.gui.docks.kit.widgets import tooltip

Role = Qt.ItemDataRole
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
WIDEST_COLUMN, SCROLL_BAR = 190, 16


@dataclass(frozen=True)
class RowsTable:
    """Rows of text and numbers under `headings`. If the first heading is "Case", a row stands for that case."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


class TableView(QTableView):
    """A `RowsTable` to read. A click on a case's row calls `open_case`."""

    def __init__(self, open_case: Callable[[str], object]) -> None:
        super().__init__()
        self._model, self._open_case = _TableModel(), open_case
        self.setModel(self._model)
        style_table(self)
        self.horizontalHeader().setResizeContentsPrecision(50)
        self.clicked.connect(self._clicked)

    def show_table(self, table: RowsTable) -> None:
        self._model.beginResetModel()
        self._model.table = table
        self._model.endResetModel()
        self.resizeColumnsToContents()
        for number in range(len(table.headings)):
            self.setColumnWidth(number, min(self.columnWidth(number), WIDEST_COLUMN))
        spare = self.width() - self.horizontalHeader().length() - SCROLL_BAR
        self.setColumnWidth(0, self.columnWidth(0) + max(spare, 0))

    def _clicked(self, index: QModelIndex) -> None:
        if self._model.table.headings[0] == "Case":
            self._open_case(str(self._model.table.rows[index.row()][0]))


class _TableModel(QAbstractTableModel):
    table = RowsTable([""], [])

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.table.headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == Role.TextAlignmentRole and self.table.rows:
            return self.data(self.index(0, section), role)
        return self.table.headings[section] if role == Role.DisplayRole else None

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        value = self.table.rows[index.row()][index.column()]
        if role == Role.TextAlignmentRole:
            return LEFT if isinstance(value, str) else RIGHT
        if role == Role.ToolTipRole:
            return tooltip(cell_text(value))
        return cell_text(value) if role == Role.DisplayRole else None


def cell_text(value: object) -> str:
    """A cell as it is shown: a number with about three digits, and nothing for a missing one."""
    if value is None or value != value:
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def style_table(view: QTableView) -> None:
    """Make a table a plain list of rows that takes no focus."""
    view.verticalHeader().hide()
    view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 7)
    view.horizontalHeader().setHighlightSections(False)
    view.horizontalHeader().setDefaultAlignment(LEFT)
    view.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
    view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    view.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    view.setTabKeyNavigation(False)
    view.setShowGrid(False)
    view.setWordWrap(False)
