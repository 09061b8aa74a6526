"""Pins as linear conditions on the landmarks' moves."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.cascade.border import inward
from napari_asm.core.pins import Anchors
from napari_asm.core.template import Template

CORNER = 0.08
"""A pin farther along an edge than this from a fixed landmark goes to the edge's other end."""


@dataclass(frozen=True, eq=False)
class Demands:
    """What the pins ask of a complex shape: `mixes @ moves`, taken along `directions`, is to equal `amounts`."""

    landmarks: Array
    places: Array
    mixes: Array
    directions: Array
    amounts: Array

    def seen(self, fields: Array) -> Array:
        """(k, n_demands): what each of the complex fields (k, n) contributes."""
        return (fields @ self.mixes.T * self.directions.conj()).real


def demands_of(template: Template, shape: Array, anchors: Anchors) -> Demands:
    """A contour pin pulls the nearest point of the contour straight to it. A corner stays one if it can."""
    places, landmarks, unit = to_complex(anchors.positions), anchors.indices.copy(), np.eye(len(shape))
    across, rows = inward(template, shape), []
    for number, (own, place) in enumerate(zip(anchors.indices.tolist(), places.tolist(), strict=True)):
        if anchors.named[number] or not template.on_contour[own]:
            rows += [(unit[own], way, (place - shape[own]) / way) for way in (1, 1j)]
            continue
        others = [int(side[own]) for side in template.neighbours]
        edges = shape[others] - shape[own] + 1e-12
        shares = np.clip(((place - shape[own]) / edges).real, 0, 1)
        gaps = place - shape[own] - shares * edges
        side = int(np.abs(gaps).argmin())
        other, share, gap = others[side], shares[side], gaps[side]
        way = gap / abs(gap) if abs(gap) > 1e-6 else across[own] or 1
        rows.append(((1 - share) * unit[own] + share * unit[other], way, gap / way))
        if template.is_fixed[own] and share > CORNER and not template.is_fixed[other] and other not in landmarks:
            landmarks[number] = other
    mixes, directions, amounts = (np.array(values) for values in zip(*rows, strict=True))
    return Demands(landmarks, places, mixes, directions.astype(complex), amounts.real)
