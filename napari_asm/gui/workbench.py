"""The workbench of one viewer."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from napari.components import ViewerModel
from napari.utils.notifications import show_warning

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.gui.keys import KEYS
from napari_asm.gui.per_viewer import PerViewer
from napari_asm.gui.plugin.warm_up import warm_up
from napari_asm.gui.projects import existing
from napari_asm.gui.session import Session
from napari_asm.gui.viewer.outline_layers import OUTLINE
from napari_asm.io.project.store import Project

if TYPE_CHECKING:
    from napari_asm.workflows.importing.run import ImportSummary


class Workbench(PerViewer):
    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self.session: Session | None = None
        self.imported: ImportSummary | None = None
        """What the last import reported, until the dock has shown it."""
        self.take_keyboard: Callable[[], bool] = lambda: True
        """Gives the canvas the keyboard, and says whether it had it already."""
        self._keyed: object = None
        self._warned = False
        self._bind(viewer)

    def open(self, path: Path) -> None:
        self.open_made(partial(existing, path), "Opening the project")

    def open_made(self, make: Callable[[Progress], Project], title: str) -> None:
        """Open the project that `make` returns, in the background."""

        def work(progress: Progress) -> Project:
            project = make(progress)
            if not len(project):
                raise InputError(f"{project.path}: has no images")
            warm_up(progress)
            return project

        self.jobs.start("project", work, self._begin, title)

    def close(self) -> None:
        if self.session is not None:
            self.session.drawing.finish()
            self.session.editor.save_pending()
            self.session.close()
        self.session = None

    def act(self, action: Callable[[Session], object]) -> None:
        """Do what the user asked of the open project. In the middle of a drag, keys and buttons wait."""
        if self.session is not None and not self.session.tools.pressed:
            self.jobs.attempt(partial(action, self.session))

    def tick(self) -> None:
        self.jobs.pump()
        if self.session is not None:
            with self.jobs.reporting():
                self.session.tick()
            shapes = self.session.overlays.get(OUTLINE)
            if shapes is not None and shapes is not self._keyed:
                self._keyed = shapes
                self._bind(shapes)
                self.take_keyboard()
            if self.session.editor.unsaved and not self._warned:
                show_warning("napari-asm: an edit could not be saved")  # the dock, which says more, may be closed
            self._warned = bool(self.session.editor.unsaved)

    def _begin(self, project: Project) -> None:
        first = project.case_ids[0]
        if self.session is not None:
            self._rescue(self.session, project)
            if self.session.editor.case.id in project.case_ids:
                first = self.session.editor.case.id
        self.close()
        self.session = Session(self.viewer, self.jobs, project, first)

    def _rescue(self, session: Session, project: Project) -> None:
        """If `project` is the open one in a new place, write there the edits that could not be saved."""
        session.drawing.finish()
        ids, waiting = set(project.case_ids), [case for case, _ in session.editor.unsaved.values()]
        if all(c.id in ids and project.described(c.id).image.fingerprint == c.image.fingerprint for c in waiting):
            session.editor.project = project
            try:
                session.editor.save_pending()
            finally:
                session.editor.project = session.project

    def _on_key(self, key: str) -> None:
        """The Enter that ends typing in any field reaches the viewer too, and must not accept the case."""
        if self.session is not None and (key != "Enter" or self.take_keyboard()):
            self.act(KEYS[key])

    def _bind(self, owner: ViewerModel) -> None:
        """On our Shapes layer as well as on the viewer, because a layer's own keys come first."""
        for key in KEYS:
            owner.bind_key(key, lambda _, key=key: self._on_key(key), overwrite=True)
