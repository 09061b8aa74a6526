"""Geometry of polylines in (row, col)."""

import numpy as np

from napari_asm.core.arrays import Array, to_complex


def signed_area(polygon: Array) -> float:
    """The area of a closed polygon: positive if it runs clockwise on screen, where rows increase downward."""
    rows, cols = polygon[:, 0], polygon[:, 1]
    return float(cols[:-1] @ rows[1:] - rows[:-1] @ cols[1:] + cols[-1] * rows[0] - rows[-1] * cols[0]) / 2


def path_of(contour: Array, closed: bool) -> Array:
    """The vertices as they are walked: a closed contour returns to its first."""
    return np.concatenate([contour, contour[:1]]) if closed else contour


def arc_lengths(contour: Array, closed: bool) -> Array:
    """The distance walked to each vertex of `path_of`; the last is the whole length."""
    return np.concatenate([[0.0], np.cumsum(np.hypot.reduce(np.diff(path_of(contour, closed), axis=0), axis=1))])


def points_at(contour: Array, distances: Array, closed: bool) -> Array:
    """The points at the given distances along the contour, which wrap round if it is closed."""
    path, arc = path_of(contour, closed), arc_lengths(contour, closed)
    if closed and arc[-1] > 0:
        distances = np.mod(distances, arc[-1])
    return np.stack([np.interp(distances, arc, column) for column in path.T], axis=-1)


def resample(contour: Array, n_points: int, closed: bool) -> Array:
    """`n_points` equidistant points, starting at the first vertex."""
    length = arc_lengths(contour, closed)[-1]
    return points_at(contour, np.linspace(0, length, n_points, endpoint=not closed), closed)


def onto_edges(starts: Array, edges: Array, places: Array | complex) -> tuple[Array, Array]:
    """How far along each complex edge its nearest point to a place lies, from 0 to 1, and how far from the place."""
    offsets = places - starts
    shares = np.clip((offsets * edges.conj()).real / np.maximum(np.abs(edges) ** 2, 1e-300), 0, 1)
    return shares, np.abs(offsets - shares * edges)


def nearest_on_contour(contour: Array, points: Array, closed: bool) -> tuple[Array, Array]:
    """For each of the (n, 2) points, the nearest point on the contour and its distance along it."""
    path, arc = path_of(contour, closed), arc_lengths(contour, closed)
    edges = np.diff(path, axis=0)
    along, gaps = onto_edges(to_complex(path[:-1]), to_complex(edges), to_complex(points)[:, None])
    edge = gaps.argmin(axis=1)
    fraction = along[np.arange(len(points)), edge]
    return path[edge] + fraction[:, None] * edges[edge], arc[edge] + fraction * np.diff(arc)[edge]
