"""What is under the mouse."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.shapes.template import Part
from napari_asm.editing.draft import Draft, snap

REACH = 9
"""How near, in screen pixels, a press must be to take hold of something."""


@dataclass(frozen=True)
class Handle:
    """A part's fixed landmark `number`, or else its contour's vertex `number`."""

    part: Part
    number: int


def pin_at(draft: Draft, point: Array, reach: float) -> int | None:
    return _nearest(np.reshape([pin.position for pin in draft.annotation.pins], (-1, 2)), point, reach)


def fixed_at(draft: Draft, point: Array, reach: float) -> Handle | None:
    handles = [Handle(part, n) for part, outline in draft.outlined for n in range(len(outline.fixed))]
    found = _nearest(np.reshape([p for _, outline in draft.outlined for p in outline.fixed], (-1, 2)), point, reach)
    return None if found is None else handles[found]


def contour_at(draft: Draft, point: Array, reach: float) -> Handle | None:
    """The nearest vertex of the contour that passes within `reach`."""
    contours = [(p, o.contour) for p, o in draft.outlined if p.kind != "points" and len(o.contour) > 1]
    found = _nearest(np.reshape([snap(p, contour, point[None]) for p, contour in contours], (-1, 2)), point, reach)
    if found is None:
        return None
    part, contour = contours[found]
    return Handle(part, int(np.hypot(*(contour - point).T).argmin()))


def _nearest(points: Array, point: Array, reach: float) -> int | None:
    distances = np.where(present(points), np.hypot(*(points - point).T), np.inf)
    return int(distances.argmin()) if distances.min(initial=np.inf) <= reach else None
