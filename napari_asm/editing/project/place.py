"""Where the user left off in a project, and which projects were open last.

Both are conveniences, so a file that cannot be read or written is done without.
"""

from contextlib import suppress
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.editing.project.background_training import FOLDER
from napari_asm.editing.project.open_case import OpenCase
from napari_asm.editing.view import Window
from napari_asm.io.files import write_atomic
from napari_asm.io.project.case import MAIN_OBSERVER
from napari_asm.io.project.records import Versioned, read_record
from napari_asm.io.project.store import Project, is_project

N_RECENT = 8


class Place(Versioned):
    """The open case, the list's order and filter, the contrast, and who was reading."""

    case: str = ""
    sorting: tuple[str, bool] = "Case", False
    filter: tuple[str, str | None] = "", None
    window: Window | None = None
    reader: str = MAIN_OBSERVER
    blind_to_model: bool = True


class RecentProjects(Versioned):
    """Projects' folders, latest first."""

    paths: tuple[Path, ...] = ()


def place_of(session: OpenCase) -> Place:
    return Place(
        case=session.case.id,
        sorting=session.cases.sorting,
        filter=session.cases.filter,
        window=session.view.window,
        reader=session.readers.name,
        blind_to_model=session.readers.blind_to_model,
    )


def return_to(session: OpenCase, place: Place) -> None:
    """Set up a project that has just been opened on the place's case."""
    session.cases.sorting, session.cases.filter = place.sorting, place.filter
    session.view.window = place.window
    session.cases.observer = place.reader if session.project.template else MAIN_OBSERVER
    session.readers.blind_to_model = place.blind_to_model


def read_place(project: Project) -> Place:
    with suppress(InputError):
        return read_record(project.inside(FOLDER, "place.json"), Place)
    return Place()


def write_place(project: Project, place: Place) -> None:
    with suppress(InputError):
        if is_project(project.path):
            write_atomic(project.inside(FOLDER, "place.json"), place.model_dump_json(), durable=False)


def recent_projects(file: Path | None, opened: Path | None = None) -> list[Path]:
    """The projects listed in `file` that are still there, after putting `opened` first."""
    paths = [opened] if opened else []
    with suppress(InputError):
        paths += read_record(file, RecentProjects).paths if file else []
    paths = list(filter(is_project, dict.fromkeys(paths)))[:N_RECENT]
    if file and opened:
        with suppress(InputError):
            write_atomic(file, RecentProjects(paths=tuple(paths)).model_dump_json(), durable=False)
    return paths
