"""Measurements as the user reads them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from napari_asm.core.shapes.measurements import Reading, measured, size_reading, unit_name
from napari_asm.editing.canvas.colours import MEASUREMENT, part_colour
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.view import OpenImage
from napari_asm.io.project.case import CaseInfo
from napari_asm.workflows.train import voxels_of

_POWERS = str.maketrans("23", "²³")
_UNITS = {"ml": "mL", "deg": "°"}


class Readout(NamedTuple):
    """A value with its `text`, such as "31.5 mm²". `key` is what a ratio calls it, and `named` if the user made it."""

    name: str
    value: float
    unit: str
    text: str
    colour: str
    named: bool
    key: str
    part: str | None


def readouts(draft: Draft, image: OpenImage | CaseInfo) -> list[Readout]:
    """The parts' sizes and the named measurements. A surface still being drawn has the volume of its voxels."""
    found: list[Reading] = []
    if draft.template is not None:
        facts = image.pixel_size, image.unit, image.direction
        found = measured(draft.template, draft.shape, *facts, voxels=voxels_of(draft.annotation))
    for name in draft.unmatched:
        voxels = draft.annotation.outlines[name].voxels
        volume = voxels.count * math.prod(image.pixel_size or ()) if voxels else math.nan
        found = [reading for reading in found if reading.part != name]
        found.append(size_reading(name, "volume", volume, unit_name(image.pixel_size, image.unit)))
    if any(reading.name != "centroid_size" and reading.part for reading in found):
        found = [reading for reading in found if reading.name != "centroid_size"]
    return as_readouts(found, draft.part_names)


def as_readouts(readings: Iterable[Reading], part_names: list[str]) -> list[Readout]:
    return [_readout(reading, part_names) for reading in readings]


def number_text(value: float) -> str:
    """Four significant digits, or three below 1, so that a number keeps its length during a drag."""
    return f"{value:,.0f}" if abs(value) >= 999.95 else f"{value:#.4g}" if abs(value) >= 1 else f"{value:#.3g}"


def _readout(reading: Reading, part_names: list[str]) -> Readout:
    named = reading.part is None and reading.name != "centroid_size"
    name = reading.name if named else f"{reading.part or ''} {reading.name.replace('_', ' ')}".strip()
    unit = _UNITS.get(reading.unit, reading.unit.translate(_POWERS).replace("um", "µm"))
    text = f"{number_text(reading.value)} {unit}".replace(" °", "°").strip() if math.isfinite(reading.value) else ""
    colour = MEASUREMENT if reading.part is None else part_colour(part_names.index(reading.part))
    return Readout(name, reading.value, unit, text, colour, named, reading.key, reading.part)
