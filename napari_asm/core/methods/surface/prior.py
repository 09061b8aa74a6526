"""A Gaussian prior on 3-D shapes: the examples' covariance, plus smooth deformations for what few cannot show.

It is a Gaussian-process morphable model (Luethi et al. 2018), and the counterpart of `shared.prior` for volumes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array
from napari_asm.core.deformations import farthest_points, gaussian_fields
from napari_asm.core.shape_model import ShapeModel
from napari_asm.core.stats.alignment import nearest_rotation, rms_radius

MAX_MODES, SHOWN_MODES = 30, 10
AFFINE = 0.12
"""The deviation of a part's stretch and shear, and of its place as a share of its radius, with one example."""
FIELDS = ((0.7, 12, 0.09), (0.3, 56, 0.05))
"""Each family of smooth fields: their width, number and deviation. Lengths are shares of the part's radius."""


def pose_of(mean: Array, shapes: Array) -> tuple[Array, Array]:
    """The scaled rotations (..., 3, 3) and centres (..., 1, 3) for which `mean @ frame + centre` is nearest to shapes.

    `mean` is centred. What one or two points leave open is neither turned nor scaled.
    """
    centres, spread = shapes.mean(axis=-2, keepdims=True), np.vdot(mean, mean)
    products = mean.T @ (shapes - centres) + (1e-6 * spread + 1e-30) * np.eye(3)
    rotations = nearest_rotation(products)
    scales = (rotations * products).sum(axis=(-2, -1), keepdims=True) / (spread * (1 + 3e-6) + 3e-30)
    return rotations * np.maximum(scales, 1e-3), centres


def scale_of(frames: Array) -> Array:
    """The scale of each (..., 3, 3) scaled rotation."""
    return np.linalg.norm(frames[..., 0, :], axis=-1)


@dataclass(frozen=True, eq=False)
class Prior:
    """A centred `mean` (n, 3), the examples' `modes` (k, n, 3), and `fields` (m, n) that act along each axis.

    Every mode and field is scaled so that its coefficients have a variance of 1.
    """

    mean: Array
    radius: float
    modes: Array
    fields: Array

    def pose(self, shapes: Array) -> tuple[Array, Array]:
        """See `pose_of`."""
        return pose_of(self.mean, shapes)

    def shape_of(self, scores: Array) -> Array:
        """The shapes (..., n, 3) with these coefficients (..., k + 3 m), in the mean's frame."""
        scores, k = scores.astype(np.float32), len(self.modes)
        smooth = scores[..., k:].reshape(*scores.shape[:-1], 3, -1) @ self.fields
        return self.mean + np.tensordot(scores[..., :k], self.modes, 1) + smooth.swapaxes(-1, -2)

    def design(self, indices: Array | slice, directions: Array) -> Array:
        """How far each coefficient moves each of the landmarks `indices` along its direction: (k + 3 m, len)."""
        directions = directions.astype(np.float32)
        smooth = (directions.T[:, None] * self.fields[:, indices]).reshape(-1, len(directions))
        return np.concatenate([np.einsum("knd,nd->kn", self.modes[:, indices], directions), smooth])

    def gain(self, indices: Array, noise: float) -> Array:
        """The matrix from the flattened offsets of some landmarks from the mean, with errors, to likeliest scores."""
        design = self.design(np.repeat(indices, 3), np.tile(np.eye(3), (len(indices), 1))).astype(float)
        return np.linalg.solve(design.T @ design + noise**2 * np.eye(design.shape[1]), design.T).astype(np.float32)

    @cached_property
    def _products(self) -> Array:
        """The coefficients' Gram matrix, over all landmarks and directions."""
        k, flat = len(self.modes), self.modes.reshape(len(self.modes), self.mean.size)
        products = np.pad(np.kron(np.eye(3), self.fields @ self.fields.T), (k, 0))
        products[:k] = [self._project(mode) for mode in flat.reshape(self.modes.shape)] if k else 0
        products[:, :k] = products[:k].T
        return products

    def _project(self, offsets: Array) -> Array:
        offsets = offsets.astype(np.float32)
        return np.append(np.tensordot(self.modes, offsets, 2), offsets.T @ self.fields.T)

    def posterior(self, shape: Array, some: slice, normals: Array, moves: Array, weights: Array, hold: float) -> Array:
        """The likeliest shape, given that `some` landmarks should move along their normals.

        `weights` are the moves' precisions, and `hold` the precision with which landmarks stay where they are.
        """
        frame, centre = self.pose(shape)
        scale, inverse = float(scale_of(frame)), np.linalg.inv(frame)
        offsets, directions = (shape - centre) @ inverse - self.mean, normals @ inverse * scale
        roots = np.sqrt(weights) * scale
        design = self.design(some, directions * roots[:, None])
        observed = (moves / scale + (offsets[some] * directions).sum(axis=1)) * roots
        precision = design @ design.T + hold * scale**2 * self._products + np.eye(len(design))
        scores = np.linalg.solve(
            precision, design @ observed.astype(np.float32) + hold * scale**2 * self._project(offsets)
        )
        return self.shape_of(scores) @ frame + centre

    def as_shape_model(self, plain: ShapeModel) -> ShapeModel:
        """Its main modes of shape, at the place of the examples' `plain` model."""
        n_scores = len(self.modes) + 3 * len(self.fields)
        moves = (self.shape_of(np.linalg.eigh(self._products)[1][:, -min(n_scores, 40) :].T) - self.mean).reshape(
            -1, self.mean.size
        )
        turns = [np.cross(axis, self.mean) for axis in np.eye(3)]
        pose = np.reshape([self.mean, *turns, *(np.broadcast_to(axis, self.mean.shape) for axis in np.eye(3))], (7, -1))
        _, deviations, modes = np.linalg.svd(moves - moves @ np.linalg.pinv(pose) @ pose, full_matrices=False)
        kept = min(SHOWN_MODES, int((deviations > 1e-4 * self.radius).sum()))
        modes, variances = modes[:kept].reshape(kept, *self.mean.shape), deviations**2
        return replace(plain, mean=self.mean, modes=modes, variances=variances[:kept], total_variance=variances.sum())

    def draw(self, count: int, rng: np.random.Generator, indices: Array | slice = slice(None)) -> Array:
        """Random smooth displacements (count, n, 3) of the landmarks `indices`, about 1 long."""
        fields = self.fields[1:, indices]
        fields = fields / np.sqrt(np.linalg.norm(fields, axis=1, keepdims=True) + 1e-30)  # more of the narrow ones
        fields /= np.sqrt(3 * (fields**2).sum(axis=0).mean()) + 1e-30
        return (rng.standard_normal((count, 3, len(fields)), np.float32) @ fields).swapaxes(1, 2)


