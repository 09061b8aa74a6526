"""`napari-asm import`."""

from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer

from napari_asm.cli.console import examples, progress_bar, say
from napari_asm.cli.flags import parse_pixel_size, with_flags
from napari_asm.io.annotations import READABLE

EXAMPLES = examples(
    "napari-asm import images masks -o lungs",
    "napari-asm import photos wings.tps -o wings --cases specimens.csv",
    "napari-asm import images landmarks -o bones --open bone",
    'napari-asm import "scans/*_image.tif" "scans/*_endo.tif" -o heart',
    "napari-asm import scans labels -o organs --volumes",
    "napari-asm import images second_reading -o lungs --observer second",
)


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def _parts(name: str, text: str) -> Any:
    return typer.Option(name, metavar="PART", help=f"This part is {text}. May be repeated.")


def import_(
    images: Annotated[Path, typer.Argument(help="A folder, a file or a quoted pattern.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PROJECT", help="A new or existing project.")],
    annotations: Annotated[Path | None, typer.Argument(help="The same; leave out to add only images.")] = None,
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"Found from the files, or one of: {', '.join(READABLE)}.")
    ] = None,
    open_parts: Annotated[list[str] | None, _parts("--open", "an open contour")] = None,
    point_parts: Annotated[list[str] | None, _parts("--points", "loose points")] = None,
    closed_parts: Annotated[list[str] | None, _parts("--closed", "a closed contour")] = None,
    correspond: Annotated[bool, _flag("--correspond", "Compute correspondence even for equal counts.")] = False,
    landmarks: Annotated[
        int | None, typer.Option(min=3, max=5000, metavar="N", help="Landmarks a part, where they are computed.")
    ] = None,
    instances: Annotated[bool, _flag("--instances", "Each object in a mask is a specimen, not a part.")] = False,
    volumes: Annotated[bool, _flag("--volumes", "Each volume is one case, with surfaces and 3-D points.")] = False,
    slice_axis: Annotated[
        Literal["z", "y", "x"] | None, typer.Option(help="The array axis that a volume's planes lie across.")
    ] = None,
    orientation: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="How coordinates lie on the images: as-is, flip-y, flip-x, turn-180, turn-left, "
            "turn-right, swap-xy, swap-xy-turn-180, or stored (before EXIF). By default the images decide.",
        ),
    ] = None,
    coordinates: Annotated[
        Literal["pixels", "physical"] | None,
        typer.Option(help="What the coordinates are in, where a file does not say."),
    ] = None,
    cases: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="A CSV or workbook of cases with subject, group, pixel size.")
    ] = None,
    pixel_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Of all images: 0.5, or 8x1.4x1.4 along z, y, x.")
    ] = None,
    unit: Annotated[str | None, typer.Option(metavar="NAME", help="Of --pixel-size (mm) or a TPS SCALE.")] = None,
    observer: Annotated[str, typer.Option(metavar="NAME", help="Whose annotations; only main's train.")] = "main",
    replace: Annotated[bool, _flag("--replace", "Replace annotations; the old go to conflicts/.")] = False,
    accept_all: Annotated[bool, _flag("--accept-all", "Accept those that would be held.")] = False,
) -> None:
    """Make a project from images and their landmarks, outlines or masks, or add to one."""
    from napari_asm.core.ingest.orientation import Orientation
    from napari_asm.core.shapes.kinds import Kind
    from napari_asm.workflows.importing.run import import_annotations

    named: dict[Kind, list[str] | None] = {"open": open_parts, "points": point_parts, "closed": closed_parts}
    with progress_bar() as progress:
        summary = import_annotations(
            images,
            annotations,
            output,
            format=format,
            kinds={name: kind for kind, names in named.items() for name in names or ()},
            correspond=correspond,
            n_landmarks=landmarks,
            instances=instances,
            volumes=volumes,
            slice_axis=slice_axis,
            orientation=cast(Orientation | None, orientation),
            coordinates=coordinates,
            observer=observer,
            replace=replace,
            accept_all=accept_all,
            cases=cases,
            pixel_size=parse_pixel_size(pixel_size),
            unit=unit,
            progress=progress,
        )
    say(with_flags(summary.text()))
