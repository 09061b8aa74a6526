"""Adding what a user outlined in another program to a project."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, cast

from napari_asm.core.errors import InputError, spell_options
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.progress import Progress
from napari_asm.io.annotations import get_format
from napari_asm.io.annotations.records import ReadOptions
from napari_asm.io.images.info import Plane
from napari_asm.io.images.read import ImageFile, read_image
from napari_asm.io.project.store import create_project, is_project, open_project
from napari_asm.workflows.importing.labels import import_specimens, specimens_in
from napari_asm.workflows.importing.run import import_annotations


def add_example(
    folder: Path,
    name: str,
    image: ImageFile,
    slice_axis: int | None,
    progress: Progress,
    *,
    labels: str | None,
    names: Sequence[str],
    markups: str | None,
) -> str:
    """Save the image into the project with its outlines, on planes across `slice_axis` or as a volume.

    Returns what the user should read of it.
    """
    project, volumes = open_project(folder) if is_project(folder) else create_project(folder), slice_axis is None
    reference = project.store_image(image.pixels, name, info=image.info)
    axis = None if slice_axis is None else cast(Literal["z", "y", "x"], "zyx"[slice_axis])
    import_annotations(reference.absolute, None, project, volumes=volumes, slice_axis=axis)
    cases = {case.plane: case for case in project.cases_on(reference)}
    first = next(iter(cases.values()))
    if first.volume != volumes or (image.info.is_volume and first.slice_axis != (slice_axis or 0)):
        raise InputError(f"{folder}: holds {'whole volumes' if first.volume else f'other slices of {name}'}")
    found: dict[Plane, list[Specimen]] = {plane: [] for plane in cases}
    if labels:
        drawn, by_label = read_image(labels).sliced(first.slice_axis).pixels, dict(enumerate(names, 1))
        for plane, case in cases.items():
            found[plane] += specimens_in(case, drawn[plane], by_label)
    if markups:
        for record in get_format("slicer").read(Path(markups), ReadOptions(volumes=volumes)):
            for specimen in record.place(project.image_info(first)):
                found[specimen.plane or first.plane].append(specimen)
    for path in filter(None, (labels, markups)):
        Path(path).unlink()
    specimens = {cases[plane].id: replace(Specimen.joined(own), plane=plane) for plane, own in found.items() if own}
    if not specimens:
        raise InputError(f"{name}: nothing is outlined on it")
    summary = import_specimens(project, specimens, replace=True, progress=progress)
    accepted = len(summary.having("imported")) + len(summary.having("unchanged"))
    others = [f"Not used, {entry.line()}" for entry in summary.entries if entry.outcome in ("held", "skipped")]
    text = "\n".join([f"{name}: {accepted} of {len(specimens)} outlines are now examples.", *others])
    return spell_options(text, lambda option, value: f"the import option {option} {value or ''}".strip())
