"""One tidy table of all measurements, with a row a case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress, silent
from napari_asm.io.batch_folder import BatchFolder
from napari_asm.io.files import PathLike
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project
from napari_asm.io.tables.write import write_table
from napari_asm.workflows.measure.cases import in_one_unit, readings_of, units_of
from napari_asm.workflows.measure.notes import FAILED, failed_images, note_on
from napari_asm.workflows.measure.stacks import Stack, stack_measurements
from napari_asm.workflows.segment.review import as_results_project

Row = dict[str, object]
FIRST = ("case", "status", "confidence", "subject")
LAST = ("image", "frame", "slice", "specimen", "specimen_id", "origin", "reasons", "note")
"""The columns before the user's own, and those after the measurements, which are left out where no case needs them."""


@dataclass(frozen=True, eq=False)
class MeasurementTable:
    """The measurements of every case. `pandas.DataFrame(table.rows)` takes it as it is.

    Attributes
    ----------
    columns : list of str
        The columns' names, in order. A measurement's ends in its unit.
    rows : list of dict
        One for each case, with every column. A value that is not known is None or NaN.
    notes : list of str
        What to know before using the numbers, such as how many outlines nobody has accepted.
    """

    columns: list[str]
    rows: list[Row]
    notes: list[str]

    def summary(self) -> str:
        """Describe the table to a person.

        Returns
        -------
        str
            The number of cases of each status, then the notes.
        """
        counts = ", ".join(f"{n} {status}" for status, n in Counter(row["status"] for row in self.rows).items())
        return "\n".join([f"{len(self.rows)} cases: {counts}.", *self.notes])


def measurement_table(source: Project | PathLike, progress: Progress = silent) -> MeasurementTable:
    """Measure every case from its present outline and pixel size.

    Parameters
    ----------
    source : Project or path
        A project, or the results of `segment`, whose review's corrections then count.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    MeasurementTable

    Raises
    ------
    InputError
        If the source is neither, or nothing in it is outlined.
    """
    project = as_results_project(source)
    if (template := project.template) is None or not len(project):
        raise InputError(f"{project.path}: nothing is outlined yet")
    listed, images = in_one_unit([project.described(name) for name in project.case_ids]), defaultdict(list)
    for case in listed:
        images[case.image.relative].append(case)
    rows: dict[str, Row] = {}
    values: dict[str, Row] = {}
    volumes: dict[str, Row] = defaultdict(dict)
    remarks: dict[str, list[str]] = defaultdict(list)
    for described in images.values():
        progress("Measuring", len(rows) / len(project))
        cases = [replace(project.case(one.id), **one.facts()) for one in described]
        for case in cases:
            rows[case.id] = _facts(case)
            values[case.id] = {reading.column: reading.value for reading in readings_of(template, case)}
            remarks[_remark(case, bool(values[case.id]))].append(case.id)
        if any(case.plane for case in cases):
            for remark in _add_stack_columns(project, cases, rows, volumes):
                remarks[remark].append(cases[0].image_name)
    failed = failed_images(project)
    failures: list[Row] = [{"case": name, "status": "failed", "note": cause} for name, cause in failed.items()]
    remarks[FAILED] = list(failed)
    measures = list(dict.fromkeys(name for own in (*values.values(), *volumes.values()) for name in own))
    ours = {*FIRST, *LAST, *measures}
    yours = {name: f"{name} (yours)" if name in ours else name for case in listed for name in case.attributes}
    used = [name for name in LAST if any(row.get(name) is not None for row in (*rows.values(), *failures))]
    if not any(case.specimen for case in listed):
        used.remove("specimen")
    columns, table = [*FIRST, *yours.values(), *measures, *used], []
    for case in listed:
        row = rows[case.id] | values[case.id] | volumes[case.id]
        row |= {yours[name]: value for name, value in case.attributes.items()}
        table.append({name: row.get(name) for name in columns})
    table += ({name: row.get(name) for name in columns} for row in failures)
    notes = [note_on(names, remark) for remark, names in remarks.items() if remark and names]
    if len(units := units_of([case for case in listed if values[case.id]])) > 1:
        notes.append(f"Lengths are in {' and '.join(units)}, which cannot be converted, so each has its own columns.")
    return MeasurementTable(columns, table, notes)


def export_measurements(
    source: Project | PathLike, path: PathLike, *, overwrite: bool = False, progress: Progress = silent
) -> MeasurementTable:
    """Write the `measurement_table` to a file.

    Parameters
    ----------
    source : Project or path
        A project, or the results of `segment`.
    path : path
        The table, ending in `.csv` or `.xlsx`. An earlier one is replaced if it is as it was written.
    overwrite : bool
        Whether to replace any file there.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    MeasurementTable

    Raises
    ------
    InputError
        If there is nothing to measure, or the file is the user's own or cannot be written.
    """
    path = Path(path)
    if path.suffix.lower() not in (".csv", ".xlsx") or path.is_dir():
        raise InputError(f"{path}: name a file that ends in .csv or .xlsx")
    folder, job = BatchFolder(path.parent, overwrite), f"measure {path.name}"
    folder.check_ours(job, path.name)
    table = measurement_table(source, progress)
    with folder.claimed(), folder.replacing(job) as staged:
        write_table(staged / path.name, table.rows, table.columns)
    return table


def _facts(case: Case) -> Row:
    annotation = case.annotation
    return {
        "case": case.id,
        "status": case.status,
        "confidence": annotation and annotation.confidence,
        "subject": case.subject,
        "image": case.image_name,
        "specimen": case.specimen + 1,
        "specimen_id": case.specimen_id,
        "origin": annotation and annotation.origin,
        "reasons": "; ".join(annotation.reasons) or None if annotation and case.status == "proposed" else None,
        "note": case.note or None,
    }


def _remark(case: Case, is_measured: bool) -> str:
    """What a reader of the case's row should be told, if anything."""
    if is_measured and case.summary.needs_review:
        return "Measured, but marked for review"
    if is_measured and case.status != "accepted":
        return "Measured, but not accepted by anyone"
    return "Unfinished, so not measured" if not is_measured and case.status in ("draft", "accepted") else ""


def _add_stack_columns(
    project: Project, cases: Sequence[Case], rows: dict[str, Row], volumes: dict[str, Row]
) -> list[str]:
    """Give one image's cases their frame, slice and stack's volume, and return what to remark on the image."""
    try:
        info, stacks = project.image_info(cases[0]), stack_measurements(project, cases)
    except InputError as error:
        return [f"No slice, frame or stack's volume ({error})"]
    for case in cases:
        frame = case.plane[: len(info.frames_shape)]
        rows[case.id]["frame"] = int(np.ravel_multi_index(frame, info.frames_shape)) if frame else None
        rows[case.id]["slice"] = case.plane[-1] if len(case.plane) > len(frame) else None
    for stack in (stack for stack in stacks if not stack.problem):
        prefix = "partial_stack_" if stack.n_missing else "stack_"
        columns: Row = {one._replace(name=prefix + one.name).column: one.value for one in stack.volumes}
        columns |= {"stack_slices_missing": stack.n_missing, "stack_slices_unreviewed": stack.n_unreviewed}
        for case in stack.cases:
            volumes[case.id] = columns
    return sorted(set(map(_stack_remark, stacks)))


def _stack_remark(stack: Stack) -> str:
    if stack.problem:
        return f"No volume, as {stack.problem}"
    if stack.n_missing:
        return "Only a partial volume, as some slices are neither outlined nor marked absent"
    return "The volume includes slices that nobody has accepted" if stack.n_unreviewed else ""
