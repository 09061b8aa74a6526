"""The overlap measure of van Ginneken 2002, and which outlines are of the same object."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, as_points, present
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.shapes.template import Template

GRID = {2: 1024, 3: 160}
"""The cells along each axis of the box around both outlines. Counting them is then right to about 0.001."""
SAME_OBJECT = 0.5
"""The overlap from which an object counts as found, as is usual in instance segmentation."""


def polygon_overlap(first: Array, second: Array, fill: Callable[[Array, Any], Array] = fill_polygon) -> float:
    """TP / (TP + FP + FN) of two polygons (eq. 10), or of what else `fill` rasterises. NaN if neither has an inside."""
    if (np.maximum(first.min(axis=0), second.min(axis=0)) > np.minimum(first.max(axis=0), second.max(axis=0))).any():
        return 0.0
    both = np.concatenate([first, second])
    corner, extent, size = both.min(axis=0), np.maximum(np.ptp(both, axis=0), 1e-9), GRID[both.shape[1]]
    masks = [fill((points - corner) / extent * size - 0.5, (size,) * both.shape[1]) for points in (first, second)]
    union = np.count_nonzero(masks[0] | masks[1])
    return float(np.count_nonzero(masks[0] & masks[1]) / union) if union else float("nan")


def part_overlap(part: Part, found: Array, truth: Array) -> float:
    """One part's overlap on the landmarks that both outlines have: 0 if it was not found, NaN if it has no inside."""
    seen, fewest = present(found) & present(truth), part.n_landmarks if part.is_surface else 3
    if not part.has_interior or present(truth).sum() < fewest:
        return float("nan")
    return polygon_overlap(found[seen], truth[seen], part.mask) if seen.sum() >= fewest else 0.0


def overlap(template: Template, shape: ArrayLike, truth: ArrayLike) -> float:
    """Measure the intersection over the union of two outlines, averaged over their closed parts.

    Parameters
    ----------
    template : Template
        The parts of both.
    shape, truth : (n_landmarks, ndim) array
        The outlines. A landmark that is missing from either is left out of both.

    Returns
    -------
    float
        From 0 to 1, or NaN if the truth has no closed contour or surface.

    Raises
    ------
    InputError
        If a shape has not the template's landmarks.
    """
    first, second = as_points(shape, "shape", template.ndim), as_points(truth, "truth", template.ndim)
    if not len(first) == len(second) == template.n_landmarks:
        raise InputError(
            f"shapes of {len(first)} and {len(second)} landmarks, but the template has {template.n_landmarks}"
        )
    values = np.array([part_overlap(part, first[span], second[span]) for part, span in template.spans()])
    return float("nan") if np.isnan(values).all() else float(np.nanmean(values))


def match_objects(template: Template, found: list[Array], truths: list[Array]) -> list[tuple[int, int]]:
    """The (found, true) indices of the same objects, each used once at most.

    Two outlines match from an overlap of `SAME_OBJECT`. Those with no inside match if their landmarks are on
    average less than half the true shape's radius apart.
    """
    from scipy.optimize import linear_sum_assignment

    likeness = np.array([[_likeness(template, shape, truth) for truth in truths] for shape in found])
    likeness = np.where(likeness >= SAME_OBJECT, likeness, 0).reshape(len(found), len(truths))
    pairs = zip(*linear_sum_assignment(likeness, maximize=True), strict=True)
    return [(int(row), int(column)) for row, column in pairs if likeness[row, column]]


def _likeness(template: Template, shape: Array, truth: Array) -> float:
    if not np.isnan(value := overlap(template, shape, truth)):
        return value
    if not (seen := present(shape) & present(truth)).any():
        return 0.0
    radius = np.sqrt(truth[seen].var(axis=0).sum()) or 10.0  # a single point has no size, so it gets ten pixels
    return float(1 - np.linalg.norm(shape[seen] - truth[seen], axis=1).mean() / radius)
