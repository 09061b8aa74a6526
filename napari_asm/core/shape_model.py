"""The point distribution model (van Ginneken 2002, section II-A; Behiels 1999, section 2)."""

import math
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Literal

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.stats.alignment import Pose, best_pose, fit_similarity, generalised_procrustes, stability_weights

Bound = Literal["box", "ellipsoid", "soft"]
TANGENT_WEIGHT = 0.01
"""The weight left on moves along the contour when fitting along the normals: enough to keep the fit determined."""
SOFT_PENALTY = 3.0
"""The soft bound adds this many times the squared excess over the box to the squared distance from the target."""
MAX_ROUNDS, SETTLED = 20, 1e-2
"""Pose and scores are fitted in turn until no score moves by this many pixels, usually within four rounds."""
SMALLEST_SCALE = 1e-9
"""Below this the target is a single point, and says nothing about the scores."""


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A mean shape (n, ndim), orthonormal modes (n_modes, n, ndim) and their variances, in training pixels.

    If `aligned`, the mean is centred and `mean_pose` puts it where the training shapes lay. `total_variance`
    includes the modes left out. Without `chi_squared`, as in model files of format 1, an ellipsoid's radius is
    `max_deviations` however many modes it spans.
    """

    mean: Array
    modes: Array
    variances: Array
    total_variance: float
    aligned: bool
    mean_pose: Pose
    alignment_weights: Array
    tangent: bool = False
    bound: Bound = "box"
    max_deviations: float = 2.0
    chi_squared: bool = False

    @property
    def n_modes(self) -> int:
        """How many modes it keeps."""
        return len(self.variances)

    @property
    def placed_mean(self) -> Array:
        """The mean shape in the images' coordinates: where a search starts."""
        return self.mean_pose.apply(self.mean)

    def enlarged(self, factor: float) -> "ShapeModel":
        """The same model for images with `factor` times as many pixels along a side.

        Parameters
        ----------
        factor : float
            The ratio of the sides.

        Returns
        -------
        ShapeModel
        """
        centre = tuple(factor * value + (factor - 1) / 2 for value in self.mean_pose.centre)
        return replace(
            self,
            mean=self.mean * factor + (0 if self.aligned else (factor - 1) / 2),
            variances=self.variances * factor**2,
            total_variance=self.total_variance * factor**2,
            mean_pose=Pose(centre) if self.aligned else self.mean_pose,
        )

    def instance(self, scores: Array) -> Array:
        """The shape with the given scores on the first modes (eq. 4), in the model's frame.

        Parameters
        ----------
        scores : (k,) array
            On the first k modes.

        Returns
        -------
        (n, ndim) array
        """
        return self.mean + (scores @ self._basis(len(scores))).reshape(self.mean.shape)

    def bounded(self, scores: Array) -> Array:
        """The scores held to `max_deviations` standard deviations: in a box, in an ellipsoid, or by a penalty.

        Parameters
        ----------
        scores : (k,) array
            On the first k modes.

        Returns
        -------
        (k,) array
        """
        limits = self.max_deviations * np.sqrt(self.variances[: len(scores)])
        if self.bound == "ellipsoid":
            if self.chi_squared:
                limits = _ellipsoid_radius(len(scores), self.max_deviations) * np.sqrt(self.variances[: len(scores)])
            return scores / max(float(np.linalg.norm(scores / np.maximum(limits, 1e-300))), 1.0)
        inside = np.minimum(np.maximum(scores, -limits), limits)
        return inside if self.bound == "box" else inside + (scores - inside) / (1 + SOFT_PENALTY)

    def parameters(
        self, target: Array, *, weights: Array | None = None, normals: Array | None = None, n_modes: int | None = None
    ) -> tuple[Pose, Array]:
        """The pose and bounded scores that fit `target` best (eq. 5), on the first `n_modes` modes.

        `weights` is the confidence in each point. With `normals`, only distances along them count (section III);
        a point whose normal is zero counts in both directions.

        Parameters
        ----------
        target : (n, ndim) array
            The shape to come near.
        weights : (n,) array, optional
            The confidence in each point.
        normals : (n, ndim) array, optional
            Unit directions.
        n_modes : int, optional
            By default all.

        Returns
        -------
        tuple of Pose and (n_modes,) array
        """
        n_modes = self.n_modes if n_modes is None else min(n_modes, self.n_modes)
        if weights is not None or normals is not None:
            return self._weighted_parameters(target, n_modes, weights, normals)
        basis, scores = self._basis(n_modes), np.zeros(n_modes)
        if not self.aligned:
            return self.mean_pose, self.bounded(basis @ (target - self.mean).ravel())
        linear, shift = fit_similarity(self.mean, target, self.alignment_weights)
        for _ in range(MAX_ROUNDS):
            if (scale := math.hypot(*linear[0])) < SMALLEST_SCALE:
                break
            local = (target - shift) @ linear.T / scale**2
            if self.tangent and (along_mean := np.vdot(local, self.mean)) > 0:
                local *= np.vdot(self.mean, self.mean) / along_mean
            previous, scores = scores, self.bounded(basis @ (local - self.mean).ravel())
            linear, shift = fit_similarity(self.instance(scores), target, self.alignment_weights)
            if np.abs(scores - previous).max(initial=0) < SETTLED:
                break
        return Pose.from_matrix(linear, shift), scores

    def fit(
        self, target: Array, *, weights: Array | None = None, normals: Array | None = None, n_modes: int | None = None
    ) -> Array:
        """The allowed shape nearest to `target`; see `parameters`.

        Parameters
        ----------
        target : (n, ndim) array
            The shape to come near.
        weights : (n,) array, optional
            The confidence in each point.
        normals : (n, ndim) array, optional
            Unit directions.
        n_modes : int, optional
            By default all.

        Returns
        -------
        (n, ndim) array
        """
        pose, scores = self.parameters(target, weights=weights, normals=normals, n_modes=n_modes)
        return pose.apply(self.instance(scores)) if self.aligned else self.instance(scores)

    def _basis(self, n_modes: int) -> Array:
        return self.modes[:n_modes].reshape(n_modes, self.mean.size)

    def _weighted_parameters(
        self, target: Array, n_modes: int, weights: Array | None, normals: Array | None
    ) -> tuple[Pose, Array]:
        """The pose and scores of a weighted fit, solved for together by Gauss-Newton steps, as weights couple them.

        The scale is free in each step, which is what the projection into the tangent space does for a plain fit.
        """
        modes, scores = self.modes[:n_modes], np.zeros(n_modes)
        if not self.aligned:
            return self.mean_pose, self.bounded(_least_squares(modes, target - self.mean, weights, normals))
        weights = self.alignment_weights if weights is None else self.alignment_weights * weights
        pose = best_pose(self.mean, target, weights)
        for _ in range(MAX_ROUNDS):
            if pose.scale < SMALLEST_SCALE:
                break
            basis = np.concatenate([modes @ pose.linear, _pose_basis(pose.apply(self.instance(scores)))])
            solved = _least_squares(basis, target - pose.apply(self.mean), weights, normals)
            previous, scores = scores, self.bounded(solved[:n_modes])
            instance = self.instance(scores)
            placed = pose.apply(instance)
            moves = _pose_basis(placed)
            placed = placed + np.tensordot(_least_squares(moves, target - placed, weights, normals), moves, 1)
            pose = best_pose(instance, placed)
            if np.abs(scores - previous).max(initial=0) < SETTLED:
                break
        return pose, scores


