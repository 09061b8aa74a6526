"""The results of `segment` as a project of proposals."""

import os
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.template import Template
from napari_asm.io.batch_folder import LAST_RUN, is_results
from napari_asm.io.files import PathLike
from napari_asm.io.project.case import Case, ImageRef
from napari_asm.io.project.store import Project, create_project, is_project, open_project
from napari_asm.workflows.propose import is_open_to_proposals
from napari_asm.workflows.segment.one_image import CaseResult, ImageResult
from napari_asm.workflows.segment.run import REVIEW, read_results


def review_project(results: PathLike) -> Project:
    """The project `review` inside a folder of results, made or brought up to date.

    Cases that the user has accepted or corrected there stay as they are.
    """
    results = Path(results).resolve()
    if not is_results(results):
        raise InputError(f"{results}: holds no finished run of `segment`")
    folder = results / REVIEW
    try:
        template, images = read_results(results)
        cases = [_case(template, image, case, folder) for image in images for case in image.cases if case.landmarks]
    except (ValueError, TypeError, LookupError, StopIteration, RecursionError):
        raise InputError(f"{results / LAST_RUN}: damaged; run `segment` again") from None
    if folder.is_symlink():
        raise InputError(f"{folder}: is a link, and the review is kept inside the results' own folder")
    project = open_project(folder) if is_project(folder) else create_project(folder, template)
    known = {case.id: case for case in project.cases()}
    if known and not _same_parts(project.template, template):
        raise InputError(f"{folder}: has another template than these results; move it away, or open it by its own name")
    for case in cases:
        if case.id in known and known[case.id].image.fingerprint != case.image.fingerprint:
            raise InputError(f"{folder}: its case {case.id!r} is on another image than these results; move it away")
    for case in cases:
        if (old := known.get(case.id)) and case.annotation and is_open_to_proposals(old) and not _same(old, case):
            project.save_if_unchanged(old.annotated(case.annotation, "proposed"))
    if new := [case for case in cases if case.id not in known]:
        project.add_cases(new, project.template if known else template)
    return project


def _case(template: Template, image: ImageResult, result: CaseResult, project: Path) -> Case:
    found, path = result.outlined(), Path(image.path)
    relative = Path(os.path.relpath(path, project)) if path.anchor == project.anchor else path
    reference = ImageRef(relative.as_posix(), path.as_posix(), image.fingerprint)
    case = Case(found.name, reference, found.plane, found.pixel_size, found.unit, found.subject, found.attributes)
    return case.annotated(Annotation.from_shape(template, found.shape, "proposal", result.confidence), "proposed")


def _same_parts(first: Template | None, second: Template) -> bool:
    """Whether outlines for one fit the other, whatever the counts between their fixed landmarks."""
    parts = ([(part.name, part.kind, len(part.fixed)) for part in (t.parts if t else ())] for t in (first, second))
    return next(parts) == next(parts)


def _same(first: Case, second: Case) -> bool:
    def points(case: Case) -> list[object]:
        outlines = case.annotation.outlines.values() if case.annotation else ()
        return [(outline.contour.tolist(), outline.fixed.tolist()) for outline in outlines]

    return points(first) == points(second)
