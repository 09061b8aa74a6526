"""Sizes, distances and angles of one shape, in physical units where the pixel size is known."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.imaging.direction import to_standard
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.imaging.units import millimetres_in
from napari_asm.core.shapes.named_measurement import ELLIPSE_AXES, EXTENTS, Measurement, locate, ratio_column
from napari_asm.core.shapes.part import Part, centroid_size
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import Voxels

POWERS = {"area": 2, "surface_area": 2, "volume": 3}
"""The power of length in each size that is not a length."""


class Reading(NamedTuple):
    """One value: a `part`'s size, such as its area, or with no part a named measurement or the whole's size."""

    part: str | None
    name: str
    unit: str
    value: float

    @property
    def key(self) -> str:
        """Its name without the unit, as a ratio refers to it."""
        return self.name if self.part is None else f"{self.part}_{self.name}"

    @property
    def column(self) -> str:
        """Its name in a table, which ends in its unit."""
        return f"{self.key}_{self.unit}" if self.unit else ratio_column(self.key)


def unit_name(pixel_size: PixelSize | None, unit: str | None) -> str:
    """The unit that lengths come in: `px` without a pixel size."""
    return "px" if pixel_size is None else unit or "units"


def to_physical(ndim: int, pixel_size: PixelSize | None, direction: str | None) -> Array:
    """The matrix for `points @ matrix` that scales by the pixel size and turns to the standard direction."""
    return np.reshape(pixel_size or 1.0, (-1, 1)) * to_standard(direction, ndim).linear


def size_reading(part: str | None, name: str, value: float, unit: str) -> Reading:
    """A length, area or volume in that power of `unit`. A volume comes in mL if the unit is a known length."""
    power = POWERS.get(name, 1)
    if power == 3 and (millimetres := millimetres_in(unit)):
        return Reading(part, name, "ml", value * millimetres**3 / 1000)
    return Reading(part, name, unit if power == 1 else f"{unit}{power}", value)


def measure(
    template: Template,
    shape: ArrayLike,
    pixel_size: float | Sequence[float] | None = None,
    unit: str | None = None,
    direction: str | None = None,
) -> dict[str, float]:
    """Measure one shape: each part's sizes, then the template's named measurements.

    A closed contour has an area and a perimeter, an open one a length, a surface a volume and a surface area, and
    every part a centroid size. A template of several parts also has the `centroid_size` of the whole.

    Parameters
    ----------
    template : Template
        What the shape is of.
    shape : (n_landmarks, ndim) array_like
        Its landmarks, in pixels.
    pixel_size : float or sequence of float, optional
        One number, or one for each axis. Without it, lengths are in `px`.
    unit : str, optional
        That of `pixel_size`, such as "mm".
    direction : str, optional
        The image's direction, such as "PL". Widths and heights are then taken as radiologists see that plane.

    Returns
    -------
    dict of str to float
        Values under names such as `lung_area_mm2` and `liver_volume_ml`; NaN if a landmark that one needs is missing.

    Raises
    ------
    InputError
        If the shape is not one of that template, or the pixel size is not valid.
    """
    return {one.column: one.value for one in measured(template, shape, pixel_size, unit, direction)}


def measured(
    template: Template,
    shape: ArrayLike,
    pixel_size: float | Sequence[float] | None = None,
    unit: str | None = None,
    direction: str | None = None,
    voxels: Mapping[str, Voxels] | None = None,
) -> list[Reading]:
    """What `measure` gives, with each value's part, name and unit apart.

    A surface that was made from a mask in `voxels` has that mask's volume, of which its mesh is only an estimate.
    """
    size = as_pixel_size(pixel_size, template.ndim)
    points, unit = template.as_shape(shape) @ to_physical(template.ndim, size, direction), unit_name(size, unit)
    readings: list[Reading] = []
    for part, span in template.spans():
        sizes = part.measure(points[span])
        if voxels and part.name in voxels and voxels[part.name].count:
            sizes["volume"] = voxels[part.name].count * math.prod(size or ())
        readings += (size_reading(part.name, name, value, unit) for name, value in sizes.items())
    if len(template.parts) > 1:
        readings.append(Reading(None, "centroid_size", unit, centroid_size(points)))
    for one in template.measurements:
        if one.kind == "ratio":
            above, below = (next(reading for reading in readings if reading.key == key) for key in one.of)
            ratio = above.value / below.value if below.value else math.nan
            quotient = "" if above.unit == below.unit else f"{above.unit or 1}/{below.unit or 1}"
            readings.append(Reading(None, one.name, quotient, ratio))
        elif one.kind == "angle":
            readings.append(Reading(None, one.name, "deg", angle(_line(template, points, one), 0, 1, 2)))
        else:
            readings.append(Reading(None, one.name, unit, distance(_line(template, points, one), 0, 1)))
    return readings


def measurement_lines(
    template: Template, shape: ArrayLike, pixel_size: PixelSize | None = None, direction: str | None = None
) -> dict[str, Array]:
    """The (2 or 3, ndim) polyline, in pixels, that shows each named measurement. A ratio or a missing one has none."""
    matrix = to_physical(template.ndim, pixel_size, direction)
    points, back = template.as_shape(shape) @ matrix, np.linalg.inv(matrix)
    lines = {one.name: _line(template, points, one) @ back for one in template.measurements if one.kind != "ratio"}
    return {name: line for name, line in lines.items() if np.isfinite(line).all()}


def distance(shape: Array, first: int, second: int) -> float:
    """The distance between two landmarks."""
    return math.dist(shape[first], shape[second])


def angle(shape: Array, first: int, vertex: int, second: int) -> float:
    """The angle at `vertex` between the rays to two other landmarks, 0 to 180 degrees; NaN if a ray has no length."""
    one = (shape[first] - shape[vertex]) * distance(shape, vertex, second)
    other = (shape[second] - shape[vertex]) * distance(shape, vertex, first)
    # The diagonals of the rays' rhombus. Unlike the arc cosine, this is exact near 0 and 180 degrees.
    return math.degrees(2 * math.atan2(math.dist(one, other), math.dist(one, -other))) if one.any() else math.nan


def _line(template: Template, shape: Array, measurement: Measurement) -> Array:
    """The segment whose length is the measurement, or the three points of an angle."""
    own = {part.name: (part, shape[span]) for part, span in template.spans()}
    if measurement.kind in ELLIPSE_AXES:
        return _ellipse_axes(*own[measurement.parts[0]])[-1 if measurement.kind == "major axis" else 0]
    sites = [locate(site, *own[site.part]) for site in measurement.sites]
    points = np.vstack([*sites, *(own[name][1] for name in measurement.parts)])
    if measurement.kind not in EXTENTS:
        return points
    axis = EXTENTS[measurement.kind]
    ends = points[[points[:, axis].argmin(), points[:, axis].argmax()]]
    return np.where(np.eye(template.ndim, dtype=bool)[axis], ends, ends.mean(axis=0))


def _ellipse_axes(part: Part, points: Array) -> Array:
    """The (ndim, 2, ndim) axes, shortest first, of the ellipse or ellipsoid with the second moments of the inside."""
    ndim, origin = points.shape[1], points.mean(axis=0)
    facets = part.triangles if part.is_surface else np.stack([np.arange(len(points)), part.neighbours[1]], axis=1)
    corners = (points - origin)[facets]  # each facet and the origin span a simplex
    volumes = np.linalg.det(np.nan_to_num(corners))
    if not volumes.sum():
        return np.full((ndim, 2, ndim), np.nan)
    shares, sums = volumes / volumes.sum(), corners.sum(axis=1)
    centre = shares @ sums / (ndim + 1)
    terms = np.concatenate([corners, sums[:, None]], axis=1)
    moments = (shares[:, None, None] * terms).reshape(-1, ndim).T @ terms.reshape(-1, ndim) / ((ndim + 1) * (ndim + 2))
    variances, directions = np.linalg.eigh(moments - np.outer(centre, centre))
    halves = (directions * np.sqrt((ndim + 2) * np.maximum(variances, 0))).T
    return origin + centre + np.stack([-halves, halves], axis=1)
