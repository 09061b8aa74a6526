"""Sizes, distances and angles of one shape, in physical units where the pixel size is known."""

import numpy as np

from napari_asm.core.arrays import Array, PixelSize, to_complex
from napari_asm.core.shapes.contours import arc_lengths, signed_area
from napari_asm.core.shapes.template import Template


def physical(shape: Array, pixel_size: PixelSize | None) -> Array:
    """The shape in the unit of `pixel_size`, or as it is without one."""
    return shape * (pixel_size or 1.0)


def unit_name(pixel_size: PixelSize | None, unit: str | None) -> str:
    """The unit that lengths come in: `px` without a pixel size."""
    return "px" if pixel_size is None else unit or "units"


def centroid_size(points: Array) -> float:
    """The root of the summed squared distances of the points from their centroid."""
    return float(np.linalg.norm(points - points.mean(axis=0)))


def distance(shape: Array, first: int, second: int) -> float:
    """The distance between two landmarks."""
    return float(np.hypot(*(shape[first] - shape[second])))


def angle(shape: Array, first: int, vertex: int, second: int) -> float:
    """The angle at `vertex` between the rays to two other landmarks, 0 to 180 degrees; NaN if a ray has no length."""
    one, other = to_complex(shape[[first, second]] - shape[vertex])
    return abs(float(np.degrees(np.angle(one * other.conjugate())))) if one and other else float("nan")


def measure(
    template: Template, shape: Array, pixel_size: PixelSize | None = None, unit: str | None = None
) -> dict[str, float]:
    """Each part's measurements under names such as `lung_area_mm2`; NaN for a part with a missing landmark.

    A closed part has an area and a perimeter, an open one a length, and every part a centroid size. A template of
    several parts also has the `centroid_size` of the whole.
    """
    shape, unit = physical(shape, pixel_size), unit_name(pixel_size, unit)
    values = {}
    for part, span in template.spans():
        points, closed = shape[span], part.kind == "closed"
        if closed:
            values[f"{part.name}_area_{unit}2"] = abs(signed_area(points))
        if part.kind != "points":
            values[f"{part.name}_{'perimeter' if closed else 'length'}_{unit}"] = float(arc_lengths(points, closed)[-1])
        values[f"{part.name}_centroid_size_{unit}"] = centroid_size(points)
    if len(template.parts) > 1:
        values[f"centroid_size_{unit}"] = centroid_size(shape)
    return values
