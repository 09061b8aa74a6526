"""`napari-asm segment`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.options import OutputFolder, Scheduler
from napari_asm.io.annotations import WRITABLE

EXAMPLES = examples(
    "napari-asm segment lungs.asm new_images -o results",
    "napari-asm segment heart.asm scans/*.nii.gz -o results --format table",
    "napari-asm segment lungs.asm /data/xrays -o /data/results --scheduler tcp://127.0.0.1:8786",
)


def segment(
    model: Annotated[Path, typer.Argument(help="A model file from `train`.")],
    images: Annotated[list[Path], typer.Argument(help="Images, stacks, or folders of them.")],
    output: OutputFolder,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="NAME", help=f"Also write this format. Repeatable: {', '.join(WRITABLE)}."),
    ] = None,
    cases: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="A table of the cases' pixel sizes, subjects and groups.")
    ] = None,
    pixel_size: Annotated[
        float | None, typer.Option(metavar="SIZE", help="The width of a pixel, in place of the files' own.")
    ] = None,
    unit: Annotated[str, typer.Option(metavar="NAME", help="The unit of --pixel-size.")] = "mm",
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use; all by default.")] = None,
    scheduler: Scheduler = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Also replace files in DIR that you made or changed.")
    ] = False,
) -> None:
    """Outline new images with a model.

    Writes DIR/landmarks, DIR/masks and DIR/results.csv. Run it again to resume. A bad file gets a `failed` row while
    the rest go on, and the exit status is then 1. `napari-asm open DIR` opens the results for review.
    """
    with progress_bar() as progress:
        from napari_asm.workflows.segment.run import segment as run_batch

        batch = run_batch(
            model,
            images,
            output,
            formats=formats or (),
            cases=cases,
            pixel_size=pixel_size,
            unit=unit,
            jobs=jobs,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    for cause in batch.causes:
        say(f"Failed: {cause}", error=True)
    say(batch.summary())
    if batch.n_failed:
        raise typer.Exit(1)
