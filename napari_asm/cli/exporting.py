"""`napari-asm export`."""

from typing import Annotated

import typer

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.options import OutputFolder, ProjectArgument
from napari_asm.io.annotations import WRITABLE

EXAMPLES = examples(
    "napari-asm export sample_data -o for_slicer --format slicer",
    "napari-asm export sample_data -o for_r --format table",
)


def export(
    project: ProjectArgument,
    output: OutputFolder,
    format: Annotated[str, typer.Option(metavar="NAME", help=f"One of: {', '.join(WRITABLE)}.")] = "csv",
    observer: Annotated[str, typer.Option(metavar="NAME", help="Whose annotations.")] = "main",
    proposed: Annotated[bool, typer.Option("--proposed", help="Include proposals that nobody accepted.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files of the same name.")] = False,
) -> None:
    """Write a project's accepted cases for 3D Slicer, R, ImageJ or a spreadsheet."""
    from napari_asm.workflows import exporting

    with progress_bar() as progress:
        paths = exporting.export(
            project, output, format, observer=observer, proposed=proposed, overwrite=overwrite, progress=progress
        )
    say(f"Wrote {paths[0]}" + (f" and {len(paths) - 1} more" if len(paths) > 1 else ""))
    for note in paths.notes:
        say(note)
