"""Objects whose mirror image is another example of them, such as a head or a row of teeth."""

import numpy as np

from napari_asm.core.arrays import Array, ComplexShape
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import similarity

EXACT = 0.03
"""The asymmetry, as a share of the radius, that the placing of landmarks alone can cause."""
CHANCE = 1.5
"""The asymmetry allowed beyond that, in standard errors of the mean shape."""
ROUND = 0.25
"""How far, as a share of the radius, a round object is from itself a quarter turn on."""
MAX_TURN = 0.6
"""Radians by which the mirror image may have to be turned. An object that is symmetric only upside down is not."""


def mirror_order(template: Template, mean: ComplexShape, shapes: ComplexShape) -> Array | None:
    """The order in which the landmarks of a mirrored shape make a shape again, or None if the object is handed.

    It is handed if the centred `mean` is less symmetric than that of so few `shapes` would be by chance.
    """
    if not template.on_contour.all():
        return None
    mirrored, radius, order = mean.conj(), mean.std(), []
    for part, span in template.spans():
        alike = [s for p, s in template.spans() if (p.kind, p.n_landmarks) == (part.kind, part.n_landmarks)]
        twin = min(alike, key=lambda other: abs(mirrored[other].mean() - mean[span].mean()))
        indices = np.arange(twin.start, twin.stop)
        shifts = range(0, len(indices), len(indices) // 200 + 1) if part.is_closed else [0]
        ways = np.array([np.roll(way, shift) for way in (indices, indices[::-1]) for shift in shifts])
        factor, shift = similarity(mirrored[ways], mean[span]) if len(template.parts) == 1 else (np.ones((1, 1)), 0)
        misfits = np.abs(factor * mirrored[ways] + shift - mean[span]).mean(axis=1) / radius
        turns = np.abs(np.angle(factor[:, 0]))
        order.append(ways[(misfits + 0.02 * turns + (turns > MAX_TURN)).argmin()])
    result = np.concatenate(order)
    if len(set(result.tolist())) < len(result):
        return None

    def distance(others: ComplexShape) -> float:
        factor, shift = similarity(others, mean)
        return float(np.sqrt((np.abs(factor * others + shift - mean) ** 2).mean()) / radius)

    standard_error = distance(shapes) * np.sqrt(2 / max(len(shapes) - 1, 1))
    return result if distance(mirrored[result]) < np.hypot(EXACT, min(CHANCE * standard_error, 4 * EXACT)) else None


def is_round(template: Template, mean: ComplexShape) -> bool:
    """Whether the object is one closed contour so near to a circle that, turned, it is another example."""
    if len(template.parts) > 1 or not template.regions:
        return False
    turned = np.roll(mean, len(mean) // 4)
    factor, shift = similarity(turned, mean)
    return bool(np.abs(factor * turned + shift - mean).mean() < ROUND * mean.std())
