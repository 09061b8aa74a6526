"""Moving points in space: rotations between sets of them, and smooth displacement fields."""

import numpy as np

from napari_asm.core.arrays import Array


def squared_distances(points: Array, others: Array) -> Array:
    """(n, m) between (n, d) and (m, d) points."""
    points, others = points - others[0], others - others[0]
    return np.maximum((points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T, 0)


def farthest_points(points: Array, count: int) -> Array:
    """The indices of `count` of the (n, d) points, each as far as possible from those before it."""
    columns, chosen = np.ascontiguousarray(points.T), []
    distances = ((points - points.mean(axis=0)) ** 2).sum(axis=1)
    for number in range(min(count, len(points))):
        chosen.append(int(distances.argmax()))
        own = ((columns - columns[:, chosen[-1], None]) ** 2).sum(axis=0)
        distances = np.minimum(distances, own) if number else own
        distances[chosen[-1]] = -1
    return np.array(chosen, int)


def gaussian_fields(points: Array, centres: Array, width: float) -> Array:
    """Scalar functions (k, n) on the points whose random sum is a Gaussian process of this width, of variance 1.

    It is the Nystrom approximation on `centres`, which should be no farther apart than `width`.
    """
    values, vectors = np.linalg.eigh(np.exp(-0.5 * squared_distances(centres, centres) / width**2))
    kept = values > 1e-3 * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ np.exp(-0.5 * squared_distances(centres, points) / width**2)


def rotation_angles(rotations: Array) -> Array:
    """How far each (..., 3, 3) rotation turns, in degrees."""
    return np.degrees(np.arccos(np.clip((np.trace(rotations, axis1=-2, axis2=-1) - 1) / 2, -1, 1)))
