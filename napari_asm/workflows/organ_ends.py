"""Following an organ from slice to slice, to find where it begins and ends.

A search of a whole slice finds something like the organ even where there is none. A search that starts from the
outline on the slice before loses its confidence where the organ stops.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.grouping import grouped
from napari_asm.core.scoring.copies import likeness_in_detail
from napari_asm.core.scoring.overlap import match_objects
from napari_asm.core.search.stage import REVIEW_BELOW
from napari_asm.core.shapes.template import Template
from napari_asm.io.images.info import Plane
from napari_asm.io.images.read import ImageFile

DOUBTFUL = 0.2
"""The confidence under which the organ has ended. On kidneys and spleens in MRI, that is within a slice or two."""
SLICES_ALIKE = 0.35
"""The likeness in detail of neighbouring slices of one body is over 0.4, and that of unrelated pictures under 0.3."""
BEYOND_THE_ENDS = "the object seems to end before this plane"


class PlaneFit(NamedTuple):
    """What a plane holds. A person's outline has a `confidence` of infinity, and their "absent" its negative."""

    shape: Array | None
    confidence: float
    result: Any = None


Carry = Callable[[Plane, Array], PlaneFit]


def follow_the_organ(
    template: Template, image: ImageFile, found: Mapping[Plane, PlaneFit], carry: Carry | None
) -> dict[Plane, PlaneFit | None]:
    """The planes whose fit is to change: to one carried on from the neighbour, or to None beyond the organ's ends.

    Each frame of a time series is judged alone. A stack with no convincing plane has no ends. Without `carry`, or
    if the planes are no slices of one body, only the doubtful planes at either end are beyond it.
    """
    changes: dict[Plane, PlaneFit | None] = {}
    lines = grouped((plane[:-1], plane) for plane in sorted(found) if image.info.is_volume)
    for planes in lines.values():
        line = [found[plane] for plane in planes]
        if max(one.confidence for one in line) < REVIEW_BELOW:
            continue
        if carry and _are_slices(image, planes):
            start = _anchor(template, line)
            for onward in (planes[start:], planes[start::-1]):
                changes.update(_walk(template, onward, found, carry))
        else:
            likely = [number for number, one in enumerate(line) if one.confidence >= DOUBTFUL]
            changes |= dict.fromkeys([*planes[: likely[0]], *planes[likely[-1] + 1 :]])
    return changes


def _are_slices(image: ImageFile, planes: Sequence[Plane]) -> bool:
    """Whether the planes follow one another without a gap, and a sample of them look like their neighbours."""
    if len(planes) < 3 or planes[-1][-1] - planes[0][-1] >= len(planes):
        return False
    pairs = [planes[number : number + 2] for number in range(0, len(planes) - 1, 1 + len(planes) // 16)]
    return bool(np.median([likeness_in_detail(*map(image.plane, pair)) for pair in pairs]) > SLICES_ALIKE)


def _anchor(template: Template, line: Sequence[PlaneFit]) -> int:
    """A person's outline, else the convincing fit that is most confident together with the neighbours it continues."""

    def support(number: int) -> float:
        own, around = line[number], line[max(number - 1, 0) : number + 2]
        return sum(max(one.confidence, 0) for one in around if one is own or _continues(template, one, own))

    convincing = [number for number, one in enumerate(line) if one.confidence >= REVIEW_BELOW]
    outlined = [number for number in convincing if line[number].confidence == math.inf]
    return outlined[0] if outlined else max(convincing, key=support)


def _walk(
    template: Template, planes: Sequence[Plane], found: Mapping[Plane, PlaneFit], carry: Carry
) -> Iterator[tuple[Plane, PlaneFit | None]]:
    """Away from the first plane. One doubtful plane is no end if the next goes on, or a person outlined a later one."""
    line = [found[plane] for plane in planes]
    last, outlined_to = line[0], max((n for n, one in enumerate(line) if one.confidence == math.inf), default=0)
    for number, own in enumerate(line[1:], 1):
        goes_on = own.confidence >= DOUBTFUL and _continues(template, own, last)
        if math.isfinite(own.confidence) and not goes_on and last.shape is not None:
            carried = carry(planes[number], last.shape)
            if carried.confidence > own.confidence or not _continues(template, own, carried):
                yield planes[number], (own := carried)
        after = [one for one in line[number + 1 : number + 2] if one.confidence >= REVIEW_BELOW]
        if own.confidence >= DOUBTFUL:
            last = own
        elif number > outlined_to and not (own.shape is not None and after and _continues(template, after[0], last)):
            yield from ((plane, None) for plane in planes[number:])
            return


def _continues(template: Template, one: PlaneFit, other: PlaneFit) -> bool:
    return (
        one.shape is not None and other.shape is not None and bool(match_objects(template, [one.shape], [other.shape]))
    )
