"""`napari-asm` and `napari-asm open`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_asm.cli.console import examples

EXAMPLES = examples("napari-asm open sample_data", "napari-asm open results")


def open_workbench(
    project: Annotated[Path, typer.Argument(help="A project folder, or the results of `segment`.")],
) -> None:
    """Open a project in the napari workbench."""
    from napari_asm.io.batch_folder import is_results
    from napari_asm.io.project import is_project, open_project
    from napari_asm.workflows.review import review_project

    start((review_project if is_results(project) and not is_project(project) else open_project)(project).path)


def start(project: Path | None) -> None:
    from napari_asm.gui.launch import launch

    launch(project)