def _least_squares(basis: Array, residual: Array, weights: Array | None, normals: Array | None) -> Array:
    """The coefficients of (k, n, ndim) `basis` that explain `residual`, with points and directions weighted."""
    weighted = basis
    if normals is not None:
        across = np.einsum("knd,nd->kn", basis, normals)[..., None] * normals
        weighted = across + np.where(normals.any(axis=1), TANGENT_WEIGHT, 1.0)[:, None] * (basis - across)
    if weights is not None:
        weighted = weighted * (weights / weights.mean())[:, None]
    rows = weighted.reshape(len(basis), residual.size)
    gram = rows @ basis.reshape(rows.shape).T + 1e-9 * np.eye(len(basis))
    return np.linalg.solve(gram, rows @ residual.ravel())


def _pose_basis(shape: Array) -> Array:
    """The (4 or 7, n, ndim) small moves that scale, turn and shift a shape."""
    centred, axes = shape - shape.mean(axis=0), np.eye(shape.shape[1])
    turns = [centred[:, [i]] * axes[j] - centred[:, [j]] * axes[i] for i, j in combinations(range(len(axes)), 2)]
    return np.array([centred, *turns, *np.broadcast_to(axes[:, None], (len(axes), *shape.shape))])


@cache
def _ellipsoid_radius(n_modes: int, deviations: float) -> float:
    """The Mahalanobis radius that holds as many Gaussian shapes in `n_modes` modes as `deviations` does in one."""
    from scipy.special import chdtri

    return math.sqrt(chdtri(max(n_modes, 1), math.erfc(deviations / math.sqrt(2))))


