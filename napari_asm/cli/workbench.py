"""`napari-asm` and `napari-asm open`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from napari_asm.cli.console import examples
from napari_asm.core.errors import InputError

EXAMPLES = examples("napari-asm open sample_data", "napari-asm open results")


def open_workbench(
    project: Annotated[Path, typer.Argument(help="A project folder, or the results of `segment`.")],
) -> None:
    """Open a project in the napari workbench."""
    from napari_asm.io.batch_folder import is_results
    from napari_asm.io.project.store import is_project, open_project
    from napari_asm.workflows.segment.review import review_project

    start((review_project if is_results(project) and not is_project(project) else open_project)(project).path)


def start(project: Path | None) -> None:
    """Open napari, unless Qt is sure to abort."""
    if not any(map(find_spec, ("PyQt6", "PySide6", "PyQt5"))):
        raise InputError("the workbench needs Qt: install this package with its [qt] extra")
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError(
            "the workbench needs a display, and there is none; `napari-asm --help` lists what runs without"
        )
    from napari_asm.gui.plugin.launch import launch

    launch(project)
