"""Where a search begins."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, as_points, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.search.stage import Box, Click, Start
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import Pose
from napari_asm.core.stats.imputation import complete_shapes


def place_start(template: Template, mean: Array, image: PreparedImage, start: Start | None) -> Array:
    """The first shape in `image`: `mean`, put where the start says."""
    ndim = mean.shape[1]
    if start is None:
        return mean

    def given(points: ArrayLike) -> Array:
        return transform(image.from_input, as_points(points, "start", ndim))

    middle = (mean.min(axis=0) + mean.max(axis=0)) / 2
    if isinstance(start, Click):
        shape = mean - middle + given([start.position])
    elif isinstance(start, Pose):
        shape = replace(start, centre=(0,) * ndim).apply(mean - mean.mean(axis=0)) + given([start.centre])
    elif isinstance(start, Box):
        corners = given([start.corner, start.opposite])
        scale = math.hypot(*np.ptp(corners, axis=0)) / max(math.hypot(*np.ptp(mean, axis=0)), 1e-9)
        shape = (mean - middle) * scale + corners.mean(axis=0)
    else:
        shape = given(start)
        if len(shape) != len(mean):
            raise InputError(f"start: {len(shape)} landmarks, but the model has {len(mean)}")
        if present(shape).any():
            shape = complete_shapes(template, np.stack([mean, shape]))[1]
    if not present(shape).all() or (len(mean) > 1 and np.ptp(transform(image.to_input, shape), axis=0).max() < 1):
        raise InputError("start: it has no position or no size")
    placed = transform(image.to_input, shape)
    outside = (placed.max(axis=0) < 0) | (placed.min(axis=0) > image.input_shape)
    if not isinstance(start, np.ndarray) and outside.any():
        raise InputError("start: it lies wholly outside the image")
    return shape


def into_box(shapes: Array, box: Array, slack: float) -> Array:
    """(..., n, ndim) shapes squeezed along each axis until they leave the (2, ndim) box by at most `slack` of it."""
    rim = slack * np.ptp(box, axis=0).max() + 0.05 * np.ptp(box, axis=0)
    low, high = shapes.min(axis=-2, keepdims=True), shapes.max(axis=-2, keepdims=True)
    new_low = np.clip(low, box[0] - rim, box.mean(axis=0))
    new_high = np.clip(high, box.mean(axis=0), box[1] + rim)
    squeezed = new_low + (shapes - low) * (new_high - new_low) / np.maximum(high - low, 1e-9)
    return np.where((low < box[0] - rim) | (high > box[1] + rim), squeezed, shapes)
