"""`napari-asm agreement`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.options import Overwrite, ProjectArgument

EXAMPLES = examples("napari-asm agreement lungs", "napari-asm agreement lungs --second reader2 -o agreement")


def agreement(
    project: ProjectArgument,
    first: Annotated[str, typer.Option(metavar="NAME", help="The observer who is the reference.")] = "main",
    second: Annotated[
        str | None, typer.Option(metavar="NAME", help="The other observer, if there are several.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="A folder for tables and Bland-Altman plots.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare two readers' outlines and measurements."""
    with progress_bar() as progress:
        from napari_asm.workflows.agreement import agreement as compare

        result = compare(project, first, second, output, overwrite=overwrite, progress=progress)
    say(result.summary() + (f"\nTables and plots: {output}" if output else ""))
