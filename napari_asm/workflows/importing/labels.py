"""Annotating a project's cases from label arrays."""

from collections.abc import Mapping
from dataclasses import replace as replaced

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.infer_template import TemplateOptions
from napari_asm.core.ingest.trace_labels import trace_labels, volume_specimen
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.io.files import PathLike
from napari_asm.io.project.case import MAIN_OBSERVER
from napari_asm.io.project.store import Project, as_project
from napari_asm.workflows.importing.report import report
from napari_asm.workflows.importing.storing import Assignment, StoreOptions, decide, store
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
    project.reload()
    assignments: list[Assignment] = []
    entries: list[Entry] = []
    for number, (case_id, given) in enumerate(labels.items()):
        progress(f"Tracing {case_id}", 0.3 * number / len(labels))
        case, array = project.case(case_id), np.asarray(given)
        size = project.image_info(case).volume_shape[-case.ndim :]
        if array.dtype.kind not in "bui" or array.shape != size:
            raise InputError(f"{case_id}: the labels must be whole numbers, in an array of the image's shape")
        found = volume_specimen(array, names) if case.volume else trace_labels(array, names, direction=case.direction)
        assignments += (Assignment(case, replaced(specimen, image_size=size)) for specimen in found)
        entries += [] if found else [Entry("skipped", case_id, remarks=("holds no object",))]
    options = StoreOptions(replace=replace)
    template, decisions = decide(project, assignments, TemplateOptions(), options, portion(progress, 0.3, 0.6))
    decisions = store(project, template, {}, decisions, portion(progress, 0.6, 0.9))
    return report(project, decisions, entries, MAIN_OBSERVER, portion(progress, 0.9, 1))
