"""The overlap measure of van Ginneken 2002."""

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.shapes.template import Template

GRID = 1024


def polygon_overlap(first: Array, second: Array) -> float:
    """TP / (TP + FP + FN) of two polygons (eq. 10), counted on a fine grid over both. NaN if neither has an area."""
    first, second = first[present(first)], second[present(second)]
    both = np.concatenate([first, second])
    if len(both) < 3:
        return float("nan")
    corner, extent = both.min(axis=0), np.maximum(np.ptp(both, axis=0), 1e-9)
    masks = [fill_polygon((polygon - corner) / extent * GRID - 0.5, (GRID, GRID)) for polygon in (first, second)]
    union = np.count_nonzero(masks[0] | masks[1])
    return float(np.count_nonzero(masks[0] & masks[1]) / union) if union else float("nan")


def overlap(template: Template, shape: Array, truth: Array) -> float:
    """The mean overlap over the closed parts that `truth` has, or NaN if it has none."""
    if not len(shape) == len(truth) == template.n_landmarks:
        raise InputError(
            f"shapes of {len(shape)} and {len(truth)} landmarks, but the template has {template.n_landmarks}"
        )
    spans = [span for _, span in template.spans("closed") if present(truth[span]).sum() >= 3]
    return float(np.mean([polygon_overlap(shape[span], truth[span]) for span in spans])) if spans else float("nan")
