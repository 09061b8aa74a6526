"""The template: its parts, the names of the fixed landmarks, and the counts between them."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractItemView, QTableWidget, QTableWidgetItem

from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Part, Template
from napari_asm.editing import template_edits
from napari_asm.editing.draft import Draft, clear_fixed
from napari_asm.gui.docks.tab import Tab
from napari_asm.gui.docks.widgets import column, label, row, style_table
from napari_asm.gui.session import Session
from napari_asm.gui.workbench import Workbench


class TemplateTab(Tab):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.table, self.note = QTableWidget(0, 3), label(wrap=True)
        self.table.setHorizontalHeaderLabels(["Part", "Landmark", "Points after"])
        style_table(self.table, typed_into=True)
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.itemChanged.connect(self._typed)
        self._rows: list[tuple[Part, int]] = []
        self._shown: tuple[object, ...] = ()
        tip = "Add landmarks that lie on no contour."
        self.loose = self.button("Loose points", tip, lambda s: s.tools.choose("point"), checkable=True)
        tip = "Keep this case's contours and place its fixed landmarks again."
        self.again = self.button("Place again", tip, lambda s: s.change(clear_fixed))
        tip = "Accept specimens whose landmarks run the other way round."
        self.mirrored = self.button("Allow mirrored", tip, lambda s: s.change(template_edits.allow_mirrored))
        self.setLayout(column(self.table, self.note, row(self.loose, self.again, self.mirrored)))

    def refresh(self, session: Session) -> None:
        draft, is_defining = session.editor.draft, session.is_defining
        if (shown := (draft.template, is_defining)) != self._shown:
            self._shown = shown
            self._fill(draft.template, is_defining)
        self.loose.setEnabled(is_defining)
        self.loose.setChecked(session.tools.tool == "point")
        self.again.setEnabled(not is_defining and not draft.is_blank)
        self.mirrored.setEnabled(any(part.clockwise is not None for part in draft.parts))
        total = f"{draft.template.n_landmarks} landmarks. " if draft.template else ""
        more = "Draw another contour for another part." if is_defining else "No case needs to be redrawn."
        self.note.setText(f"{total}Double-click a name or a count to change it. {more}")

    def _fill(self, template: Template | None, is_defining: bool) -> None:
        self._rows = [(p, n) for p in (template.parts if template else ()) for n in range(max(len(p.names), 1))]
        self.table.blockSignals(True)
        self.table.setRowCount(len(self._rows))
        for line, (part, number) in enumerate(self._rows):
            cells = [
                (part.name if number == 0 else "", is_defining and number == 0),
                (part.names[number], True) if part.names else ("", False),
                (str(part.between[number]), True) if number < len(part.between) else ("", False),
            ]
            for place, (text, editable) in enumerate(cells):
                item = QTableWidgetItem(text)
                item.setFlags(item.flags() if editable else Qt.ItemFlag.ItemIsEnabled)
                self.table.setItem(line, place, item)
        self.table.blockSignals(False)

    def _typed(self, item: QTableWidgetItem) -> None:
        (part, number), text, place, self._shown = self._rows[item.row()], item.text(), item.column(), ()
        edits: list[Callable[[Draft], Draft]] = [
            partial(template_edits.rename_part, part=part, name=text),
            partial(template_edits.rename_fixed, part=part, number=number, name=text),
            lambda draft: template_edits.set_count(draft, part, number, _count(text)),
        ]
        self.bench.act(lambda session: session.change(edits[place]))


def _count(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise InputError(f"a count is a whole number, not {text!r}") from None
