"""The offset from the edge that all fits inherit from one or two examples, and its removal."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.methods.shared.border import SAMPLES_PER_RADIUS
from napari_asm.core.search.training_set import Example
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import rms_radius

OFFSETS = np.arange(-8, 9)
"""The places along each normal, in samples of the border search, as are the next two."""
SLACK = 2.0
"""How far a careful outline strays from the edge. An edge much further off was not the one meant."""
BLUR = 1.2
"""The scale of the gradient."""
SHARPNESS = 4
"""The power of the gradient that weighs each place, so that the edge's peak counts and its flanks do not."""
UNCLEAR, CLEAR = 1.0, 2.0
"""The gradient's mean over its deviation among the images: a border of texture stays under the first."""
RIDGE, STEP = 0.4, 0.6
"""A profile's net change over all its ups and downs. On a ridge, or among ribs, only the example says what is meant."""
FEWEST_FITS = 8
"""With fewer, noise passes for an edge that all share."""


def toward_edges(template: Template, fits: Sequence[Example], share: float) -> list[Example]:
    """The fits with each landmark moved along its normal, by `share` of its usual distance from a clear edge."""
    from scipy.ndimage import gaussian_filter1d  # slow to import

    if len(fits) < FEWEST_FITS or not template.contours:
        return list(fits)
    steps = [template.normals(fit.shape) * rms_radius(fit.shape) / SAMPLES_PER_RADIUS for fit in fits]
    profiles = np.array([_profiles(fit, step) for fit, step in zip(fits, steps, strict=True)])
    gradients = gaussian_filter1d(profiles, BLUR, order=1)
    gradients /= np.abs(gradients).mean(axis=(1, 2), keepdims=True) + 1e-30
    mean, near = gradients.mean(axis=0), np.abs(OFFSETS) <= 2 * SLACK
    edge = np.maximum(mean * np.sign(mean[:, near].sum(axis=1, keepdims=True)), 1e-6)
    weights = edge**SHARPNESS * np.exp(-0.5 * (OFFSETS / SLACK) ** 2)
    clarity = (edge / (gradients.std(axis=0) + 1e-3))[:, near].max(axis=1)
    net = np.abs(gradients.sum(axis=(0, 2))) / (np.abs(gradients).sum(axis=(0, 2)) + 1e-30)
    trust = np.interp(clarity, (UNCLEAR, CLEAR), (0, 1)) * np.interp(net, (RIDGE, STEP), (0, 1))
    moves = share * trust * (weights @ OFFSETS) / weights.sum(axis=1)
    return [replace(fit, shape=fit.shape + step * moves[:, None]) for fit, step in zip(fits, steps, strict=True)]


def _profiles(fit: Example, steps: Array) -> Array:
    """(n, len(OFFSETS)): the grey along each landmark's step, averaged over three lines side by side."""
    image, along = fit.prepared(), steps[:, None, ::-1] * (1, -1)
    lines = fit.shape[:, None] + steps[:, None] * OFFSETS[:, None]
    places = transform(image.from_input, np.array([lines - 2 * along, lines, lines + 2 * along]))
    spacing = np.linalg.norm(places[0, :, 1] - places[0, :, 0], axis=-1).max()
    return image.sample(places, float(spacing)).mean(axis=0, dtype=float)
