"""Annotating a project's cases from label arrays."""

from collections.abc import Mapping
from dataclasses import replace as replaced

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.infer_template import TemplateOptions
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.ingest.trace_labels import trace_labels, volume_specimen
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.io.files import PathLike
from napari_asm.io.project.case import MAIN_OBSERVER, CaseInfo
from napari_asm.io.project.store import Project, as_project
from napari_asm.workflows.importing.checking import Assignment
from napari_asm.workflows.importing.report import report
from napari_asm.workflows.importing.storing import StoreOptions, decide, store
from napari_asm.workflows.importing.summary import Entry, ImportSummary


def import_labels(
    project: Project | PathLike,
    labels: Mapping[str, ArrayLike],
    *,
    names: Mapping[int, str] | None = None,
    replace: bool = False,
    progress: Progress = silent,
) -> ImportSummary:
    """Annotate existing cases from label arrays.

    Parameters
    ----------
    project : Project or path
        The project that has the cases.
    labels : mapping of str to array_like of int
        By case id, an array of the shape of its plane (rows, cols) or volume (z, y, x). 0 is the background.
    names : mapping of int to str, optional
        The name of each label's part; by default `label_1` and so on.
    replace : bool
        Whether to replace annotations that cases have, which then move to `conflicts/`.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    ImportSummary
        What became of each case.

    Raises
    ------
    InputError
        If a case does not exist, or its array is not of whole numbers in the image's shape.
    """
    project = as_project(project)
    specimens: dict[str, Specimen | None] = {}
    for number, (case_id, given) in enumerate(labels.items()):
        progress(f"Tracing {case_id}", 0.3 * number / len(labels))
        case, array = project.described(case_id), np.asarray(given)
        if array.dtype.kind not in "bui" or array.shape != _size_of(project, case):
            raise InputError(f"{case_id}: the labels must be whole numbers, in an array of the image's shape")
        specimens[case_id] = next(iter(specimens_in(case, array, names)), None)
    return import_specimens(project, specimens, replace=replace, progress=portion(progress, 0.3, 1))


def specimens_in(case: CaseInfo, labels: Array, names: Mapping[int, str] | None) -> list[Specimen]:
    """The one specimen in the labels of a case's plane or volume, or none."""
    return volume_specimen(labels, names) if case.volume else trace_labels(labels, names, direction=case.direction)


def import_specimens(
    project: Project, specimens: Mapping[str, Specimen | None], *, replace: bool, progress: Progress
) -> ImportSummary:
    """Annotate existing cases, by id, with specimens that are in their pixels already."""
    assignments, entries = [], []
    for case_id, specimen in specimens.items():
        if specimen is None:
            entries.append(Entry("skipped", case_id, remarks=("holds no object",)))
        else:
            case = project.case(case_id)
            assignments.append(Assignment(case, replaced(specimen, image_size=_size_of(project, case))))
    options = StoreOptions(replace=replace)
    template, decisions = decide(project, assignments, TemplateOptions(), options, portion(progress, 0, 0.5))
    decisions = store(project, template, {}, decisions, portion(progress, 0.5, 0.8))
    return report(project, decisions, entries, MAIN_OBSERVER, portion(progress, 0.8, 1))


def _size_of(project: Project, case: CaseInfo) -> tuple[int, ...]:
    return project.image_info(case).volume_shape[-case.ndim :]