def mean_shape(shapes: Array) -> Array:
    """The centred Procrustes mean of shapes (n_shapes, n, 3), at their mean size and in their mean orientation."""
    mean = shapes[0] - shapes[0].mean(axis=0)
    for _ in range(3):
        frames, centres = pose_of(mean, shapes)
        scales = scale_of(frames)
        usual = nearest_rotation((frames / scales[:, None, None]).mean(axis=0)) * np.exp(np.log(scales).mean())
        mean = ((shapes - centres) @ np.linalg.inv(frames)).mean(axis=0) @ usual
    return mean


def _fields_of(points: Array, radius: float, families: Sequence[tuple[float, int, float]]) -> Array:
    """Fields (m, n) that move, stretch and bend the points."""
    centres = points[farthest_points(points, families[-1][1])]
    smooth = [
        size * radius * gaussian_fields(points, centres[:count], width * radius) for width, count, size in families
    ]
    return np.vstack([np.full(len(points), AFFINE * radius), AFFINE * (points - points.mean(axis=0)).T, *smooth])


def learn_prior(shapes: Array, mean: Array, radius: float, parts: Sequence[slice] = (), loose: ArrayLike = ()) -> Prior:
    """The prior of shapes about their centred mean. Each of `parts` and each `loose` point may also move by itself."""
    frames, centres = pose_of(mean, shapes)
    offsets = ((shapes - centres) @ np.linalg.inv(frames) - mean).reshape(len(shapes), -1)
    variances, mixes = np.linalg.eigh(offsets @ offsets.T)
    modes = mixes[:, ::-1][:, : min(len(variances) - 1, MAX_MODES)].T @ offsets / np.sqrt(max(len(shapes) - 1, 1))
    fields = [_fields_of(mean, radius, FIELDS[: 1 if parts else 2])]
    for span in parts:
        own = _fields_of(mean[span], float(rms_radius(mean[span])), FIELDS)
        fields.append(np.pad(own, ((0, 0), (span.start, len(mean) - span.stop))))
    fields.append(FIELDS[-1][2] * radius * (np.array(loose, int)[:, None] == np.arange(len(mean))))
    generic = np.vstack(fields) / len(shapes) ** 0.25
    generic[0] = radius  # the whole may be anywhere
    return Prior(mean, radius, modes.reshape(-1, *mean.shape).astype(np.float32), generic.astype(np.float32))
