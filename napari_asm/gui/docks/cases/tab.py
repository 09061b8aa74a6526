"""The Cases tab: the filter, the list or the grid, and what applies to several cases."""

from functools import partial

from magicgui.widgets import LineEdit
from qtpy.QtCore import QItemSelectionModel, QModelIndex, QPoint, QSignalBlocker, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QLineEdit, QMenu, QStackedWidget

from napari_asm.editing.project.case_list import FILTERS
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.cases.case_grid import CaseGrid
from napari_asm.gui.docks.cases.case_list import CaseListView
from napari_asm.gui.docks.kit.panel import ProjectPanel
from napari_asm.gui.docks.kit.widgets import Text, add_item, button, choice, column, icon_button, row
from napari_asm.gui.docks.kit.wording import state_word

MARKS = {"Accept": "accepted", "Not in this image": "absent", "Exclude": "excluded", "Reopen": None}
BY_CONFIDENCE = "Confidence", False
ONLY_THIS_ROW = QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows


class CasesTab(ProjectPanel):
    """The current row is always the open case, however it became current."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        cases = self.session.cases
        self.table, self.grid, self.views = CaseListView(cases), CaseGrid(self.session), QStackedWidget()
        for view in (self.table, self.grid):
            self._set_up(view)
        self.table.horizontalHeader().sectionClicked.connect(self._sort)
        self.find = QLineEdit(cases.filter[0], placeholderText="Find a case", clearButtonEnabled=True)
        self.find.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.find.textChanged.connect(lambda _: self._filter())
        states = {"All": None} | {state_word(state): state for state in FILTERS}
        self.state = choice("Show only these cases", lambda _: self._filter(), states)
        self.state.setMinimumContentsLength(8)
        self.state.setCurrentIndex(list(states.values()).index(cases.filter[1]))
        self.as_list = icon_button("list", "List", "", partial(self._show_view, self.table))
        self.as_grid = icon_button(
            "grid", "Thumbnails", "The least confident first.", partial(self._show_view, self.grid)
        )
        self.as_list.setCheckable(True)
        self.as_grid.setCheckable(True)
        self.counts, self.rest = Text("quiet", lines=2), self.command_button("segment_rest")
        self.accept_selected = button("", "Accept the selected cases (Enter).", partial(self._mark, "accepted"))
        top = row(self.find, self.state, self.as_list, self.as_grid, gap=4, grow=self.find)
        self.setLayout(column(top, self.views, row(self.counts, self.rest, self.accept_selected, grow=self.counts)))
        self.follow(cases.changed, self._refresh_if_visible)
        self.follow(self.session.thumbnails.ready, self._repaint_grid)

    @property
    def view(self) -> CaseListView | CaseGrid:
        return self.views.currentWidget()

    def selected(self) -> list[str]:
        """The selected cases, with all the planes of a selected stack."""
        spans = self.view.selectionModel().selection()
        rows = sorted(row for span in spans for row in range(span.top(), span.bottom() + 1))
        return list(dict.fromkeys(case_id for row in rows for case_id in self.view.case_ids(row)))

    def refresh(self) -> None:
        super().refresh()
        self.view.catch_up()
        self._point_at(self.session.wanted)
        self.as_list.setChecked(self.view is self.table)
        self.as_grid.setChecked(self.view is self.grid)
        self.counts.say(self.session.cases.counts_text)
        self._show_selection()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.view.hasFocus() and self._has_several_rows():
            self._mark("accepted")
        else:
            event.ignore()

    def _set_up(self, view: CaseListView | CaseGrid) -> None:
        self.views.addWidget(view)
        view.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        view.setSelectionMode(view.SelectionMode.ExtendedSelection)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(self._show_menu)
        view.selectionModel().currentRowChanged.connect(self._open)
        view.selectionModel().selectionChanged.connect(lambda *_: self._show_selection())

    def _show_view(self, view: CaseListView | CaseGrid) -> None:
        """Enter and the keys for the next case follow the list's order, so the grid gives the list its own."""
        self.views.setCurrentWidget(view)
        if view is self.grid and self.session.cases.sorting != BY_CONFIDENCE:
            self.front.act(lambda session: session.cases.sort(*BY_CONFIDENCE))
        self.refresh()
        self.grid.scrollToTop()

    def _repaint_grid(self) -> None:
        self.grid.viewport().update()

    def _point_at(self, case_id: str) -> None:
        view, selection = self.view, self.view.selectionModel()
        current = view.currentIndex()
        if not current.isValid() or case_id not in view.case_ids(current.row()):
            number = view.row_of(case_id)
            index = QModelIndex() if number is None else view.model().index(number, 0)
            with QSignalBlocker(selection):
                selection.setCurrentIndex(index, ONLY_THIS_ROW)
            across = view.horizontalScrollBar().value()
            view.scrollTo(index)
            view.horizontalScrollBar().setValue(across)

    def _open(self, index: QModelIndex) -> None:
        if index.isValid() and self.session.wanted not in (case_ids := self.view.case_ids(index.row())):
            self.front.act(lambda session: session.open(case_ids[0]))

    def _has_several_rows(self) -> bool:
        return sum(span.height() for span in self.view.selectionModel().selection()) > 1

    def _show_selection(self) -> None:
        self.accept_selected.setText(f"Accept these {len(self.selected())}")
        self.rest.setVisible(not self._has_several_rows())
        self.accept_selected.setVisible(self._has_several_rows())

    def _show_menu(self, place: QPoint) -> None:
        if not (case_ids := self.selected()):
            return
        shown = QMenu(self)
        shown.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if len(case_ids) > 1:
            add_item(shown, f"{len(case_ids)} cases", int, enabled=False)
        for text, status in MARKS.items():
            add_item(shown, text, partial(self._mark, status))
        shown.addSeparator()
        add_item(shown, "Note…", partial(ask_note, self, case_ids[0]), enabled=len(case_ids) == 1)
        add_item(shown, "Clear the outline", self.acting(lambda session: session.clear(case_ids)))
        add_item(shown, "Remove from the project…", partial(self._ask_removal, case_ids))
        shown.popup(self.view.viewport().mapToGlobal(place))

    def _ask_removal(self, case_ids: list[str]) -> None:
        which = case_ids[0] if len(case_ids) == 1 else f"these {len(case_ids)} cases"
        about = f"Remove {which} from the project, with any outlines? The image files stay where they are."
        self.ask("Remove", "Remove", [], lambda: self.session.remove(case_ids), about=about)

    def _mark(self, status: str | None) -> None:
        self.front.act(lambda session: session.mark(self.selected(), status))

    def _filter(self) -> None:
        self.front.act(lambda session: session.cases.set_filter(self.find.text(), self.state.currentData()))

    def _sort(self, number: int) -> None:
        heading = self.session.cases.columns[number]
        self.front.act(lambda session: session.cases.sort(heading, session.cases.sorting == (heading, False)))


def ask_note(panel: ProjectPanel, case_id: str) -> None:
    """Open the form for a case's note."""
    field = LineEdit(name="text", label="Note", value=panel.session.cases.summary(case_id).note)
    panel.ask(f"Note on {case_id}", "Save", [field], lambda text: panel.session.set_note(text, case_id))
