"""The cases as a list, with a stack's planes under their image."""

from typing import Any

from qtpy.QtCore import QAbstractTableModel, QModelIndex, QPoint, QSize, Qt
from qtpy.QtGui import QKeyEvent, QMouseEvent
from qtpy.QtWidgets import QTableView

from napari_asm.editing.project.case_list import CaseList
from napari_asm.editing.project.case_order import Row
from napari_asm.gui.docks.cases.selection import handles, is_plain_click
from napari_asm.gui.docks.kit.icons import icon
from napari_asm.gui.docks.kit.tables import LEFT, RIGHT, Role, style_table
from napari_asm.gui.docks.kit.theme import colour, state_colour
from napari_asm.gui.docks.kit.widgets import tooltip
from napari_asm.gui.docks.kit.wording import state_word

NAME, STATUS = 0, 1
ARROW = 22
"""The pixels at the start of a stack's row in which a click folds it."""
INDENT = "\N{EM SPACE}" * 2
WIDE_VALUE = "12,345 mm²"
WIDEST_NAME, PADDING = 185, 16
SAMPLED = 60


class CaseListView(QTableView):
    """A `CaseList`. Qt asks only for the rows on screen, so its length costs nothing."""

    def __init__(self, cases: CaseList) -> None:
        super().__init__()
        self.cases, self._model = cases, _CaseModel(cases)
        self.setModel(self._model)
        style_table(self)
        self.setIconSize(QSize(12, 12))
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setDefaultSectionSize(60)

    def catch_up(self) -> None:
        """Show the rows and cells as they are now."""
        model = self._model
        if self.cases.rows is not model.rows or list(self.cases.columns) != model.columns:
            headings = model.columns
            model.beginResetModel()
            model.rows, model.columns = self.cases.rows, list(self.cases.columns)
            model.endResetModel()
            if headings != model.columns:
                self._size_columns()
            self._fit_names()
        self.viewport().update()
        self.horizontalHeader().viewport().update()

    def case_ids(self, row: int) -> list[str]:
        return list(self._model.rows[row].case_ids)

    def row_of(self, case_id: str) -> int | None:
        return self.cases.row_of(case_id)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if handles(event, across=False):
            super().keyPressEvent(event)
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._fold_at(event.position().toPoint(), is_plain_click(event)):
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if index.isValid() and self._model.rows[index.row()].is_group:
            self.cases.toggle(self._model.rows[index.row()])

    def _fold_at(self, place: QPoint, plain: bool) -> bool:
        index = self.indexAt(place)
        on_arrow = plain and index.column() == NAME and place.x() < self.visualRect(index).x() + ARROW
        if folds := on_arrow and self._model.rows[index.row()].is_group:
            self.cases.toggle(self._model.rows[index.row()])
        return folds

    def _fit_names(self) -> None:
        """Widen the first two columns for the rows at the top. They never shrink, so folding a stack moves nothing."""
        rows, width = self._model.rows[:SAMPLED], self.fontMetrics().horizontalAdvance
        needs = [width(INDENT * row.depth + row.label) + PADDING + ARROW * row.is_group for row in rows]
        status = width("99/99 done" if any(row.is_group for row in rows) else "Proposed") + PADDING
        for number, wanted in ((NAME, min(max(needs, default=0), WIDEST_NAME)), (STATUS, status)):
            self.setColumnWidth(number, max(wanted, self.columnWidth(number)))

    def _size_columns(self) -> None:
        metrics = self.horizontalHeader().fontMetrics()
        for number, heading in enumerate(self._model.columns[2:], 2):
            self.setColumnWidth(number, max(map(metrics.horizontalAdvance, (f"{heading} ▾", WIDE_VALUE))) + 9)


class _CaseModel(QAbstractTableModel):
    def __init__(self, cases: CaseList) -> None:
        super().__init__()
        self.cases = cases
        self.rows: list[Row] = []
        self.columns = ["Case"]

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == Role.DisplayRole:
            heading, descending = self.cases.sorting
            return self.columns[section] + (" ▾" if descending else " ▴") * (heading == self.columns[section])
        return self._alignment(section) if role == Role.TextAlignmentRole else None

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        row, number = self.rows[index.row()], index.column()
        if role == Role.DisplayRole:
            text = self.cases.cell(row, number)
            if number == STATUS and row.is_group:
                return text.replace(" of ", "/")
            if number == STATUS:
                return state_word("review" if text == "proposed" and self.cases.needs_review(row) else text)
            return INDENT * row.depth * (number == NAME) + text
        if role == Role.ForegroundRole and number == STATUS:
            return state_colour(self._state(row))
        if role == Role.DecorationRole and number == NAME and row.is_group:
            return icon("down" if self.cases.is_open(row) else "next", colour("icon").name())
        if role == Role.ToolTipRole:
            return tooltip(self.cases.tip(row))
        return self._alignment(number) if role == Role.TextAlignmentRole else None

    def _state(self, row: Row) -> str:
        return "review" if self.cases.needs_review(row) else self.cases.status(row)

    def _alignment(self, number: int) -> Qt.AlignmentFlag:
        return LEFT if number in (NAME, STATUS) or self.columns[number] == "Note" else RIGHT
