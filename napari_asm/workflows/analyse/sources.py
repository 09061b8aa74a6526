"""The shapes to analyse: those of a project, of a batch's results, or of landmark files that have no images."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError, mention
from napari_asm.core.progress import Progress
from napari_asm.core.shapes.template import Template
from napari_asm.io.batch_folder import is_results
from napari_asm.io.files import PathLike
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project, is_project
from napari_asm.io.tables.case_table import read_case_table
from napari_asm.workflows.measure.cases import in_one_unit, outlined_shape
from napari_asm.workflows.measure.notes import FAILED, failed_images, note_on
from napari_asm.workflows.segment.review import as_results_project

Source = Project | PathLike | Sequence[PathLike]
UNACCEPTED = f"Left out as not accepted, without {mention('include_proposals')}"
DOUBTFUL = f"Left out as marked for review, without {mention('include_proposals')}"


@dataclass(frozen=True, eq=False)
class ShapeSet:
    """Cases with their shapes, in pixels. `name` is for messages, and `notes` say what was left out."""

    name: str
    template: Template
    cases: Sequence[Case]
    shapes: Sequence[Array]
    notes: Sequence[str]
    project: Project | None


def read_shapes(source: Source, table: PathLike | None, include_proposals: bool, progress: Progress) -> ShapeSet:
    """The cases that count, with what a table of cases adds to them. Raises `InputError` if there are not two."""
    project, is_batch = None, False
    if isinstance(source, Sequence) and not isinstance(source, str) and len(source) == 1:
        source = source[0]
    if isinstance(source, Project) or (isinstance(source, str | os.PathLike) and _is_ours(Path(source))):
        is_batch = not isinstance(source, Project) and not is_project(source)
        project = as_results_project(source)
        name, template = str(source if is_batch else project.path), project.template
        notes = [note_on(list(failed), FAILED)] if (failed := failed_images(project)) else []
        cases = _read_cases(project, progress)
    else:
        from napari_asm.workflows.analyse.landmark_files import read_landmark_files

        name, template, cases, notes = read_landmark_files(source, progress)
    if table is not None:
        matching = read_case_table(table).match(cases)
        cases = [matching.apply(case) for case in cases]
        notes += [f"In {table}, {note}." for note in matching.notes]
    chosen, shapes, left_out = [], [], defaultdict(list)
    for case in cases:
        shape = outlined_shape(template, case) if template else None
        if cause := _why_not(case, shape, include_proposals, is_batch):
            left_out[cause].append(case.id)
        elif shape is not None:
            chosen.append(case)
            shapes.append(shape)
    notes += [note_on(names, cause) for cause, names in left_out.items()]
    if template is None or len(chosen) < 2:
        few = f"{name}: shape analysis needs two outlined cases, and there are {len(chosen)}."
        raise InputError(" ".join([few, *notes]))
    if unaccepted := [case.id for case in chosen if case.status != "accepted"]:
        notes.append(note_on(unaccepted, "Included, but not accepted by anyone"))
    return ShapeSet(name, template, in_one_unit(chosen), shapes, notes, project)


def _is_ours(path: Path) -> bool:
    return is_project(path) or is_results(path)


def _read_cases(project: Project, progress: Progress) -> list[Case]:
    cases: list[Case] = []
    for case in project.cases():
        progress("Reading the cases", len(cases) / len(project))
        cases.append(case)
    return cases


def _why_not(case: Case, shape: Array | None, include_proposals: bool, is_batch: bool) -> str:
    """Why a case that has been worked on is left out. A batch's confident fits count without being asked for."""
    if case.status == "excluded":
        return "Left out as excluded"
    if case.status == "draft" or (shape is None and case.status == "accepted"):
        return "Left out as unfinished"
    if shape is None:
        return ""
    if case.status == "proposed" and not include_proposals and (not is_batch or case.summary.needs_review):
        return DOUBTFUL if is_batch else UNACCEPTED
    seen = shape[present(shape)]
    return "" if (seen != seen[0]).any() else "Left out, as a shape needs two landmarks in different places"
