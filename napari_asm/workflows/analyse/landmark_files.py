"""Landmark files as cases, with no image and no project."""

from collections.abc import Sequence

from napari_asm.core.ingest.infer_template import TemplateOptions, infer_template
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.progress import Progress
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations.without_images import read_landmarks
from napari_asm.io.files import PathLike
from napari_asm.io.names import expand
from napari_asm.io.project.case import Case
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.workflows.measure.notes import note_on


def read_landmark_files(
    source: PathLike | Sequence[PathLike], progress: Progress
) -> tuple[str, Template | None, list[Case], list[str]]:
    """A name for the files or folders, the template that their specimens share, a case for each, and notes."""
    progress("Reading the landmarks", 0)
    name, (specimens, skipped) = str(expand(source)[0]), read_landmarks(source)
    notes = [note_on(skipped, "Not read")] if skipped else []
    template, ingested = infer_template(list(specimens.values()), TemplateOptions())
    cases, refused = [], []
    for (own, specimen), one in zip(specimens.items(), ingested, strict=True):
        cases.append(_case(own, specimen).annotated(one.annotation, "accepted" if one.annotation else "empty"))
        refused += [f"{own} ({one.refusal})"] if one.refusal else []
    return name, template, cases, [*notes, note_on(refused, "Left out")] if refused else notes


def _case(name: str, specimen: Specimen) -> Case:
    """A case on an image that stands in for the one that there is not."""
    return Case(
        name,
        ImageRef(name, name, name),
        pixel_size=specimen.pixel_size,
        unit=specimen.unit,
        subject=specimen.subject,
        attributes=specimen.attributes,
        specimen_id=specimen.id or None,
        volume=specimen.points.shape[1] == 3,
    )
