"""Giving each placed specimen its case, and the case what the specimen's file says of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import mention
from napari_asm.core.grouping import rows_by
from napari_asm.io.annotations.formats.tps import UNKNOWN_UNIT
from napari_asm.io.images.read import read_image
from napari_asm.io.project.case import Case
from napari_asm.io.tables.case_table import CaseFacts
from napari_asm.workflows.importing.cases import CaseAssigner
from napari_asm.workflows.importing.checking import Assignment
from napari_asm.workflows.importing.placing import Placed
from napari_asm.workflows.importing.summary import Entry


def assign_cases(
    assigner: CaseAssigner, placed: Sequence[Placed], unit: str | None, replacing: bool, entries: list[Entry]
) -> Iterator[Assignment]:
    """Each specimen with its case. `unit` is that of a scale which names none. A scale that is not used is entered."""
    read = lru_cache(maxsize=2)(read_image)

    def load(one: Placed) -> Array:
        picture = one.match.picture
        return read(picture.path).sliced(picture.info.slice_axis).plane(one.plane)

    for (picture, plane), rows in rows_by((one.match.picture, one.plane) for one in placed).items():
        own, changed = [placed[row] for row in rows], assigner.changed.get(picture.path)
        for one, case in zip(own, assigner.assign(picture, plane, [one.specimen for one in own]), strict=True):
            case = CaseFacts(one.specimen.subject, attributes=one.specimen.attributes).apply(case)
            case = replace(case, specimen_id=case.specimen_id or one.specimen.id or None)
            yield Assignment(
                _with_scale(case, one, unit, replacing, entries),
                one.specimen.doubted(f"its image {changed}") if changed else one.specimen,
                str(one.source),
                partial(load, one),
                (one.format.name, picture.info.turn, picture.info.direction),
                one.from_stored,
            )


def _with_scale(case: Case, one: Placed, unit: str | None, replacing: bool, entries: list[Entry]) -> Case:
    """A file's scale yields to its image's calibration, and to one that the case has unless that is being replaced."""
    size, own_unit = one.specimen.pixel_size, one.specimen.unit
    if not size or len(size) != case.ndim:
        return case
    own_unit = unit if unit and own_unit == UNKNOWN_UNIT else own_unit
    is_same = case.pixel_size is not None and np.allclose(size, case.pixel_size, rtol=1e-4, atol=0)
    if is_same:
        return replace(case, unit=own_unit) if case.unit == UNKNOWN_UNIT or (unit and replacing) else case
    calibrated = one.match.picture.info.pixel_size is not None
    if case.pixel_size is None or (replacing and not calibrated):
        return replace(case, pixel_size=size, unit=own_unit)
    settle = mention("pixel_size") if calibrated else mention("replace")
    remark = f"its scale of {size[-1]:g} is not used, as the case has {case.pixel_size[-1]:g} {case.unit}; see {settle}"
    entries.append(Entry.skipped(one.source, remark, case.id))
    return case
