"""`napari-asm segment`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.flags import parse_pixel_size
from napari_asm.cli.options import ModelArgument, Objects, OutputFolder, Overwrite, Scheduler
from napari_asm.io.annotations import WRITABLE

EXAMPLES = examples(
    "napari-asm segment lungs.asm new_images -o results",
    "napari-asm segment heart.asm scans/*.nii.gz -o results --format table",
    "napari-asm segment wings.asm plates -o results --objects all",
    "napari-asm segment lungs.asm /data/xrays -o /data/results --scheduler tcp://127.0.0.1:8786",
)


def segment(
    model: ModelArgument,
    images: Annotated[list[Path], typer.Argument(help="Images, stacks, volumes, or folders of them.")],
    output: OutputFolder,
    objects: Objects = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="NAME", help=f"Also write this format. Repeatable: {', '.join(WRITABLE)}."),
    ] = None,
    cases: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="A table of the cases' pixel sizes, subjects and groups.")
    ] = None,
    pixel_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="In place of the files' own: 0.5, or 8x1.4x1.4 along z, y, x.")
    ] = None,
    unit: Annotated[str, typer.Option(metavar="NAME", help="The unit of --pixel-size.")] = "mm",
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use; all by default.")] = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Outline new images with a model.

    Writes DIR/landmarks, DIR/masks, DIR/results.csv and DIR/overlays.jpg. Run it again to resume. A bad file gets a
    `failed` row while the rest go on, and the exit status is then 1. `napari-asm open DIR` opens the results for
    review.
    """
    with progress_bar() as progress:
        from napari_asm.workflows.segment.run import segment as run_batch

        batch = run_batch(
            model,
            images,
            output,
            objects=objects,
            formats=formats or (),
            cases=cases,
            pixel_size=parse_pixel_size(pixel_size),
            unit=unit,
            jobs=jobs,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    for note in batch.notes:
        say(f"Note: {note}", error=True)
    for cause in batch.causes:
        say(f"Failed: {cause}", error=True)
    say(batch.summary())
    if batch.n_failed:
        raise typer.Exit(1)
