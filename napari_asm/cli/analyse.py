"""`napari-asm analyse`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.flags import with_flags
from napari_asm.cli.options import OutputFolder, Overwrite, Seed

EXAMPLES = examples(
    "napari-asm analyse wings -o shapes",
    "napari-asm analyse results -o shapes --cases specimens.csv --group sex",
    "napari-asm analyse skulls.tps -o shapes",
    "napari-asm analyse femurs -o shapes --distance head,neck --angle head,neck,shaft",
)


def analyse(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="PROJECT_OR_RESULTS", help="A project, the output of `segment`, or landmark files or their folder."
        ),
    ],
    output: OutputFolder,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="The attribute that groups the cases; by default `group`.")
    ] = None,
    cases: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="A table of cases with their groups or pixel sizes.")
    ] = None,
    distances: Annotated[
        list[str] | None, typer.Option("--distance", metavar="A,B", help="Measure between two landmarks. Repeatable.")
    ] = None,
    angles: Annotated[
        list[str] | None, typer.Option("--angle", metavar="A,B,C", help="Measure the angle at B. Repeatable.")
    ] = None,
    include_proposals: Annotated[
        bool, typer.Option("--include-proposals", help="Use every proposal that nobody has accepted.")
    ] = False,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Find how the shapes vary, test groups and size, and name the cases that look mislabelled.

    Writes CSV tables and figures, all named shape_*, to DIR.
    """
    with progress_bar() as progress:
        from napari_asm.workflows.analyse.run import analyse as run_analysis

        analysis = run_analysis(
            sources,
            output,
            group=group,
            cases=cases,
            distances=[_names(text) for text in distances] if distances else None,
            angles=[_names(text) for text in angles or ()],
            include_proposals=include_proposals,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    say(f"{with_flags(analysis.summary())}\nTables and figures: {output}")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
