"""Whether an annotation can be on its image at all, going by its geometry alone."""

from collections.abc import Iterator, Sequence

import numpy as np

from napari_asm.core.arrays import Array, present, to_complex
from napari_asm.core.errors import mention
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.contours import signed_area
from napari_asm.core.shapes.template import Template

FEW_PIXELS, SLIVER = 5.0, 1.5
"""A specimen no longer than the first, or a closed contour no wider than the second, outlines nothing."""
CORNER = 0.12
"""Coordinates in a physical unit, taken as pixels, crowd into this share of the image beside their origin."""
OUTSIDE_SHARE, OUTSIDE_MARGIN = 0.25, 0.05
"""An object may be cut by the edge, but not have this share of its points beyond this share of the image's side."""
WHOLE_FRAME = 0.95
LOOP_SHARE = 0.01
"""A loop with less than this share of a contour's area is a slip of the hand that changes no measurement."""
MOST_VERTICES = 128
IN_UNITS = f"if its coordinates are in a physical unit, use {mention('coordinates', 'physical')}"


def inside(points: Array, size: Sequence[int], margin: float = 0.0) -> Array:
    """Which points lie on an image of `size`, or within `margin` times its sides of it."""
    slack = 1 + margin * np.array(size)
    return ((points > -slack) & (points < np.subtract(size, 1) + slack)).all(axis=1)


def find_misplacements(template: Template, annotation: Annotation, size: Sequence[int]) -> Iterator[str]:
    """Why the annotation cannot be right on an image of `size`."""
    drawn = {name: one.contour if len(one.contour) else one.fixed for name, one in annotation.outlines.items()}
    points = np.concatenate([own[present(own)] for own in drawn.values() if len(own)] or [np.empty((0, len(size)))])
    extent = np.ptp(points, axis=0) if len(points) > 1 else np.array([np.inf])
    if extent.max() <= FEW_PIXELS:
        yield f"it is only {extent.max():.1f} pixels wide; {IN_UNITS}"
    if len(points) and inside(points, size).mean() < 0.5:
        yield "most of its points lie outside the image"
    elif len(points) and inside(points, size, OUTSIDE_MARGIN).mean() < 1 - OUTSIDE_SHARE:
        yield "many of its points lie far outside the image"
    for part, _ in template.contours:
        outline = annotation.outlines.get(part.name)
        if not part.is_closed or outline is None or len(outline.contour) < 3:
            continue
        if extent.max() > FEW_PIXELS and np.ptp(outline.contour, axis=0).min() <= SLIVER:
            yield f"{part.name} is a sliver, at most a pixel wide"
        elif abs(signed_area(outline.contour)) >= WHOLE_FRAME * np.prod(size):
            yield f"{part.name} is the image's whole frame"
        elif crosses_itself(outline.contour):
            yield f"{part.name} crosses itself; if it is no contour, use {mention('kinds', f'{part.name}:points')}"


def crowd_a_corner(spans: Sequence[Array], sizes: Sequence[Sequence[int]]) -> bool:
    """Whether all specimens, each given by some of its points, lie in a left-hand corner of their images."""
    shares = [(points + 0.5) / size for points, size in zip(spans, sizes, strict=True) if len(points) > 1]
    if not shares:
        return False
    rows, cols = np.concatenate(shares)[:, -2:].T
    return bool(cols.max() < CORNER and (rows.max() < CORNER or rows.min() > 1 - CORNER))


def crosses_itself(polygon: Array) -> bool:
    """Whether a closed polygon has a loop large enough to change its area, and wider than a traced line."""
    starts = to_complex(polygon[:: len(polygon) // MOST_VERTICES + 1])
    edges = np.roll(starts, -1) - starts
    sides = ((starts[:, None] - starts) * edges.conj()).imag  # of each vertex (rows), to each edge (columns)
    straddles = sides * np.roll(sides, -1, axis=0) < 0
    for first, second in np.argwhere(np.triu(straddles & straddles.T)):
        before, after = sides[first, second], sides[first + 1, second]
        meeting = starts[first] + edges[first] * before / (before - after)
        loops = starts[first + 1 : second + 1], np.append(starts[second + 1 :], starts[: first + 1])
        lobes = [np.concatenate([[0], loop - meeting, [0]]) for loop in loops]
        areas = np.array([abs((lobe[1:] * lobe[:-1].conj()).imag.sum()) / 2 for lobe in lobes])
        widths = 2 * areas / [np.abs(np.diff(lobe)).sum() for lobe in lobes]
        if areas.min() > LOOP_SHARE * areas.max() and widths.min() > SLIVER:
            return True
    return False
