"""The Parts tab: what is outlined in every image, its names, and the points between its landmarks."""

from functools import partial
from typing import Any

from qtpy.QtCore import QSignalBlocker, QSize, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from napari_asm.editing.canvas.colours import part_colour
from napari_asm.editing.drafts import template_edits
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.kit.panel import ProjectPanel
from napari_asm.gui.docks.kit.tables import style_table
from napari_asm.gui.docks.kit.widgets import Text, column, icon_button, menu, row

HEADINGS = "Part", "Landmark", "Points to the next"
PART, LANDMARK, COUNT = range(3)


class PartsTab(ProjectPanel):
    """A row for each named landmark, and one for a part that has none."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.table, self.note = QTableWidget(0, len(HEADINGS)), Text("quiet", lines=2)
        style_table(self.table)
        self.table.setHorizontalHeaderLabels(HEADINGS)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.setIconSize(QSize(10, 10))
        self.table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.table.setEditTriggers(QTableWidget.EditTrigger.DoubleClicked)
        self.table.itemChanged.connect(self._typed)
        self.table.itemDelegate().closeEditor.connect(lambda *_: self.refresh())
        self.table.setColumnHidden(COUNT, self.session.case.volume)
        commands = "point", "place_again", "allow_mirrored"
        more = menu(self, lambda shown: self.add_commands(shown, *commands))
        buttons = self.command_button("new_part"), icon_button("more", "More for the parts", "", more, "raised")
        self.setLayout(column(self.table, row(self.note, *buttons, gap=4, grow=self.note)))

    def refresh(self) -> None:
        super().refresh()
        rows = self._rows()
        self.note.say("Double-click a name or a number to change it." if rows else "Draw a contour to make a part.")
        if self.table.state() == QTableWidget.State.EditingState:
            return
        with QSignalBlocker(self.table):
            self.table.setRowCount(len(rows))
            for line, (name, part, number) in enumerate(rows):
                landmarks, counts = (part.names, part.between) if part else ((), ())
                for place, cells in enumerate(([name], landmarks, counts)):
                    self._show_cell(line, place, cells[number] if number < len(cells) else None)
                shade = None if number else QColor(part_colour(self.session.part_names.index(name))[:7])
                self.table.item(line, PART).setData(Qt.ItemDataRole.DecorationRole, shade)

    def _rows(self) -> list[tuple[str, Any, int]]:
        """Each row's part, by name and as a `Part`, and its landmark. A surface being drawn is no `Part` yet."""
        parts = dict.fromkeys(self.session.part_names) | {part.name: part for part in self.session.editor.draft.parts}
        return [(name, part, n) for name, part in parts.items() for n in range(max(len(part.names) if part else 0, 1))]

    def _show_cell(self, line: int, place: int, value: str | int | None) -> None:
        """A whole number is edited in a spin box, and an empty cell not at all."""
        if (item := self.table.item(line, place)) is None:
            self.table.setItem(line, place, item := QTableWidgetItem())
        item.setData(Qt.ItemDataRole.EditRole, value)
        shown = Qt.ItemFlag.ItemIsEnabled
        item.setFlags(shown if value is None else shown | Qt.ItemFlag.ItemIsEditable)

    def _typed(self, item: QTableWidgetItem) -> None:
        (name, part, number), value = self._rows()[item.row()], item.data(Qt.ItemDataRole.EditRole)
        if item.column() == PART:
            self.front.act(lambda session: session.rename_part(name, value))
            return
        if item.column() == LANDMARK:
            edit = partial(template_edits.rename_fixed, part=part, number=number, name=value)
        else:
            edit = partial(template_edits.set_count, part=part, number=number, between=value)
        self.front.act(lambda session: session.change(edit))
