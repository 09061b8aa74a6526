"""A smooth closed surface through a few contours drawn on slices.

It is the zero set of a variational implicit function (Turk and O'Brien 1999), which is zero on the contours and
rises inward from them within their planes.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.contours import resample
from napari_asm.core.shapes.voxels import Voxels

N_KNOTS, MOST_PER_CONTOUR, FEWEST_PER_CONTOUR = 320, 48, 10
"""Points on all contours, and on one. The solve is cubic in their number, and must follow each edit."""
GRID = 36
"""The function is evaluated at this many places along each axis, and interpolated between them."""
OFFSET = 0.04
"""Of the object's radius: how far inside and outside a contour the function's slope is fixed."""
CAP = 0.55
"""Of the gap between parallel sections: how far the object goes on beyond the outermost, if that is wide enough."""
SMOOTHING = 1e-5
"""Lets the surface pass between sections that cross without quite meeting."""

Planes = dict[tuple[int, float], list[Array]]


def surface_through(sections: Sequence[Array], voxel_size: ArrayLike | None, size: Sequence[int]) -> Voxels:
    """The voxels inside a smooth surface through closed contours.

    Parameters
    ----------
    sections : sequence of ndarray, shape (n, 3)
        Contours in (z, y, x) voxel indices, each on one slice along any axis. One within another on the same slice
        is a hole. Those that enclose nothing yet, such as a stroke just begun, do not count.
    voxel_size : array_like of shape (3,), or None
        The (z, y, x) extent of a voxel.
    size : sequence of int
        The volume's shape.

    Returns
    -------
    Voxels
        Empty if no section encloses anything.

    Raises
    ------
    InputError
        If a section does not lie on one slice.
    """
    from scipy.interpolate import RBFInterpolator

    spacing = np.ones(3) if voxel_size is None else np.asarray(voxel_size, float)
    spacing = spacing / spacing.min()
    planes = _by_plane(sections, spacing)
    if not planes:
        return Voxels.of(np.zeros((0, 0, 0)))
    drawn = np.concatenate([contour for contours in planes.values() for contour in contours])
    radius = float(np.linalg.norm(np.ptp(drawn, axis=0))) / 2
    count = int(np.clip(N_KNOTS / sum(map(len, planes.values())), FEWEST_PER_CONTOUR, MOST_PER_CONTOUR))
    known = [_knots(axis, contours, count, OFFSET * radius) for (axis, _), contours in planes.items()]
    known += _caps(planes, spacing, OFFSET * radius)
    points, values = map(np.concatenate, zip(*known, strict=True))
    function = RBFInterpolator(points / radius, values, kernel="thin_plate_spline", smoothing=SMOOTHING)

    margin = np.full(3, 0.3 * radius)
    if len(axes := {axis for axis, _ in planes}) == 1:
        margin[axes.pop()] = 0  # the caps are the ends
    low = np.clip(np.floor((points.min(axis=0) - margin) / spacing), 0, size).astype(int)
    extent = np.clip(np.ceil((points.max(axis=0) + margin) / spacing) + 1, low, size).astype(int) - low
    if not extent.all():
        return Voxels.of(np.zeros((0, 0, 0)))
    ticks = [np.linspace(0, length - 1, min(length, GRID)) for length in extent]
    grid = (np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1) + low) * spacing
    field = function(grid.reshape(-1, 3) / radius).reshape(grid.shape[:3]).astype(np.float32)
    for length, places in zip(extent, ticks, strict=True):
        weights = [np.interp(np.arange(length), places, unit) for unit in np.eye(len(places))]
        field = np.tensordot(field, np.array(weights, np.float32), (0, 0))
    return Voxels.of(_pieces_at(field > 0, points[values > 0] / spacing - low), low)


def _by_plane(sections: Sequence[Array], spacing: Array) -> Planes:
    """The contours in physical units, by their slice's axis and position."""
    planes: Planes = {}
    for section in sections:
        contour = np.asarray(section, float).reshape(-1, 3)
        if len(contour) < 3 or np.linalg.matrix_rank(contour - contour[0], 1e-3) < 2:
            continue
        axis = int(np.ptp(contour, axis=0).argmin())
        if np.ptp(contour[:, axis]) > 0.5:
            raise InputError("a section must lie on one slice of the volume")
        plane = planes.setdefault((axis, round(contour[0, axis], 3) * spacing[axis]), [])
        if not any(np.array_equal(contour * spacing, other) for other in plane):  # else it would be its own hole
            plane.append(contour * spacing)
    return planes


def _depths(axis: int, contours: list[Array], points: Array) -> Array:
    """The distance of points in a slice from its contours, positive inside."""
    from scipy.spatial.distance import cdist
    from skimage.measure import points_in_poly

    crossed = sum(points_in_poly(np.delete(points, axis, 1), np.delete(contour, axis, 1)) for contour in contours)
    distances = cdist(points, np.concatenate([resample(contour, 400, closed=True) for contour in contours])).min(axis=1)
    return np.where(crossed % 2, distances, -distances)


def _knots(axis: int, contours: list[Array], count: int, offset: float) -> tuple[Array, Array]:
    """Points just inside and outside the contours of a slice, and their depths."""
    sides = []
    for contour in contours:
        on = resample(contour, count, closed=True)
        across = np.cross(np.roll(on, -1, axis=0) - np.roll(on, 1, axis=0), np.eye(3)[axis])
        across *= offset / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-12)
        sides += [on + across, on - across]
    points = np.concatenate(sides)
    return points, _depths(axis, contours, points)


def _caps(planes: Planes, spacing: Array, offset: float) -> list[tuple[Array, Array]]:
    """Points that close the surface beyond the first and the last section, if all are parallel."""
    if len({axis for axis, _ in planes}) > 1:
        return []
    order = sorted(planes)
    axis, positions, caps = order[0][0], [position for _, position in order], []
    gaps = np.diff(positions) if len(order) > 1 else [np.inf]
    for end, outward in ((0, -1), (-1, 1)):
        contours = planes[order[end]]
        for contour in contours:
            ring = resample(contour, 24, closed=True)
            chords = ((ring[:, None] + ring) / 2).reshape(-1, 3)
            depths = _depths(axis, contours, chords)
            height = max(min(CAP * gaps[end], depths.max()), spacing[axis] / 2)
            step = min(offset, height / 2)
            tips = chords[depths.argmax()] + np.outer([height - step, height + step], outward * np.eye(3)[axis])
            caps.append((tips, np.array([step, -step])))
    return caps


def _pieces_at(mask: Array, seeds: Array) -> Array:
    """The connected pieces of a mask that hold one of the points (n, 3)."""
    from scipy.ndimage import label

    pieces, count = label(mask)
    kept = np.zeros(count + 1, bool)
    kept[pieces[tuple(np.clip(np.rint(seeds).astype(int), 0, np.subtract(mask.shape, 1)).T)]] = True
    return kept[pieces] & mask
