"""Measuring cases so that their values can stand in one column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TypeVar

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.units import MILLIMETRES, canonical_unit, convert_length
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.measurements import Reading, measured, unit_name
from napari_asm.core.shapes.template import Template
from napari_asm.io.project.case import Case, CaseInfo
from napari_asm.workflows.train import finished_shape, voxels_of

AnyCase = TypeVar("AnyCase", bound=CaseInfo)


def in_one_unit(cases: Sequence[AnyCase]) -> list[AnyCase]:
    """The cases with their pixel sizes in the commonest of their units of length.

    A case in pixels, or in a unit that is no true length, such as millimetres at the detector, stays as it is.
    """
    counts = Counter(case.unit for case in cases if case.pixel_size and canonical_unit(case.unit) in MILLIMETRES)
    unit = max(counts, key=lambda name: (counts[name], name == "mm"), default=None)
    return [_converted(case, unit) if case.unit in counts and case.unit != unit else case for case in cases]


def _converted(case: AnyCase, unit: str | None) -> AnyCase:
    factor = convert_length(1.0, case.unit, unit)
    size = case.pixel_size and tuple(factor * step for step in case.pixel_size)
    return replace(case, pixel_size=size, unit=unit, slice_spacing=case.slice_spacing and factor * case.slice_spacing)


def units_of(cases: Sequence[CaseInfo]) -> list[str]:
    """The units that the cases' lengths come in."""
    return sorted({unit_name(case.pixel_size, case.unit) for case in cases})


def measure_cases(
    template: Template,
    cases: Sequence[CaseInfo],
    shapes: Sequence[Array],
    annotations: Sequence[Annotation | None] = (),
) -> list[dict[str, float]]:
    """Each case's shape measured, by column name, in one unit wherever that is possible.

    The `annotations` that the shapes are of, if given, supply the true masks of surfaces.
    """
    return [
        {reading.column: reading.value for reading in _readings(template, case, shape, annotation)}
        for case, shape, annotation in zip_longest(in_one_unit(cases), shapes, annotations)
    ]


def outlined_shape(template: Template, case: Case) -> Array | None:
    """The landmarks that are to be measured: none for an empty, absent or excluded case, or an unfinished outline."""
    return finished_shape(template, case.annotation) if case.status in ("accepted", "proposed", "draft") else None


def readings_of(template: Template, case: Case) -> list[Reading]:
    """The measurements of a case's `outlined_shape`, if it has one."""
    shape = outlined_shape(template, case)
    return [] if shape is None else _readings(template, case, shape, case.annotation)


def _readings(template: Template, case: CaseInfo, shape: Array, annotation: Annotation | None) -> list[Reading]:
    voxels = voxels_of(annotation) if annotation else None
    return measured(template, shape, case.pixel_size, case.unit, case.direction, voxels)
