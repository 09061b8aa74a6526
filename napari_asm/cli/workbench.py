"""`napari-asm` and `napari-asm open`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_asm.cli.console import examples

EXAMPLES = examples("napari-asm open sample_data")


def open_workbench(project: Annotated[Path, typer.Argument(help="A project folder.")]) -> None:
    """Open a project in the napari workbench."""
    from napari_asm.io.project import open_project

    start(open_project(project).path)


def start(project: Path | None) -> None:
    from napari_asm.gui.launch import launch

    launch(project)
