"""The reader that opens a project folder or a model dropped on the viewer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari_asm.core.errors import InputError
from napari_asm.io.batch_folder import is_results
from napari_asm.io.project.store import INDEX, is_project

NO_LAYERS = [(None,)]


def get_reader(path: str | list[str]) -> Callable[[str], list[tuple[None]]] | None:
    if not isinstance(path, str):
        return None
    found = Path(path)
    if found.is_dir():
        return _open_project if is_project(found) or is_results(found) else None
    return _open_project if found.name == INDEX else _open_model if found.suffix.lower() == ".asm" else None


def _open_project(path: str) -> list[tuple[None]]:
    _dock("Workbench").bench.open(Path(path))
    return NO_LAYERS


def _open_model(path: str) -> list[tuple[None]]:
    """The Segment dock takes it, so that a drop never replaces the model that a project is learning."""
    _dock("Segment").segmenter.load(Path(path))
    return NO_LAYERS


def _dock(name: str) -> Any:
    import napari

    if (viewer := napari.current_viewer()) is None:
        raise InputError("a project or a model opens only in a napari window")
    frame, dock = viewer.window.add_plugin_dock_widget("napari-asm", name, tabify=True)
    frame.show()
    frame.raise_()
    return dock
