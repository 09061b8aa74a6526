"""Making the landmarks of a drawn contour correspond to those of an earlier case."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.annotation import Outline
from napari_asm.core.shapes.contours import signed_area
from napari_asm.core.shapes.part import Part
from napari_asm.editing.drafts.draft import Draft


def lacks_landmarks(draft: Draft) -> bool:
    """Whether a closed contour's landmarks are left to the rule of starting at its top."""
    return any(part.is_closed and len(o.contour) and o.landmarks is None for part, o in draft.outlined)


def like_reference(draft: Draft, reference: Draft, turn: Array) -> Draft:
    """The draft with its drawn, closed contours starting and winding as the reference's do.

    `points @ turn` lays the reference's image as this one is stored. If that changes nothing and the reference was
    drawn too, both follow one rule already.
    """
    outlines = dict(draft.annotation.outlines)
    for part, span in draft.template.spans() if draft.template else ():
        own, theirs = outlines.get(part.name), reference.annotation.outlines.get(part.name)
        if not (part.is_closed and own and theirs) or own.landmarks is not None:
            continue
        with suppress(InputError):  # an unfinished contour has no landmarks yet
            if present(own.fixed).any():
                if np.linalg.det(turn) < 0 and part.clockwise is not None:
                    outlines[part.name] = _kept(part, own, own.sample(replace(part, clockwise=not part.clockwise)))
            elif not part.fixed and (theirs.landmarks is not None or not np.array_equal(turn, np.eye(2))):
                outlines[part.name] = _kept(part, own, _rolled(own.sample(part), reference.shape[span] @ turn))
    return Draft(draft.template, replace(draft.annotation, outlines=outlines))


def _kept(part: Part, outline: Outline, landmarks: Array) -> Outline:
    return Outline(outline.contour, landmarks[list(part.fixed)], landmarks)


def _rolled(points: Array, target: Array) -> Array:
    """The closed contour's points, winding as the target's, from the start at which they lie most like them."""
    if not present(target).all():
        return points
    points = points if signed_area(points) * signed_area(target) > 0 else points[::-1]
    likeness = [np.vdot(np.roll(points, step, axis=0), target - target.mean(axis=0)) for step in range(len(points))]
    return np.roll(points, int(np.argmax(likeness)), axis=0)
