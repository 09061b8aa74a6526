"""The ways to come by a project, and the page that offers them when none is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, FileEdit
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_asm.editing.project import sources
from napari_asm.editing.view import OpenImage
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.kit.forms import Form, ask_folder, choice_field, folder_field, given_path
from napari_asm.gui.docks.kit.panel import Panel
from napari_asm.gui.docks.kit.widgets import button, column, label
from napari_asm.gui.docks.workbench.import_form import ask_import, follow_with_project, stacks_field
from napari_asm.gui.viewer.layer_cases import open_images
from napari_asm.io.project.store import Project

ABOUT = "Outline a structure in one or a few images. A model learns it in seconds and proposes it in the rest."
PROJECT = "A project is a folder in which every edit is saved at once. Your images stay where they are."
SAMPLES = {"Radiographs of a bone (2-D)": False, "Volumes with organs (3-D)": True}
MOST_RECENT = 6


class Starts:
    """The forms that end in an open project. `choices` maps each one's title to its icon and what opens it."""

    def __init__(self, bench: Workbench, parent: QWidget) -> None:
        self._bench, self._parent = bench, parent
        starts: dict[str, tuple[str, Callable[[], None]]] = {
            "New from a folder of images…": ("images", self._from_folder),
            "New from the open layers…": ("layers", self._from_layers),
            "Import annotations…": ("import", partial(ask_import, parent, bench)),
            "Open a project…": ("folder", self._open),
            "Try it on generated images…": ("sample", self._from_samples),
        }
        self.choices = {text: (icon, partial(bench.jobs.attempt, start)) for text, (icon, start) in starts.items()}

    def recent(self) -> list[tuple[Path, Callable[[], object]]]:
        """The latest projects, each with what opens it."""
        bench = self._bench
        return [(path, partial(bench.jobs.attempt, partial(bench.open, path))) for path in bench.recent[:MOST_RECENT]]

    def _from_folder(self) -> None:
        def start(images: Path, volumes: bool, project: Path) -> None:
            self._make(partial(sources.from_folder, given_path(images, "a folder of images")), project, volumes)

        images, project = folder_field("images", "Images"), _project_field("")
        follow_with_project(images, project)
        Form(self._parent, "New project", "Create", [images, stacks_field(), project], start, about=PROJECT)

    def _from_layers(self) -> None:
        images = other_images(self._bench)
        start = partial(self._make, partial(sources.from_images, images))
        Form(self._parent, "New project", "Create", [stacks_field(), _project_field("outlines")], start, about=PROJECT)

    def _from_samples(self) -> None:
        fields: list[ComboBox | FileEdit] = [choice_field("volumes", "Images", SAMPLES), _project_field("generated")]
        about = "A few of the images are outlined already, so that there is a model to try."
        Form(self._parent, "Generated images", "Create", fields, partial(self._make, sources.from_samples), about=about)

    def _open(self) -> None:
        if folder := ask_folder(self._parent, "A project, or a folder of results"):
            self._bench.open(folder)

    def _make(self, source: Callable[..., Project], project: Path, volumes: bool) -> None:
        make = partial(source, given_path(project, "the project's folder"), volumes=volumes)
        self._bench.open_made(make, "Making the project")


class Welcome(Panel):
    """What the Workbench is for, the ways to start, and the recent projects."""

    def __init__(self, bench: Workbench, starts: Starts) -> None:
        super().__init__(bench)
        choices = [button(f"  {text}", "", start, "choice", icon) for text, (icon, start) in starts.choices.items()]
        recent = []
        for path, start in starts.recent():
            name = self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, 260)
            recent.append(button(f"  {name}", str(path), start, "link", "recent"))
        heading = [label("Recent", "heading")] if recent else []
        opening = column(label("Active Shape Models", "banner"), label(ABOUT, "quiet", wrap=True))
        self.setLayout(column(opening, column(*choices), column(*heading, *recent, gap=2), None, gap=18))
        self.layout().setContentsMargins(8, 14, 8, 0)


def other_images(bench: Workbench) -> list[OpenImage]:
    """The images in the viewer, apart from that of the open case."""
    view: Any = bench.view
    return open_images(view.viewer, but=bench.session and view.plane.layer)


def _project_field(name: str) -> FileEdit:
    return folder_field("project", "Save the project in", Path(name).resolve() if name else None)
