"""The top of the workbench: the next step, the tools, and Accept."""

from functools import partial

from qtpy.QtCore import Qt

from napari_asm.editing.draft import Draft, skip_next
from napari_asm.gui.docks.tab import Tab
from napari_asm.gui.docks.thumbnail import Thumbnail
from napari_asm.gui.docks.widgets import column, label, row
from napari_asm.gui.guidance import next_step
from napari_asm.gui.keys import enter, toggle_move
from napari_asm.gui.session import Session
from napari_asm.gui.workbench import Workbench

DRAWING_TOOLS = {
    "add_polygon": ("Polygon", "Draw a closed contour click by click (P)."),
    "add_polygon_lasso": ("Lasso", "Draw a closed contour freehand (Shift+P)."),
    "add_polyline": ("Path", "Draw an open contour click by click (Shift+L), or freehand (T)."),
}


class StepPanel(Tab):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.hint, self.thumbnail = label(wrap=True), Thumbnail()
        self.hint.setStyleSheet("font-weight: bold")
        self.hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.hint.setMinimumHeight(54)
        self.skip = self.button("Not visible", "Skip this landmark or part (N).", lambda s: s.change(skip_next))
        self.restore = self.button("Show the case again", "Nothing was lost.", lambda s: s.open(s.wanted))
        self.retry = self.button("Save again", "Write the edits that are waiting.", lambda s: s.editor.save_pending())
        self.modes = {
            mode: self.button(text, tip, partial(_draw_with, mode=mode), checkable=True)
            for mode, (text, tip) in DRAWING_TOOLS.items()
        }
        tip = "Click to place landmarks; drag to correct; Shift+drag moves one point; right-click removes (Esc)."
        self.edit = self.button("Edit", tip, lambda s: s.tools.choose("edit"), checkable=True)
        self.whole = self.button("Move", "Move, turn and scale the whole outline (G).", toggle_move, checkable=True)
        self.undo = self.button("Undo", "Ctrl+Z", Session.undo)
        self.redo = self.button("Redo", "Ctrl+Shift+Z", lambda s: s.undo(redo=True))
        tip = "Empty this case, to draw it by hand. This can be undone."
        self.clear = self.button("Clear", tip, lambda s: s.change(lambda draft: Draft.blank(draft.template)))
        self.accept = self.button("Accept", "Accept this case, learn from it and open the next (Enter).", enter)
        self.accept.setStyleSheet("font-weight: bold")
        back = self.button("Previous", "K or Page Up", lambda s: s.step(-1))
        forth = self.button("Next", "J or Page Down", lambda s: s.step(1))
        self.setLayout(
            column(
                self.hint,
                row(*self.modes.values(), self.edit, self.whole),
                row(self.undo, self.redo, self.clear),
                row(back, self.accept, forth),
                row(self.thumbnail, column(self.skip, self.restore, self.retry)),
            )
        )

    def refresh(self, session: Session) -> None:
        editor, mode, usable = session.editor, session.drawing.mode, not session.problem
        task = (
            editor.draft.task if usable and not (editor.draft.is_blank and "search" in session.jobs.running) else None
        )
        self.hint.setText(next_step(session))
        self.thumbnail.refresh(session.references.get() if task else None, task)
        self.skip.setVisible(task is not None)
        self.restore.setVisible(not usable and not session.is_loading)
        self.retry.setVisible(bool(editor.unsaved))
        for own, widget in self.modes.items():
            widget.setChecked(own == mode.replace("add_path", "add_polyline"))
        self.edit.setChecked(mode == "pan_zoom" and session.tools.tool == "edit")
        self.whole.setChecked(mode == "pan_zoom" and session.tools.tool == "move")
        self.undo.setEnabled(bool(editor.history.done))
        self.redo.setEnabled(bool(editor.history.undone))
        self.clear.setEnabled(not editor.draft.is_blank)


def _draw_with(session: Session, mode: str) -> None:
    session.tools.choose("edit")
    session.jobs.cancel("search")
    session.drawing.set_mode(mode)
