"""Polygons to pixels. A pixel belongs to a polygon if its centre does."""

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.shapes.contours import arc_lengths, resample, signed_area
from napari_asm.core.shapes.template import Part, Template


def fill_polygon(polygon: Array, image_shape: tuple[int, int]) -> Array:
    """The boolean mask of a polygon under the even-odd rule. It may leave the image."""
    mask = np.zeros(image_shape, bool)
    if len(polygon) < 3:
        return mask
    top, left = np.clip(np.ceil(polygon.min(axis=0)), 0, image_shape).astype(int)
    bottom, right = np.clip(np.ceil(polygon.max(axis=0)), 0, image_shape).astype(int)
    start, stop = polygon, np.roll(polygon, -1, axis=0)
    first, last = np.clip(np.ceil(np.sort([start[:, 0], stop[:, 0]], axis=0)), top, bottom).astype(int)
    counts = last - first
    edge = np.repeat(np.arange(len(polygon)), counts)
    rows = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    origin, run = start[edge], (stop - start)[edge]
    cols = np.clip(np.ceil(origin[:, 1] + (rows - origin[:, 0]) * run[:, 1] / run[:, 0]), left, right).astype(int)
    # Every row is crossed an even number of times, so in reading order the crossings switch the fill on and off.
    switches = np.sort((rows - top) * (right - left) + cols - left)
    runs = np.diff(switches, prepend=0, append=(bottom - top) * (right - left))
    mask[top:bottom, left:right] = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(bottom - top, right - left)
    return mask


def part_mask(part: Part, points: Array, image_shape: tuple[int, int]) -> Array:
    """One part's pixels: a closed contour's inside, an open contour's line, or the pixels under loose points."""
    points = points[present(points)]
    if part.kind == "closed":
        return fill_polygon(points, image_shape)
    if part.kind == "open" and len(points) > 1:
        points = resample(points, int(2 * arc_lengths(points, closed=False)[-1]) + 2, closed=False)
    pixels = np.floor(points + 0.5).astype(int)
    mask = np.zeros(image_shape, bool)
    mask[tuple(pixels[((pixels >= 0) & (pixels < image_shape)).all(axis=1)].T)] = True
    return mask


def label_image(template: Template, shape: Array, image_shape: tuple[int, int]) -> Array:
    """Part i as label i + 1. Where parts overlap the smaller one shows, so that nested parts stay visible."""
    labels = np.zeros(image_shape, np.min_scalar_type(len(template.parts)))

    def area(number: int) -> float:
        points = shape[template.slices[number]]
        points = points[present(points)]
        return abs(signed_area(points)) if template.parts[number].kind == "closed" and len(points) else 0.0

    for number in sorted(range(len(template.parts)), key=area, reverse=True):
        mask = part_mask(template.parts[number], shape[template.slices[number]], image_shape)
        np.copyto(labels, labels.dtype.type(number + 1), where=mask)
    return labels
