"""Similarity transforms and Procrustes analysis, in two or three dimensions. No fit mirrors a shape."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_asm.core.arrays import Array, ComplexShape

TINY = 1e-20
"""Added to both sides of a quotient, so that a shape without extent keeps its scale and angle."""
MAX_ROUNDS, SETTLED = 100, 1e-10
"""Procrustes analysis ends when its mean moves by less than this share of its size, usually within five rounds."""
MOST_REFERENCE_POINTS = 500
"""A point's stability is judged against at most this many others, which keeps the cost linear in the landmarks."""


@dataclass(frozen=True)
class Pose:
    """A similarity transform: scale, turn, then move.

    As the start of a search it places the mean shape, taken about its centroid at its size in training.

    Parameters
    ----------
    centre : tuple of float
        Where the origin goes: (row, col), or (z, y, x).
    scale : float
        The enlargement.
    angle : float
        The turn in degrees, anticlockwise on screen.
    axis : tuple of float
        In a volume, the (z, y, x) direction that it turns about. By default it turns within the slices.
    """

    centre: tuple[float, ...] = (0.0, 0.0)
    scale: float = 1.0
    angle: float = 0.0
    axis: tuple[float, ...] = (1.0, 0.0, 0.0)

    @classmethod
    def from_matrix(cls, linear: Array, shift: Array) -> "Pose":
        """Make the pose `points @ linear + shift`.

        Parameters
        ----------
        linear : (ndim, ndim) array
            A rotation times a scale.
        shift : (ndim,) array
            Where the origin goes.

        Returns
        -------
        Pose
        """
        centre, scale = tuple(shift.ravel().tolist()), math.hypot(*linear[0])
        if len(linear) == 2:
            return cls(centre, scale, math.degrees(math.atan2(linear[0, 1], linear[0, 0])))
        from scipy.spatial.transform import Rotation

        turn = Rotation.from_matrix(linear.T / scale).as_rotvec(degrees=True) if scale else np.zeros(3)
        angle = math.hypot(*turn)
        return cls(centre, scale, angle, tuple((turn / angle).tolist())) if angle else cls(centre, scale)

    @cached_property
    def linear(self) -> Array:
        """The (ndim, ndim) matrix that scales and turns: `points @ linear`."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        if len(self.centre) == 2:
            return self.scale * np.array([[cos, sin], [-sin, cos]])
        axis = np.divide(self.axis, math.hypot(*self.axis))
        return self.scale * (cos * np.eye(3) + sin * np.cross(axis, np.eye(3)) + (1 - cos) * np.outer(axis, axis))

    def apply(self, points: Array) -> Array:
        """Transform points.

        Parameters
        ----------
        points : (..., ndim) array
            With as many coordinates as `centre`.

        Returns
        -------
        (..., ndim) array
        """
        return points @ self.linear + self.centre


def fit_similarity(source: Array, target: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The (..., ndim, ndim) `linear` and (..., 1, ndim) `shift` that take `source @ linear + shift` nearest `target`.

    This is Umeyama's weighted least squares. Shapes (..., n, ndim) and weights (..., n) broadcast.
    """
    weights = np.ones(source.shape[-2]) if weights is None else weights
    shares = (weights / (weights.sum(axis=-1, keepdims=True) + 1e-300))[..., None, :]
    source_mean, target_mean = shares @ source, shares @ target
    centred = source - source_mean
    weighted = centred.mT * shares
    linear = _scaled_rotation(weighted @ (target - target_mean), weighted @ centred)
    return linear, target_mean - source_mean @ linear


