"""Telling the objects of one image apart."""

from collections.abc import Sequence

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.search.stage import Fit
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.shapes.template import Template

PRESENT = 0.4
"""The `presence` from which a fit counts as an object: a doubtful one is better shown for review than left out."""
SAME_OBJECT = 0.6
"""Two outlines are of one object if they share more than this of the smaller one's region."""
GRID = 96
"""The side of the raster on which two regions are compared."""


def distinct_objects(fits: Sequence[Fit]) -> list[Fit]:
    """The fits that show an object, most confident first, without those that show the same one again."""
    kept: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: -fit.confidence):
        repeats = (same_object(fit.template, fit.landmarks, other.landmarks) for other in kept)
        if fit.state.presence >= PRESENT and not any(repeats):
            kept.append(fit)
    return kept


def same_object(template: Template, first: Array, second: Array, share: float = SAME_OBJECT) -> bool:
    """Whether two (n, 2) shapes cover about the same region: a lone closed contour's inside, else their hulls."""
    if len(first) < 3:
        return bool(np.abs(first - second).max() <= max(0.3 * np.ptp(first, axis=0).max(), 3))
    low, high = np.minimum(first.min(axis=0), second.min(axis=0)), np.maximum(first.max(axis=0), second.max(axis=0))
    if (np.ptp(first, axis=0) + np.ptp(second, axis=0) < high - low).any():
        return False
    masks = []
    for shape in (first, second):
        polygon = ((shape - low) * (GRID / ((high - low).max() + 1e-9))).astype(np.float32)
        if len(template.parts) > 1 or not template.regions:
            polygon = cv2.convexHull(polygon)[:, 0]
        masks.append(fill_polygon(polygon, (GRID, GRID)))
    return bool((masks[0] & masks[1]).sum() >= share * min(masks[0].sum(), masks[1].sum()))
