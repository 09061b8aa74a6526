"""The point distribution model (van Ginneken 2002, section II-A; Behiels 1999, section 2)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_asm.core.alignment import Pose, best_pose, generalised_procrustes, stability_weights
from napari_asm.core.arrays import Array

Bound = Literal["box", "ellipsoid", "soft"]
TANGENT_WEIGHT = 0.01
"""The weight left on moves along the contour when fitting along the normals: enough to keep the fit determined."""


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A mean shape (n, 2), orthonormal modes (n_modes, n, 2) and their variances, in training pixels.

    If `aligned`, the mean is centred and `mean_pose` puts it where the training shapes lay. `total_variance`
    includes the modes left out.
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

    @property
    def n_modes(self) -> int:
        return len(self.variances)

    @property
    def placed_mean(self) -> Array:
        """The mean shape in the images' coordinates: where a search starts."""
        return self.mean_pose.apply(self.mean)

    def instance(self, scores: Array) -> Array:
        """The shape with the given scores on the first modes (eq. 4), in the model's frame."""
        return self.mean + np.tensordot(scores, self.modes[: len(scores)], 1)

    def bounded(self, scores: Array) -> Array:
        """The scores held within a box or an ellipsoid of `max_deviations` standard deviations."""
        limits = self.max_deviations * np.sqrt(self.variances[: len(scores)])
        if self.bound == "box":
            return np.clip(scores, -limits, limits)
        if self.bound == "ellipsoid":
            return scores / max(float(np.linalg.norm(scores / np.maximum(limits, 1e-300))), 1.0)
        return scores

    def parameters(
        self, target: Array, *, weights: Array | None = None, normals: Array | None = None, n_modes: int | None = None
    ) -> tuple[Pose, Array]:
        """The pose and bounded scores that fit `target` best (eq. 5), on the first `n_modes` modes.

        `weights` is the confidence in each point. With `normals`, only distances along them count (section III).
        """
        n_modes = self.n_modes if n_modes is None else min(n_modes, self.n_modes)
        if not self.aligned:
            return Pose(), self.bounded(self._scores(target, n_modes, weights, normals))
        pose_weights = self.alignment_weights if weights is None else self.alignment_weights * weights
        scores = np.zeros(n_modes)
        for _ in range(20):
            pose = best_pose(self.instance(scores), target, pose_weights)
            if pose.scale < 1e-9:
                return pose, scores
            local = pose.undo(target)
            if self.tangent and (along_mean := np.vdot(local, self.mean)) > 0:
                local *= np.vdot(self.mean, self.mean) / along_mean
            turned = None if normals is None else Pose(angle=pose.angle).undo(normals)
            previous, scores = scores, self.bounded(self._scores(local, n_modes, weights, turned))
            if np.abs(scores - previous).max(initial=0) < 1e-2:
                break
        instance = self.instance(scores)
        pose = best_pose(instance, target, pose_weights)
        return pose if normals is None else _pose_along_normals(pose.apply(instance), instance, target, normals), scores

    def fit(
        self, target: Array, *, weights: Array | None = None, normals: Array | None = None, n_modes: int | None = None
    ) -> Array:
        """The allowed shape nearest to `target`; see `parameters`."""
        pose, scores = self.parameters(target, weights=weights, normals=normals, n_modes=n_modes)
        return pose.apply(self.instance(scores))

    def _scores(self, target: Array, n_modes: int, weights: Array | None, normals: Array | None) -> Array:
        modes, residual = self.modes[:n_modes], target - self.mean
        if weights is None and normals is None and self.bound != "soft":
            return np.tensordot(modes, residual, 2)
        # The soft bound is a Gaussian prior of `max_deviations` standard deviations, against noise as large as
        # the smallest mode kept.
        variances = self.variances[:n_modes]
        penalty = self.variances.min(initial=np.inf) / (self.max_deviations**2 * variances + 1e-300)
        return _least_squares(modes, residual, weights, normals, penalty if self.bound == "soft" else 0 * variances)


def _least_squares(basis: Array, residual: Array, weights: Array | None, normals: Array | None, ridge: Array) -> Array:
    """The coefficients of (k, n, 2) `basis` that explain `residual`, with points and directions weighted."""
    weighted = basis
    if normals is not None:
        across = (basis * normals).sum(-1, keepdims=True) * normals
        weighted = across + np.where(normals.any(axis=1), TANGENT_WEIGHT, 1.0)[:, None] * (basis - across)
    if weights is not None:
        weighted = weighted * (weights / weights.mean())[:, None]
    gram = np.tensordot(weighted, basis, ((1, 2), (1, 2))) + np.diag(ridge + 1e-10)
    return np.linalg.solve(gram, np.tensordot(weighted, residual, 2))


def _pose_along_normals(placed: Array, instance: Array, target: Array, normals: Array) -> Pose:
    centred = placed - placed.mean(axis=0)
    ones = np.ones_like(placed)
    basis = np.stack([centred, centred[:, ::-1] * (-1, 1), ones * (1, 0), ones * (0, 1)])
    step = _least_squares(basis, target - placed, None, normals, np.zeros(4))
    return best_pose(instance, placed + np.tensordot(step, basis, 1))


def build_shape_model(
    shapes: Array,
    *,
    align: bool = True,
    explained_variance: float = 0.98,
    weighted_alignment: bool = False,
    tangent: bool = False,
    bound: Bound = "box",
    max_deviations: float = 2.0,
) -> ShapeModel:
    """Principal components of complete (n_shapes, n, 2) shapes (eqs. 2, 3 and 6)."""
    weights = stability_weights(shapes) if align and weighted_alignment else np.ones(shapes.shape[1])
    framed = generalised_procrustes(shapes, weights, tangent) if align else shapes
    mean = framed.mean(axis=0)
    _, singular, modes = np.linalg.svd((framed - mean).reshape(len(shapes), -1), full_matrices=False)
    variances = singular**2 / max(len(shapes) - 1, 1)
    real = int((variances > 1e-12 * max(variances[0], 1.0)).sum())
    n_modes = min(int(np.searchsorted(np.cumsum(variances), explained_variance * variances.sum())) + 1, real)
    row, col = shapes.mean(axis=(0, 1)).tolist()
    return ShapeModel(
        mean=mean,
        modes=modes[:n_modes].reshape(n_modes, *mean.shape),
        variances=variances[:n_modes],
        total_variance=float(variances.sum()),
        aligned=align,
        mean_pose=Pose((row, col)) if align else Pose(),
        alignment_weights=weights,
        tangent=tangent and align,
        bound=bound,
        max_deviations=max_deviations,
    )
