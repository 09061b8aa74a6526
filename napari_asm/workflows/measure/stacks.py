"""What the planes of one image give together: volumes, and curves over time."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import present
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.measurements import Reading, size_reading, to_physical, unit_name
from napari_asm.core.shapes.template import Template
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project
from napari_asm.workflows.measure.cases import in_one_unit, outlined_shape, readings_of


@dataclass(frozen=True, eq=False)
class Stack:
    """One specimen through the slices of one frame. A part's volume is the sum of its areas times the slice spacing.

    `n_missing` slices are neither outlined nor marked absent, so `volumes` is then only a lower bound.
    `n_unreviewed` count with a proposal or a draft. `problem` says why there are no `volumes`.
    """

    cases: Sequence[Case]
    volumes: Sequence[Reading]
    n_slices: int
    n_missing: int
    n_unreviewed: int
    problem: str = ""

    @property
    def frame(self) -> tuple[int, ...]:
        """Its index along the image's other axes, such as time."""
        return self.cases[0].plane[:-1]


@dataclass(frozen=True, eq=False)
class Curve:
    """One specimen's measurements by column name, each with a value for every frame, or NaN where there is none.

    `case_ids` has a case of each frame, or None. `n_unreviewed` frames rest on an outline that nobody has accepted.
    """

    series: dict[str, list[float]]
    case_ids: list[str | None]
    n_unreviewed: int


def stack_measurements(project: Project, cases: Sequence[Case]) -> list[Stack]:
    """The stacks that all the cases of one image make up; none if it has no slices, or the template no closed part.

    Reads the image's header, and raises `InputError` if that is not there.
    """
    template, cases = project.template, in_one_unit([case for case in cases if case.plane and not case.volume])
    if template is None or not template.regions or not cases:
        return []
    by_frame = defaultdict(list)
    for case in cases:
        by_frame[case.slice_axis, case.channel, case.plane[:-1]].append(case)
    stacks: list[Stack] = []
    for frame in by_frame.values():
        if (info := project.image_info(frame[0])).is_volume:
            stacks += (_stack(template, info, frame, number) for number in sorted({case.specimen for case in frame}))
    return stacks


def time_curve(project: Project, cases: Sequence[Case], specimen: int = 0) -> Curve | None:
    """The curve that all the cases of one image make up, or None if it has no frames.

    It holds a film's or a volume's own measurements, or the volumes of those stacks that miss no slice. Pages of
    which the file says nothing, not even a spacing, are taken as frames.
    """
    template, own = project.template, in_one_unit([case for case in cases if case.specimen == specimen])
    if template is None or not own or not own[0].plane:
        return None
    info = project.image_info(own[0])
    is_film = info.axes == "Q" and not (own[0].slice_spacing or info.slice_spacing)
    if not (frames := info.stack_shape if is_film else info.frames_shape):
        return None
    if len(own[0].plane) > len(frames):
        stacks = [stack for stack in stack_measurements(project, cases) if stack.cases[0].specimen == specimen]
        found = [(s.frame, s.cases[0], [] if s.n_missing else s.volumes, s.n_unreviewed > 0) for s in stacks]
    else:
        found = [(case.plane, case, readings_of(template, case), case.status != "accepted") for case in own]
    case_ids: list[str | None] = [None] * math.prod(frames)
    series: dict[str, list[float]] = {}
    for frame, case, readings, _ in found:
        number = int(np.ravel_multi_index(frame, frames))
        case_ids[number] = case.id
        for reading in readings:
            series.setdefault(reading.column, [math.nan] * len(case_ids))[number] = reading.value
    return Curve(series, case_ids, sum(unreviewed for _, _, readings, unreviewed in found if readings))


def _stack(template: Template, info: ImageInfo, frame: Sequence[Case], specimen: int) -> Stack:
    """A slice with no case of this specimen is without it only if a person has settled all that are there."""
    cases = [case for case in frame if case.specimen == specimen]
    areas = {case.plane: _areas(template, case) for case in cases}
    settled = {case.plane for case in frame} - {c.plane for c in frame if c.status not in ("accepted", "absent")}
    counted = {plane: values for plane, values in areas.items() if values is not None}
    n_slices = info.volume_shape[0]
    n_missing = n_slices - len(counted) - len(settled - areas.keys())
    n_unreviewed = sum(case.plane in counted and case.status not in ("accepted", "absent") for case in cases)
    try:
        spacing, unit = _slice_spacing(info, cases)
    except InputError as error:
        return Stack(cases, [], n_slices, n_missing, n_unreviewed, str(error))
    volumes = [
        size_reading(part.name, "volume", spacing * sum(values[number] for values in counted.values()), unit)
        for number, (part, _) in enumerate(template.regions if counted else ())
    ]
    return Stack(cases, volumes, n_slices, n_missing, n_unreviewed)


def _areas(template: Template, case: Case) -> list[float] | None:
    """Each closed part's area on one slice, with 0 where it is not there; None if nobody and nothing has said."""
    shape, annotation = outlined_shape(template, case), case.annotation
    if shape is None:
        proposed_absent = case.status == "proposed" and annotation is not None and not annotation.outlines
        return [0.0] * len(template.regions) if case.status == "absent" or proposed_absent else None
    shape = shape @ to_physical(2, case.pixel_size, None)
    areas = [
        part.measure(shape[span])["area"] if present(shape[span]).any() else 0.0 for part, span in template.regions
    ]
    return None if np.isnan(areas).any() else areas


def _slice_spacing(info: ImageInfo, cases: Sequence[Case]) -> tuple[float, str]:
    """The distance between slices, as the user gave it or else the file, in the unit that the cases share."""
    if not all(case.pixel_size for case in cases) or len({case.unit for case in cases}) > 1:
        raise InputError("it needs a pixel size in one unit, and a slice spacing")
    size, unit = cases[0].pixel_size, cases[0].unit
    if not (spacing := cases[0].slice_spacing or info.with_pixel_size(size, unit).slice_spacing):
        raise InputError("its file does not say how far apart the slices are; give it a slice spacing")
    return spacing, unit_name(size, unit)
