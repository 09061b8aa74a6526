"""How far an outline is from the truth: the overlap of van Ginneken 2002 and the errors of Behiels 1999."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from napari_asm.core.arrays import Array, PixelSize, present
from napari_asm.core.scoring.overlap import polygon_overlap
from napari_asm.core.shapes.contours import arc_lengths, path_of
from napari_asm.core.shapes.template import Part, Template

CURVE_SAMPLES = 2000


@dataclass(frozen=True)
class Scores:
    """One part against its truth. Overlap and Dice are NaN unless it is closed, and all are NaN if it is missing.

    The four errors are Behiels' Eca, Ecm, Eba and Ebm. The Hausdorff distance is between the two polylines.
    """

    overlap: float = np.nan
    dice: float = np.nan
    hausdorff: float = np.nan
    mean_point_error: float = np.nan
    max_point_error: float = np.nan
    mean_boundary_error: float = np.nan
    max_boundary_error: float = np.nan


RATIOS = ("overlap", "dice")
DISTANCES = tuple(field.name for field in fields(Scores) if field.name not in RATIOS)


def score_parts(
    template: Template, shape: Array, truth: Array, pixel_size: PixelSize | None = None
) -> dict[str, Scores]:
    """Each part's scores on the landmarks that both shapes have, in pixels or in the unit of `pixel_size`."""
    scale = pixel_size or (1.0, 1.0)
    return {part.name: _score(part, shape[span] * scale, truth[span] * scale) for part, span in template.spans()}


def pooled(template: Template, parts: Mapping[str, Scores], shape: Array) -> Scores:
    """All parts as one: ratios averaged over parts, mean errors over the landmarks that `shape` has, and the maxima."""
    counts = np.array([present(shape[span]).sum() for span in template.slices])
    whole = {}
    for name in asdict(Scores()):
        values = np.array([getattr(parts[part.name], name) for part in template.parts])
        if (known := ~np.isnan(values)).any():
            mean = np.average(values[known], weights=None if name in RATIOS else counts[known])
            whole[name] = float(mean if name in RATIOS or name.startswith("mean") else values[known].max())
    return Scores(**whole)


def in_units(scores: Scores, pixel_width: float) -> Scores:
    """Scores in square pixels as scores in the unit of their width."""
    return replace(scores, **{name: getattr(scores, name) * pixel_width for name in DISTANCES})


def correspondence_errors(shape: Array, truth: Array) -> Array:
    """Behiels' Ec: each landmark's distance to the same landmark of the truth; NaN where one is missing."""
    return np.hypot(*(shape - truth).T)


def boundary_errors(template: Template, shape: Array, truth: Array) -> Array:
    """Behiels' Eb: each landmark's distance to a cubic spline through its part of the truth; NaN where one is missing.

    A loose point has no boundary, so it keeps its correspondence error.
    """
    return np.concatenate([_boundary_errors(part, shape[span], truth[span]) for part, span in template.spans()])


def _score(part: Part, shape: Array, truth: Array) -> Scores:
    seen = present(shape) & present(truth)
    if not seen.any():
        return Scores()
    overlap = polygon_overlap(shape[seen], truth[seen]) if part.kind == "closed" else np.nan
    first, second = (_curves(part, np.where(seen[:, None], p, np.nan), smooth=False) for p in (shape, truth))
    point, boundary = correspondence_errors(shape, truth)[seen], _boundary_errors(part, shape, truth)[seen]
    hausdorff = max(_distances(np.concatenate(a), b).max() for a, b in ((first, second), (second, first)))
    errors = hausdorff, point.mean(), point.max(), boundary.mean(), boundary.max()
    return Scores(overlap, 2 * overlap / (1 + overlap), *map(float, errors))


def _boundary_errors(part: Part, shape: Array, truth: Array) -> Array:
    errors = correspondence_errors(shape, truth)
    seen = ~np.isnan(errors)
    if part.kind != "points" and seen.any():
        errors[seen] = _distances(shape[seen], _curves(part, truth, smooth=True))
    return errors


def _curves(part: Part, points: Array, smooth: bool) -> list[Array]:
    """Dense polylines through the part's landmarks: one, or one for each stretch between missing landmarks."""
    seen = present(points)
    if part.kind == "points":
        return list(points[seen, None])
    if seen.all():
        return [_dense(points, part.kind == "closed", smooth)]
    if part.kind == "closed":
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
