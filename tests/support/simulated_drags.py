"""A simulated user who drags the contour to the true border where it is farthest off."""

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.contours import nearest_on_contour, resample
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.template import Template


def worst_place(template: Template, shape: Array, truth: Array) -> Pin:
    """The drag across the widest gap between the fit and the true border, measured from either."""
    candidates = []
    for part, span in template.spans():
        if part.is_loose:
            index = span.start + int(np.hypot(*(shape - truth)[span].T).argmax())
            candidates.append((np.hypot(*(shape - truth)[index]), Pin(tuple(truth[index]), index)))
            continue
        closed = part.is_closed
        true_points, own_points = (resample(points[span], 4 * part.n_landmarks, closed) for points in (truth, shape))
        on_truth = nearest_on_contour(truth[span], own_points, closed)[0]
        ends = np.concatenate([true_points, on_truth])
        starts = np.concatenate([nearest_on_contour(shape[span], true_points, closed)[0], own_points])
        widest = int((gaps := np.hypot(*(ends - starts).T)).argmax())
        candidates.append((gaps[widest], Pin(tuple(ends[widest]), grabbed=tuple(starts[widest]))))
    return max(candidates, key=lambda candidate: candidate[0])[1]
