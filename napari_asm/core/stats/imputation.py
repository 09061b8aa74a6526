"""Estimates of missing landmarks, for the methods that need whole shapes."""

import numpy as np

from napari_asm.core.arrays import Array, from_complex, present, to_complex
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import similarity


def complete_shapes(template: Template, shapes: Array) -> Array:
    """(n_shapes, n, 2) shapes with each missing landmark taken from the mean shape, bent to the visible ones."""
    seen = present(shapes)
    if seen.all():
        return shapes
    if not seen.any(axis=0).all():
        raise InputError(f"landmark {template.landmark_names[seen.any(axis=0).argmin()]} is missing in every case")
    points = np.nan_to_num(to_complex(shapes))
    fullest = seen.sum(axis=1).argmax()
    mean, known = points[fullest], seen[fullest]
    for _ in range(10):
        total, count = np.zeros_like(mean), np.zeros(len(mean))
        for own, visible in zip(points, seen, strict=True):
            if (visible & known).any():
                factor, shift = similarity(own, mean, (visible & known).astype(float))
                total += visible * (factor * own + shift)
                count += visible
        mean, known = total / np.maximum(count, 1), count > 0
    if not known.all():
        raise InputError(f"landmark {template.landmark_names[known.argmin()]} is never seen together with the others")
    for own, visible in zip(points, seen, strict=True):
        factor, shift = similarity(mean, own, visible.astype(float))
        placed = factor * mean + shift
        nearness = 1 / (np.abs(mean[~visible, None] - mean[visible]) ** 3 + 1e-9)
        own[~visible] = placed[~visible] + nearness @ (own - placed)[visible] / nearness.sum(axis=1)
    return from_complex(points)
