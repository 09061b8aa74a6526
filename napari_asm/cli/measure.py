"""`napari-asm measure`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_asm.cli.console import examples, progress_bar, say

EXAMPLES = examples("napari-asm measure lungs -o lungs.csv", "napari-asm measure results -o measurements.xlsx")


def measure(
    source: Annotated[
        Path, typer.Argument(metavar="PROJECT_OR_RESULTS", help="A project, or the output of `segment`.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="TABLE", help="The table: .csv or .xlsx.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace TABLE even if you made or changed it.")
    ] = False,
) -> None:
    """Write one table of every case's measurements, from its present outline and pixel size.

    Corrections made in a batch's review are included.
    """
    with progress_bar() as progress:
        from napari_asm.workflows.measure import export_measurements

        table = export_measurements(source, output, overwrite=overwrite, progress=progress)
    say(f"{table.summary()}\nTable: {output}")
