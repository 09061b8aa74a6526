"""Polygons to pixels. A pixel belongs to a polygon if its centre does."""

import numpy as np

from napari_asm.core.arrays import Array


def fill_polygon(polygon: Array, size: tuple[int, ...]) -> Array:
    """The boolean mask of a polygon under the even-odd rule. It may leave the image.

    `skimage.draw.polygon2mask` does the same, and takes several hundred times as long.
    """
    mask = np.zeros(size, bool)
    if len(polygon) < 3:
        return mask
    top, left = np.clip(np.ceil(polygon.min(axis=0)), 0, size).astype(int)
    bottom, right = np.clip(np.ceil(polygon.max(axis=0)), 0, size).astype(int)
    rows, cols = _crossings(polygon, np.arange(top, bottom))
    cols = np.clip(np.ceil(cols), left, right).astype(int)
    # Every row is crossed an even number of times, so in reading order the crossings switch the fill on and off.
    switches = np.sort(rows * (right - left) + cols - left)
    runs = np.diff(switches, prepend=0, append=(bottom - top) * (right - left))
    mask[top:bottom, left:right] = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(bottom - top, right - left)
    return mask


def inside_polygon(polygon: Array, points: Array) -> Array:
    """Which of the (n, 2) points lie inside a polygon, by the rule of `fill_polygon`.

    Unlike `skimage.measure.points_in_poly` it tests a point only against the edges that cross its row.
    """
    order = np.argsort(points[:, 0])
    crossed, cols = _crossings(polygon, points[order, 0])
    return np.bincount(order[crossed], cols > points[order[crossed], 1], len(points)) % 2 == 1


def _crossings(polygon: Array, rows: Array) -> tuple[Array, Array]:
    """Each crossing of the polygon's edges with one of the ascending `rows`: that row's index, and the column."""
    start, stop = polygon, np.roll(polygon, -1, axis=0)
    first, last = np.searchsorted(rows, np.sort([start[:, 0], stop[:, 0]], axis=0))
    counts = last - first
    edge = np.repeat(np.arange(len(polygon)), counts)
    crossed = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    origin, run = start[edge], (stop - start)[edge]
    return crossed, origin[:, 1] + (rows[crossed] - origin[:, 0]) * run[:, 1] / run[:, 0]


def mark_points(points: Array, size: tuple[int, ...]) -> Array:
    """The boolean mask of the pixels or voxels under the points. They may leave the image."""
    pixels = np.floor(points + 0.5).astype(int)
    mask = np.zeros(size, bool)
    mask[tuple(pixels[((pixels >= 0) & (pixels < size)).all(axis=1)].T)] = True
    return mask
