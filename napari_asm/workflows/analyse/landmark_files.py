"""Landmark files as cases, with no image and no project."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.infer_template import TemplateOptions, infer_template
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.progress import Progress
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations import detect_format
from napari_asm.io.annotations.records import ReadOptions
from napari_asm.io.files import PathLike
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.names import expand, image_names, unused_name
from napari_asm.io.project.case import Case
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.workflows.importing.discovery import find_annotation_files
from napari_asm.workflows.measure.table import note_on


def read_landmark_files(
    source: PathLike | Sequence[PathLike], progress: Progress
) -> tuple[str, Template | None, list[Case], list[str]]:
    """A name for the files or folders, the template that their specimens share, a case for each, and notes."""
    paths = expand(source)
    files = find_annotation_files(paths, None, [])
    specimens: list[Specimen] = []
    cases: list[Case] = []
    problems, taken = [], set[str]()
    for number, (file, stem) in enumerate(zip(files, image_names(files), strict=True)):
        progress(f"Reading {file.name}", number / len(files))
        try:
            found = read_without_image(file)
        except InputError as error:
            if file in paths:
                raise error.about(file) from None
            problems.append(str(error.about(file)))
            continue
        for index, specimen in enumerate(found, 1):
            name = stem if len(found) == 1 and len(files) > 1 else specimen.id or f"{stem}_{index}"
            cases.append(_case(unused_name(name, taken), specimen))
            specimens.append(specimen)
    notes = [note_on(problems, "Not read")] if problems else []
    if not specimens:
        raise InputError(
            " ".join([f"{paths[0]}: is no project, no results of `segment`, and holds no landmarks.", *notes])
        )
    template, ingested = infer_template(specimens, TemplateOptions())
    if refused := [f"{case.id} ({one.refusal})" for case, one in zip(cases, ingested, strict=True) if one.refusal]:
        notes.append(note_on(refused, "Left out"))
    for index, (specimen, one) in enumerate(zip(specimens, ingested, strict=True)):
        if one.annotation is not None:
            cases[index] = cases[index].annotated(replace(one.annotation, origin=specimen.origin), "accepted")
    return str(paths[0]), template, cases, notes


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


def read_without_image(path: Path) -> list[Specimen]:
    records = detect_format(path).read(path, ReadOptions())
    return [replace(one, id=own.id or own.image) for own in records for one in own.place(ImageInfo((1, 1)))]