def build_shape_model(
    shapes: Array,
    *,
    align: bool = True,
    explained_variance: float = 0.98,
    n_modes: int | None = None,
    weighted_alignment: bool = False,
    tangent: bool = False,
    bound: Bound = "box",
    max_deviations: float = 2.0,
) -> ShapeModel:
    """Find the mean and principal components of shapes (van Ginneken 2002, eqs. 2, 3 and 6).

    Parameters
    ----------
    shapes : (n_shapes, n_landmarks, ndim) array
        Complete shapes, in 2 or 3 dimensions.
    align : bool
        Whether to remove position, size and angle first.
    explained_variance : float
        The share of the variance that the modes kept must explain.
    n_modes : int, optional
        How many modes to keep instead, at most.
    weighted_alignment : bool
        Whether the steadiest landmarks count most in the alignment.
    tangent : bool
        Whether to scale aligned shapes into the tangent space at their mean.
    bound : {"box", "ellipsoid", "soft"}
        How a fit's scores are limited.
    max_deviations : float
        The limit on one score, in standard deviations. The ellipsoid holds the same share of shapes as one such limit.

    Returns
    -------
    ShapeModel
    """
    weights = stability_weights(shapes) if align and weighted_alignment else np.ones(shapes.shape[1])
    framed = generalised_procrustes(shapes, weights, tangent) if align else shapes
    mean = framed.mean(axis=0)
    _, singular, modes = np.linalg.svd((framed - mean).reshape(len(shapes), -1), full_matrices=False)
    variances = singular**2 / max(len(shapes) - 1, 1)
    real = int((variances > 1e-12 * max(variances[0], 1.0)).sum())
    needed = int(np.searchsorted(np.cumsum(variances), explained_variance * variances.sum())) + 1
    n_modes = min(needed if n_modes is None else n_modes, real)
    # A mode's sign is arbitrary. Making its largest entry positive gives the same scores on every machine.
    modes *= np.sign(np.take_along_axis(modes, np.abs(modes).round(9).argmax(axis=1, keepdims=True), axis=1))
    centre = shapes.mean(axis=(0, 1)) if align else np.zeros(shapes.shape[2])
    return ShapeModel(
        mean=mean,
        modes=modes[:n_modes].reshape(n_modes, *mean.shape),
        variances=variances[:n_modes],
        total_variance=float(variances.sum()),
        aligned=align,
        mean_pose=Pose(tuple(centre.tolist())),
        alignment_weights=weights,
        tangent=tangent and align,
        bound=bound,
        max_deviations=max_deviations,
        chi_squared=True,
    )
