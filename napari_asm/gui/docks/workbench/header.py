"""The head of the Workbench: the open case and its state, who is reading, and the Project menu."""

from functools import partial

from magicgui.widgets import CheckBox, LineEdit
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMenu

from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.kit.panel import ProjectPanel
from napari_asm.gui.docks.kit.widgets import Text, add_item, button, column, icon_button, menu, row, tooltip
from napari_asm.gui.docks.panels.verdict import Verdict
from napari_asm.gui.docks.workbench.layer_panels import layer_panels_button
from napari_asm.gui.docks.workbench.project_menu import fill_project_menu
from napari_asm.gui.docks.workbench.starting import Starts
from napari_asm.io.project.case import MAIN_OBSERVER


class ProjectHeader(ProjectPanel):
    """A plane or specimen is called by its image, with its place in that on the second line."""

    def __init__(self, bench: Workbench, starts: Starts) -> None:
        super().__init__(bench)
        self.title, self.verdict = Text("title"), Verdict()
        self.title.setElideMode(Qt.TextElideMode.ElideMiddle)
        self.reader = icon_button("reader", "Readers", "Read as a second reader.", menu(self, self._fill_readers))
        self.reader.setCheckable(True)
        project = button("Project", "", menu(self, partial(fill_project_menu, self, starts)), "small", "menu")
        project.setToolTip(tooltip(str(self.session.project.path)))
        top = row(self.title, layer_panels_button(self), self.reader, project, gap=3, grow=self.title)
        self.setLayout(column(top, self.verdict, gap=3))

    def refresh(self) -> None:
        session, readers = self.session, self.session.readers
        number = session.cases.row_of(session.case.id)
        within = session.cases.rows[number].label if number is not None and session.cases.rows[number].depth else ""
        self.title.say(session.case.image_name if within else session.case.id)
        self.reader.setChecked(readers.is_second)
        status = session.editor.status
        state = "review" if session.cases.summary(session.case.id).needs_review else status
        who = [f"Reader: {readers.name}"] * readers.is_second
        self.verdict.say(state, session.confidence, [within, *who, session.case.note])

    def _fill_readers(self, shown: QMenu) -> None:
        readers = self.session.readers
        for name in readers.names:
            read = partial(self.front.jobs.attempt, partial(readers.read_as, name))
            add_item(shown, f"Read as {reader_title(name)}", read, checked=name == readers.name)
        add_item(shown, "Second reader…", self._ask_reader)
        shown.addSeparator()
        for name in (name for name in readers.names if name != readers.name):
            other = None if name == readers.overlaid else name
            overlay = partial(self.front.jobs.attempt, partial(readers.overlay, other))
            add_item(shown, f"Overlay the outline of {reader_title(name)}", overlay, checked=name == readers.overlaid)

    def _ask_reader(self) -> None:
        others = [name for name in self.session.readers.names if name != MAIN_OBSERVER]
        name = LineEdit(name="name", label="Name or initials", value=others[-1] if others else "")
        blind = CheckBox(name="blind_to_model", text="Hide the model's proposals too", value=True)
        about = (
            "A second reader outlines the same cases without seeing the first reader's work, and changes none of it."
        )
        self.ask("Second reader", "Start reading", [name, blind], self.session.readers.read_as, about=about)


def reader_title(name: str) -> str:
    """A reader's name as it stands in a sentence."""
    return "the first reader" if name == MAIN_OBSERVER else name
