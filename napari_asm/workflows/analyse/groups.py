"""Which group and which subject each case belongs to, and whether shape depends on the group and on size."""

from collections.abc import Hashable, Sequence
from contextlib import suppress

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.scoring.cross_validation import linked_groups
from napari_asm.core.shapes.part import centroid_size
from napari_asm.core.stats.procrustes_anova import ShapeTest, covariate_anova, group_anova
from napari_asm.io.images.discovery import backend_of
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project
from napari_asm.io.tables.text import fold
from napari_asm.workflows.analyse.results import NO_GROUP
from napari_asm.workflows.measure.cases import units_of
from napari_asm.workflows.measure.notes import note_on

SIZE_TERM = "log_centroid_size"


def groups_of(cases: Sequence[Case], wanted: str | None) -> tuple[str | None, list[str]]:
    """The attribute that groups the cases, and each one's group. Letter case and outer spaces do not count."""
    known = [{**({"subject": case.subject} if case.subject else {}), **case.attributes} for case in cases]
    values = [{fold(name): value.strip() for name, value in own.items()}.get(fold(wanted or "group")) for own in known]
    if any(values):
        spelling = {fold(value): value for value in reversed(values) if value}
        return wanted or "group", [spelling[fold(value)] if value else NO_GROUP for value in values]
    if wanted:
        names = ", ".join(sorted({name for own in known for name in own})) or "none; give a table of cases"
        raise InputError(f"no case has the attribute {wanted!r}; there are: {names}")
    return None, ["all"] * len(cases)


def subjects_of(cases: Sequence[Case], project: Project | None) -> Array:
    """A number for each case, equal for those of one subject, and for one specimen on copies or planes of an image.

    Where the user has named no subject, the patient in a DICOM header is one. It is kept in memory only.
    """
    keys: list[list[Hashable]] = []
    for case in cases:
        keys.append([(case.image.fingerprint, case.specimen), fold(case.subject or "") or (case.id,)])
        if project and case.subject in (None, case.image_name):
            with suppress(InputError):  # shapes can be analysed without their images
                if backend_of(project.image_path(case)) == "dicom" and (key := project.image_info(case).subject_key):
                    keys[-1].append(("patient", key))
    return linked_groups(keys)


def shape_tests(
    cases: Sequence[Case],
    shapes: Array,
    scores: Array,
    group_by: str | None,
    groups: Sequence[str],
    subjects: Array,
    seed: int,
) -> tuple[list[ShapeTest], list[str]]:
    """A Procrustes ANOVA for the group and another for size, and notes on what could not be tested."""
    tests, notes = [], []
    if group_by:
        grouped = np.array(groups) != NO_GROUP
        units = np.arange(len(cases)) if fold(group_by) == "subject" else subjects
        tests.append(group_anova(group_by, scores[grouped], np.array(groups)[grouped], units[grouped], seed))
        if others := [case.id for case, has_group in zip(cases, grouped, strict=True) if not has_group]:
            notes.append(note_on(others, f"Not in the test of {group_by}, as they have none"))
    if len(lengths := units_of(cases)) > 1:
        notes.append(f"Size is not tested: lengths are in {' and '.join(lengths)}, which cannot be converted.")
    else:
        tests.append(covariate_anova(SIZE_TERM, scores, np.log(list(map(centroid_size, shapes))), subjects, seed))
    return tests, notes
