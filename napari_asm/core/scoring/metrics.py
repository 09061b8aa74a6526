"""How far an outline is from the truth: the overlap of van Ginneken 2002 and the errors of Behiels 1999."""

from collections.abc import Mapping

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from napari_asm.core.arrays import Array, PixelSize, present
from napari_asm.core.scoring.overlap import part_overlap
from napari_asm.core.shapes.contours import arc_lengths, path_of
from napari_asm.core.shapes.measurements import unit_name
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.template import Template

Scores = dict[str, float]
"""Measures by name. Those of a length or volume end in their unit, and NaN means that one does not apply."""
WHOLE = "(all)"
"""In place of a part's name: all parts together."""
DISTANCES = ("hausdorff", "mean_point_error", "max_point_error", "mean_boundary_error", "max_boundary_error")
"""The distance between the two polylines, and Behiels' Eca, Ecm, Eba and Ebm."""
CURVE_SAMPLES = 2000
"""The points along a curve to which distances are measured, so that its chords do not matter."""


def score_outline(
    template: Template, shape: Array, truth: Array, pixel_size: PixelSize | None = None, unit: str | None = None
) -> dict[str, Scores]:
    """The scores of each part and of the `WHOLE`, with distances in pixels, and in `unit` if there is a pixel size."""
    parts = {}
    for part, span in template.spans():
        own, true = shape[span], truth[span]
        in_pixels = _part_distances(part, own, true)
        parts[part.name] = ratios(part_overlap(part, own, true)) | _named(in_pixels, "px")
        if pixel_size and len(set(pixel_size)) == 1:
            parts[part.name] |= _named(in_pixels * pixel_size[0], unit_name(pixel_size, unit))
        elif pixel_size:
            parts[part.name] |= _named(
                _part_distances(part, own * pixel_size, true * pixel_size), unit_name(pixel_size, unit)
            )
    return with_whole(parts, [present(shape[span] + truth[span]).sum() for span in template.slices])


def ratios(overlap: float) -> Scores:
    """An overlap, and the Dice coefficient that follows from it."""
    return {"overlap": overlap, "dice": 2 * overlap / (1 + overlap)}


def with_whole(parts: Mapping[str, Scores], n_landmarks: list[int]) -> dict[str, Scores]:
    """The parts' scores and the `WHOLE`'s: the largest of maxima, landmarks' errors by landmark, the rest by part."""
    whole = {}
    for name in dict.fromkeys(name for scores in parts.values() for name in scores):
        values = np.array([scores.get(name, np.nan) for scores in parts.values()])
        if not (known := ~np.isnan(values)).any():
            whole[name] = np.nan
        elif name.startswith(("max_", "hausdorff")):
            whole[name] = float(values[known].max())
        else:
            weights = np.array(n_landmarks)[known] if name.startswith(DISTANCES) else None
            whole[name] = float(np.average(values[known], weights=weights))
    return {**parts, WHOLE: whole}


def correspondence_errors(shape: Array, truth: Array) -> Array:
    """Behiels' Ec: each landmark's distance to the same landmark of the truth; NaN where one is missing."""
    return np.linalg.norm(shape - truth, axis=1)


def boundary_errors(template: Template, shape: Array, truth: Array) -> Array:
    """Behiels' Eb: each landmark's distance to a cubic spline through its part of the truth; NaN where one is missing.

    A loose point has no boundary, so it keeps its correspondence error.
    """
    return np.concatenate([_boundary_errors(part, shape[span], truth[span]) for part, span in template.spans()])


def _named(distances: Array, unit: str) -> Scores:
    return {f"{name}_{unit}": float(value) for name, value in zip(DISTANCES, distances, strict=True)}


def _part_distances(part: Part, shape: Array, truth: Array) -> Array:
    """The `DISTANCES` on the landmarks that both have."""
    seen = present(shape) & present(truth)
    if not seen.any():
        return np.full(len(DISTANCES), np.nan)
    first, second = (_curves(part, np.where(seen[:, None], p, np.nan), smooth=False) for p in (shape, truth))
    point, boundary = correspondence_errors(shape, truth)[seen], _boundary_errors(part, shape, truth)[seen]
    hausdorff = max(_distances(np.concatenate(a), b).max() for a, b in ((first, second), (second, first)))
    return np.array([hausdorff, point.mean(), point.max(), boundary.mean(), boundary.max()])


def _boundary_errors(part: Part, shape: Array, truth: Array) -> Array:
    errors = correspondence_errors(shape, truth)
    seen = ~np.isnan(errors)
    if part.is_contour and seen.any():
        errors[seen] = _distances(shape[seen], _curves(part, truth, smooth=True))
    return errors


def _curves(part: Part, points: Array, smooth: bool) -> list[Array]:
    """Dense polylines through the part's landmarks: one, or one for each stretch between missing landmarks."""
    seen = present(points)
    if not part.is_contour:
        return list(points[seen, None])
    if seen.all():
        return [_dense(points, part.is_closed, smooth)]
    if part.is_closed:
        points = np.roll(points, -seen.argmin(), axis=0)
    stretches = np.split(points, np.flatnonzero(~present(points)))
    return [_dense(stretch[present(stretch)], False, smooth) for stretch in stretches if present(stretch).any()]


def _dense(points: Array, closed: bool, smooth: bool) -> Array:
    """Many points, the given ones among them, on the polyline or on the spline by chord length."""
    knots, distinct = np.unique(arc_lengths(points, closed), return_index=True)
    path = path_of(points, closed)[distinct]
    if len(path) < 2:
        return path
    along = np.union1d(knots, np.linspace(0, knots[-1], CURVE_SAMPLES))
    if not smooth:
        return np.stack([np.interp(along, knots, path[:, axis]) for axis in (0, 1)], axis=1)
    if closed:
        path[-1] = path[0]
    return CubicSpline(knots, path, bc_type="periodic" if closed else "natural")(along)


def _distances(points: Array, curves: list[Array]) -> Array:
    """Each point's distance to the nearest dense curve: to the edges on either side of its nearest vertices."""
    vertices = np.concatenate(curves)
    nearest = KDTree(vertices, balanced_tree=False).query(points, k=[1, 2])[1].clip(max=len(vertices) - 1)
    before = np.concatenate([np.concatenate([curve[:1], curve[:-1]]) for curve in curves])
    after = np.concatenate([np.concatenate([curve[1:], curve[-1:]]) for curve in curves])
    edges = np.stack([before[nearest], after[nearest]]) - vertices[nearest]
    offsets = points[:, None] - vertices[nearest]
    along = np.clip((offsets * edges).sum(-1) / np.maximum((edges**2).sum(-1), 1e-300), 0, 1)
    return np.linalg.norm(offsets - along[..., None] * edges, axis=-1).min(axis=(0, 2))
