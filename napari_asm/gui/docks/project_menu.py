"""Making, opening and filling projects."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QMenu, QWidget

from napari_asm.core.errors import InputError
from napari_asm.gui import import_export, project_actions, projects
from napari_asm.gui.docks.import_dialog import ask_import
from napari_asm.gui.docks.widgets import ask_file, ask_folder, ask_new_name, button, column, label, panel
from napari_asm.gui.session import Session
from napari_asm.gui.viewer.layer_cases import OpenLayer, users_images
from napari_asm.gui.workbench import Workbench
from napari_asm.io.annotations import FORMATS, Format

WELCOME = (
    "Outline a structure in a few images, and a model learns to propose it in the rest.\n\n"
    "Start a project. It is a folder in which every edit is saved at once; your images stay where they are."
)


class ProjectMenu(QMenu):
    def __init__(self, bench: Workbench, parent: QWidget) -> None:
        super().__init__(parent)
        self.bench, self.dock = bench, parent
        self.starts: dict[str, Callable[[], None]] = {
            "New from a folder of images…": self._from_folder,
            "New from the open layers…": self._from_layers,
            "Import annotations…": self._import,
            "Open a project…": self._open,
            "Try it on generated images…": self._from_samples,
        }
        for text, action in self.starts.items():
            self.addAction(text, partial(bench.jobs.attempt, action))
        self.addSeparator()
        of_project: dict[str, Callable[[Session], object]] = {
            "Add a folder of images…": partial(self._with_folder, "Images to add", import_export.add_folder),
            "Add the open layers": lambda session: import_export.add_open_layers(session, self._open_layers(session)),
            "Import the selected Labels layer": partial(import_export.import_selected_labels, bench),
            "Import a table of cases…": self._case_table,
            "Find moved images…": partial(self._with_folder, "Where the images are now", project_actions.relink),
        }
        self.needs_project = [self.addAction(text, partial(bench.act, action)) for text, action in of_project.items()]
        exports = self.addMenu("Export")
        self.with_proposals = exports.addAction("Include cases that are not accepted")
        self.with_proposals.setCheckable(True)
        exports.addSeparator()
        for kind in filter(lambda kind: kind.writes, FORMATS):
            exports.addAction(f"{kind.title}…", partial(bench.act, partial(self._export, kind)))
        self.addSeparator()
        self.needs_project += [exports.menuAction(), self.addAction("Close", partial(bench.jobs.attempt, bench.close))]
        self.aboutToShow.connect(self._enable)

    def welcome(self) -> QWidget:
        starts = [button(text, "", partial(self.bench.jobs.attempt, action)) for text, action in self.starts.items()]
        return panel(column(label(WELCOME, wrap=True), *starts, None))

    def _enable(self) -> None:
        for action in self.needs_project:
            action.setEnabled(self.bench.session is not None)

    def _ask_place(self, suggestion: Path) -> Path | None:
        return ask_new_name(self.dock, "Name the project's folder", suggestion)

    def _from_folder(self) -> None:
        if (images := ask_folder(self.dock, "A folder of images")) and (folder := self._ask_place(_beside(images))):
            self.bench.open_made(partial(projects.from_folder, images, folder), "Making the project")

    def _from_layers(self) -> None:
        layers = self._open_layers(self.bench.session)
        if folder := self._ask_place(Path("outlines").resolve()):
            self.bench.open_made(partial(projects.from_layers, layers, folder), "Making the project")

    def _from_samples(self) -> None:
        if folder := self._ask_place(Path("bones").resolve()):
            self.bench.open_made(partial(projects.from_samples, folder), "Generating images")

    def _open(self) -> None:
        if folder := ask_folder(self.dock, "A project, or the results of segment"):
            self.bench.open(folder)

    def _import(self) -> None:
        session = self.bench.session
        if request := ask_import(self.dock):
            if session is not None:
                import_export.import_into(self.bench, session, request)
            elif folder := self._ask_place(_beside(request.images)):
                import_export.import_as_new(self.bench, request, folder)

    def _case_table(self, session: Session) -> None:
        if path := ask_file(self.dock, "Subjects, groups and pixel sizes by case", "Tables (*.csv *.tsv *.txt)"):
            import_export.import_case_table(session, path)

    def _export(self, kind: Format, session: Session) -> None:
        if folder := ask_folder(self.dock, f"Export as {kind.title}"):
            import_export.export_to(session, folder, kind.name, proposed=self.with_proposals.isChecked())

    def _with_folder(self, title: str, action: Callable[[Session, Path], object], session: Session) -> None:
        if folder := ask_folder(self.dock, title):
            action(session, folder)

    def _open_layers(self, session: Session | None) -> list[OpenLayer]:
        viewer, own = self.bench.viewer, session.canvas.layer if session else None
        if layers := [OpenLayer.of(viewer, layer) for layer in users_images(viewer) if layer is not own]:
            return layers
        raise InputError("open an image first, with File > Open or File > Open Sample")


def _beside(images: Path) -> Path:
    return images.parent / f"{images.stem}-outlines"
