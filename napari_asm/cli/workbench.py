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
QT_BINDINGS = "PyQt6", "PySide6", "PyQt5"
WITHOUT = "`napari-asm --help` lists what runs without"


def open_workbench(
    project: Annotated[Path, typer.Argument(help="A project folder, or the results of `segment`.")],
) -> None:
    """Open a project in the napari workbench."""
    from napari_asm.workflows.segment.review import as_results_project

    start(as_results_project(project, unfinished=True).path)


def start(project: Path | None) -> None:
    """Open napari, unless it is not installed or Qt is sure to abort."""
    if not (find_spec("napari") and any(map(find_spec, QT_BINDINGS))):
        how = 'run `pip install ".[qt]"` in the folder of napari-asm'
        raise InputError(f"the workbench needs napari and Qt, which are in the [qt] extra: {how}; {WITHOUT}")
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError(f"the workbench needs a display, and there is none; {WITHOUT}")
    from napari_asm.gui.plugin.launch import launch

    launch(project)
