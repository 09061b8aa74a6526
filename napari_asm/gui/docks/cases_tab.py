"""The case list, and what applies to many cases."""

from typing import Any, get_args

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QDoubleSpinBox, QTableView

from napari_asm.core.search.stage import REVIEW_BELOW
from napari_asm.editing.case_list import STATES, CaseList, Column, state_of
from napari_asm.gui import project_actions
from napari_asm.gui.docks.tab import Tab
from napari_asm.gui.docks.widgets import check_box, choice, column, label, panel, row, style_table, tooltip
from napari_asm.gui.session import Session
from napari_asm.gui.viewer import colours
from napari_asm.gui.workbench import Workbench

COLUMNS: tuple[Column, ...] = get_args(Column)
Role = Qt.ItemDataRole


class CaseListModel(QAbstractTableModel):
    """Qt asks only for the rows on screen, so the list's length costs nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.cases: CaseList | None = None
        self.order: list[str] = []

    def show(self, cases: CaseList) -> None:
        if cases.order is not self.order:
            self.beginResetModel()
            self.cases, self.order = cases, cases.order
            self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.order)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        return COLUMNS[section].capitalize() if across and role == Role.DisplayRole else None

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        if self.cases is None or role not in (Role.DisplayRole, Role.DecorationRole, Role.ToolTipRole):
            return None
        case_id, summary = self.order[index.row()], self.cases.summary(self.order[index.row()])
        state = state_of(summary) if self.cases.scanned else "…"
        if role == Role.DisplayRole:
            return (case_id, state, "" if summary.confidence is None else f"{summary.confidence:.2f}")[index.column()]
        if role == Role.ToolTipRole:
            return tooltip(case_id)
        doubt = state == "proposed" and (summary.confidence or 0) < REVIEW_BELOW
        colour = {"accepted": colours.ACCEPTED, "draft": colours.PIN, "proposed": colours.OUTLINE}.get(state, "#808080")
        return QColor((colours.UNCERTAIN if doubt else colour)[:7]) if index.column() == 1 else None


class CasesTab(Tab):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.table, self.view, self.counts = CaseListModel(), QTableView(), label(wrap=True)
        self._shown: tuple[object, ...] = ()
        self._set_up_view()
        tip = "Propose on every case that you have not worked on, then list the least confident first."
        self.rest = self.button("Segment all the rest", tip, project_actions.segment_rest)
        tip = "Draw a line of known length."
        self.scale = self.button("Scale…", tip, lambda s: s.tools.choose("scale"), checkable=True)
        tip = "Search the planes on either side, starting from this outline."
        near = self.button("Carry to neighbours", tip, lambda s: project_actions.carry_on(s, whole_stack=False))
        tip = "Carry this outline from plane to plane, as far as the next that you have worked on."
        far = self.button("Through the stack", tip, lambda s: project_actions.carry_on(s, whole_stack=True))
        self.carry = panel(row(near, far))
        self.length, self.unit = QDoubleSpinBox(), choice(["mm", "um", "cm"])
        self.length.setDecimals(3)
        self.length.setRange(0, 1e6)
        self.unit.setEditable(True)
        self.unit.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.everywhere = check_box("Also every case without a scale", "For images taken at one magnification.")
        apply = self.button("Set scale", "", self._set_scale)
        self.ruler = panel(column(row(self.length, self.unit, apply), self.everywhere))
        self.setLayout(column(self.ruler, self.view, self.counts, self.carry, row(self.rest, self.scale)))

    def refresh(self, session: Session) -> None:
        cases, case = session.cases, session.editor.case
        self.table.show(cases)
        current = session.wanted if session.is_loading else case.id
        if (shown := (cases, cases.version, current)) != self._shown:
            if current in cases.order and self.view.currentIndex().row() != cases.order.index(current):
                self.view.setCurrentIndex(self.table.index(cases.order.index(current), 0))
            order = Qt.SortOrder.DescendingOrder if cases.sorting[1] else Qt.SortOrder.AscendingOrder
            self.view.horizontalHeader().setSortIndicator(COLUMNS.index(cases.sorting[0]), order)
            self.view.viewport().update()
            self._shown = shown
        counts = [
            f"{cases.counts[state]} {state}" for state in STATES[::-1] if state != "empty" and cases.counts[state]
        ]
        scale = f". Pixel: {case.pixel_size[1]:.4g} {case.unit or 'units'}" if case.pixel_size else ""
        self.counts.setText(", ".join([f"{len(cases.order)} cases", *counts]) + scale)
        self.rest.setEnabled(session.teacher.model is not None)
        self.carry.setVisible(bool(case.plane))
        self.scale.setChecked(session.tools.tool == "scale")
        self.ruler.setVisible(session.tools.ruler is not None)

    def _set_up_view(self) -> None:
        self.view.setModel(self.table)
        style_table(self.view)
        for number in (1, 2):
            self.view.setColumnWidth(number, 95)
        self.view.horizontalHeader().setSortIndicatorShown(True)
        self.view.horizontalHeader().sectionClicked.connect(self._sort)
        self.view.clicked.connect(lambda index: self.act(lambda s: s.open(self.table.order[index.row()])))

    def _sort(self, number: int) -> None:
        self.act(lambda s: s.cases.sort(COLUMNS[number], s.cases.sorting == (COLUMNS[number], False)))

    def _set_scale(self, session: Session) -> None:
        self.length.interpretText()
        session.set_scale(self.length.value(), self.unit.currentText(), everywhere=self.everywhere.isChecked())