def _scaled_rotation(cross: Array, scatter: Array) -> Array:
    """The linear part of the fit, from the source's covariances with the target and with itself."""
    if cross.shape == (2, 2):  # one shape in a plane, as in every step of a search: plain numbers are far quicker
        (a, b), (c, d) = cross.tolist()
        spread = scatter.item(0) + scatter.item(3) + TINY
        cos, sin = (a + d + TINY) / spread, (b - c) / spread
        return np.array([[cos, sin], [-sin, cos]])
    rotation = nearest_rotation(cross + TINY * np.eye(cross.shape[-1]))
    scale = ((rotation * cross).sum(axis=(-2, -1)) + TINY) / (scatter.trace(axis1=-2, axis2=-1) + TINY)
    return scale[..., None, None] * rotation


def similarity(source: ComplexShape, target: ComplexShape, weights: Array | None = None) -> tuple[Array, Array]:
    """`fit_similarity` for complex shapes, as the (a, b) of `a source + b`, each with a last axis of length 1.

    The searches in a plane keep batches of shapes in this form, which needs no SVD.
    """
    weights = np.full(source.shape[-1], 1 / source.shape[-1]) if weights is None else weights / weights.sum()
    source_mean, target_mean = (source @ weights)[..., None], (target @ weights)[..., None]
    centred = source - source_mean
    spread = ((centred.real**2 + centred.imag**2) @ weights)[..., None]
    factor = (((centred.conj() * (target - target_mean)) @ weights)[..., None] + TINY) / (spread + TINY)
    return factor, target_mean - factor * source_mean


def nearest_rotation(matrices: Array) -> Array:
    """The proper rotation nearest to each of the (..., ndim, ndim) matrices."""
    left, _, right = np.linalg.svd(matrices)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def superimpose(source: Array, target: Array, weights: Array | None = None) -> Array:
    """`source` moved onto `target` by `fit_similarity`."""
    linear, shift = fit_similarity(source, target, weights)
    return source @ linear + shift


def best_pose(source: Array, target: Array, weights: Array | None = None) -> Pose:
    """The pose that takes one (n, ndim) shape nearest to another in weighted least squares."""
    return Pose.from_matrix(*fit_similarity(source, target, weights))


def rms_radius(shapes: Array) -> Array:
    """The root-mean-square distance of the landmarks from their centroid, for (..., n, ndim) shapes."""
    return np.sqrt(((shapes - shapes.mean(axis=-2, keepdims=True)) ** 2).sum(-1).mean(-1))


def stability_weights(shapes: Array) -> Array:
    """Alignment weights (Behiels 1999, after Cootes 1995): 1 / the summed variance of a point's distances."""
    references = range(0, shapes.shape[1], math.ceil(shapes.shape[1] / MOST_REFERENCE_POINTS))
    variance = np.sum([np.linalg.norm(shapes - shapes[:, [one]], axis=-1).var(axis=0) for one in references], axis=0)
    weights = 1 / (variance + 1e-6 * variance.mean() + 1e-12)  # finite also for a point that never moves
    return weights / weights.mean()


def generalised_procrustes(shapes: Array, weights: Array | None = None, tangent: bool = False) -> Array:
    """(n_shapes, n, ndim) shapes aligned to their mean, which is centred, of the mean size, and at the mean angle.

    `tangent` scales each into the tangent space at the mean, which makes their distribution more nearly Gaussian.
    """
    size = float(rms_radius(shapes).mean())
    mean = shapes[0] - shapes[0].mean(axis=0)
    for _ in range(MAX_ROUNDS):
        linear, shift = fit_similarity(shapes, mean, weights)
        rotations = linear / np.maximum(np.linalg.norm(linear, axis=-1, keepdims=True), 1e-300)
        previous, mean = mean, (shapes @ linear + shift).mean(axis=0)
        mean = (mean - mean.mean(axis=0)) @ nearest_rotation(rotations.sum(axis=0)).T
        mean *= size / max(float(rms_radius(mean)), 1e-12)
        if np.abs(mean - previous).max() <= SETTLED * size:
            break
    aligned = superimpose(shapes, mean, weights)
    if tangent and size > 0:
        aligned *= np.vdot(mean, mean) / np.maximum(np.tensordot(aligned, mean, 2), 1e-12)[:, None, None]
    return aligned
