"""Reading a project's cases as a second person, blind to the first."""

from collections.abc import Callable

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.history import History
from napari_asm.editing.drafts.template_edits import checked_name
from napari_asm.editing.project.project_editor import ProjectEditor
from napari_asm.io.project.case import MAIN_OBSERVER
from napari_asm.workflows.train import finished_shape


class Readers:
    """Who is reading, and whose outline is `overlaid`. `switch` makes a change of reader and shows the case again."""

    def __init__(self, editor: ProjectEditor, switch: Callable[[Callable[[], None]], object]) -> None:
        self.editor, self.cases, self._switch = editor, editor.cases, switch
        self.blind_to_model = True
        self.overlaid: str | None = None

    @property
    def name(self) -> str:
        return self.cases.observer

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.cases.observers, self.name]))

    @property
    def is_second(self) -> bool:
        return self.name != MAIN_OBSERVER

    @property
    def overlaid_draft(self) -> Draft | None:
        """The other reader's outline of the open case. A second reader sees it only after judging that case."""
        case, other = self.editor.case, self.overlaid
        if other is None or case.status_of(other) != "accepted":
            return None
        if self.is_second and self.editor.status not in ("accepted", "absent"):
            return None
        return Draft(self.editor.draft.template, case.annotations[other])

    @property
    def target(self) -> tuple[float, ...] | None:
        """Where the open case's specimen lies, for a second reader of an image that has several."""
        case, project = self.editor.case, self.editor.project
        if not self.is_second or project.template is None or len(project.cases_on_plane(case)) == 1:
            return None
        if (shape := finished_shape(project.template, case.annotation)) is None:
            return None
        return tuple(np.nanmedian(shape, axis=0).tolist())

    def read_as(self, name: str, blind_to_model: bool = True) -> None:
        """From now on show and save only that reader's outlines. They train no model unless they are the first's."""
        name = next((known for known in self.names if known.casefold() == name.strip().casefold()), checked_name(name))
        if name != MAIN_OBSERVER and self.editor.project.template is None:
            raise InputError("outline a first case before a second reader begins")

        def change() -> None:
            self.editor.save_pending()
            if name != self.name:
                self.editor.history, self.overlaid = History(), None
                self.cases.observer, self.cases.summaries, self.cases.scanned = name, {}, False
                self.cases.counts.clear()
            self.blind_to_model = blind_to_model

        self._switch(change)

    def overlay(self, name: str | None) -> None:
        if name is not None and (name == self.name or name not in self.names):
            raise InputError("choose another reader to compare with")
        self.overlaid = name
        if name and self.overlaid_draft is None:
            waits = self.editor.case.status_of(name) == "accepted"
            self.cases.jobs.tell("It shows once you have accepted yours." if waits else "They have not read this case.")
