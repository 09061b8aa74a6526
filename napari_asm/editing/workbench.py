"""The front that works on a project."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from psygnal import Signal

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.editing.front import Front
from napari_asm.editing.project.place import recent_projects
from napari_asm.editing.project.session import Session
from napari_asm.editing.project.sources import PartlyMade, existing
from napari_asm.editing.view import View
from napari_asm.io.project.store import Project


class Workbench(Front):
    """One project at a time. `recent_file` keeps the list of those that were open last."""

    imported = Signal(object)
    """An import has ended with this summary."""

    def __init__(self, view: View | None = None, recent_file: Path | None = None) -> None:
        super().__init__(view)
        self.session: Session | None = None
        self.recent, self._recent_file = recent_projects(recent_file), recent_file

    @property
    def outliner(self) -> Session | None:
        return self.session

    def open(self, path: Path) -> None:
        self.open_made(partial(existing, path), "Opening the project")

    def open_made(self, make: Callable[[Progress], Project], title: str) -> None:
        """Open the project that `make` returns, in the background."""

        def work(progress: Progress) -> Project:
            try:
                project = make(progress)
            except PartlyMade as error:
                project = error.project
                self.jobs.post(partial(self.jobs.tell, str(error), failed=True))
            if not len(project):
                raise InputError(f"{project.path}: has no images")
            self.view.warm_up(progress)
            return project

        self.jobs.start("project", work, self._begin, title)

    def close(self) -> None:
        """Close the project, unless an edit cannot be saved."""
        if self.session is not None:
            self.session.drawing.finish()
            self.session.editor.save_pending()
            self.session.close()
        self.session = None
        self.jobs.touch()

    def _begin(self, project: Project) -> None:
        if self.session is not None:
            _rescue(self.session, project)
        self.close()
        self.session = Session(self.view, self.jobs, project)
        self._relay(self.session)
        self.recent = recent_projects(self._recent_file, project.path)


def _rescue(session: Session, project: Project) -> None:
    """If `project` is the open one in a new place, write there the edits that could not be saved."""
    session.drawing.finish()
    ids, waiting = set(project.case_ids), [case for case, _ in session.editor.unsaved.values()]
    if all(c.id in ids and project.described(c.id).image.fingerprint == c.image.fingerprint for c in waiting):
        session.editor.project = project
        try:
            session.editor.save_pending()
        finally:
            session.editor.project = session.project
