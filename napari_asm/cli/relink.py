"""`napari-asm relink`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.options import ProjectArgument
from napari_asm.core.errors import InputError

EXAMPLES = examples("napari-asm relink lungs /media/archive/xrays")


def relink(project: ProjectArgument, folder: Annotated[Path, typer.Argument(help="Where the images are now.")]) -> None:
    """Find a project's images after they have moved.

    Images are recognised by their content, so they may have been renamed too.
    """
    lost = []
    with progress_bar("Looking for the images"):
        from napari_asm.io.project.store import open_project

        opened = open_project(project)
        n_moved = opened.relink(folder)
        for case in {case.image: case for case in opened.cases()}.values():
            try:
                opened.image_path(case)
            except InputError:
                lost.append(case.image.absolute)
    say(f"Relinked {n_moved} of {len(opened)} cases.")
    if lost:
        others = f", nor are {len(lost) - 1} other images" if len(lost) > 1 else ""
        raise InputError(f"{lost[0]}: is missing or changed, and its original is not in {folder}{others}")
