"""One level of cascaded regression (Xiong and De la Torre 2013): from patches at some landmarks to the whole shape."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_volume import PreparedVolume, as_volume
from napari_asm.core.methods.shared.ridge import fit_ridge
from napari_asm.core.methods.surface.descriptors import N_FEATURES, describe
from napari_asm.core.methods.surface.prior import Prior, scale_of
from napari_asm.core.methods.surface.training_views import TrainingView, distortions
from napari_asm.core.search.stage import State
from napari_asm.core.shape_model import ShapeModel

ITERATIONS = 2
TRIES = 0.35 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
"""Shifts, in sample spacings, from which the predictions are averaged."""
MAX_OUTPUTS = 40
"""The principal components of the moves that the ridge on all patches predicts."""
STRENGTH, LOCAL_STRENGTH = 1.5, 3.0
"""The penalties of the ridge on all patches, and of those on one each."""
LOCAL_SHARE = 0.6
"""The share of the ridges on one patch each, which few examples suffice to learn."""
NOISE = 0.35
"""The error of a patch's predicted move, in sample spacings."""
TURN, STRETCH = 0.1, 0.08
"""See `distortions`: of all patches together, and of each again."""


@dataclass(frozen=True, eq=False)
class Regressor:
    """Predicts the moves of the landmarks `patches`, from cubes of samples `spacing` apart at the mean's size.

    All patches together give `weights @ basis`, each by itself `local`; `gain` is the prior's for the result.
    """

    patches: Array
    spacing: float
    weights: Array
    basis: Array
    local: Array
    bias: Array
    gain: Array

    def targets(self, volume: PreparedVolume, points: Array, frames: Array) -> Array:
        """Where the patches' landmarks (n_shapes, n_patches, 3) should go, given their shapes' frames."""
        steps = frames * self.spacing
        features = describe(volume.level(self.spacing * np.median(scale_of(frames))), points, steps[:, None])
        together = (features.reshape(len(points), -1) @ self.weights @ self.basis).reshape(points.shape)
        return points + (together + (features.swapaxes(0, 1) @ self.local).swapaxes(0, 1) + self.bias) @ steps

    def through(self, prior: Prior, targets: Array, frames: Array, centres: Array) -> Array:
        """The likeliest whole shapes with the patches' landmarks near their targets."""
        offsets = (targets - centres) @ np.linalg.inv(frames) - prior.mean[self.patches]
        return prior.shape_of(offsets.reshape(len(targets), -1).astype(np.float32) @ self.gain) @ frames + centres

    def improve(self, volume: PreparedVolume, prior: Prior, shapes: Array) -> Array:
        """Shapes (n_shapes, n, 3) after one step."""
        frames, centres = prior.pose(shapes)
        return self.through(prior, self.targets(volume, shapes[:, self.patches], frames), frames, centres)


@dataclass(frozen=True, eq=False)
class Regression:
    """The stage that moves the shape to the mean of where each regressor sends it from a few places around it."""

    prior: Prior
    regressors: tuple[Regressor, ...]

    @property
    def name(self) -> str:
        return "Regression"

    def as_shape_model(self, plain: ShapeModel) -> ShapeModel:
        return self.prior.as_shape_model(plain)

    def run(self, state: State) -> Iterator[State]:
        if state.refitting:
            return
        volume, shape = as_volume(state.image), state.shape
        for regressor, iteration in product(self.regressors, range(ITERATIONS)):
            frame, centre = self.prior.pose(shape[None])
            points = shape[regressor.patches]
            tries = points + (-1) ** iteration * regressor.spacing * TRIES[:, None] @ frame
            targets = regressor.targets(volume, tries, np.repeat(frame, len(tries), axis=0)).mean(axis=0)
            shape = regressor.through(self.prior, targets[None], frame, centre)[0]
            lines = np.stack([points, targets], axis=1)
            yield replace(state, shape=shape, targets=targets, lines=lines, blur=regressor.spacing / 2)


def _errors(prior: Prior, truth: Array, patches: Array, spacing: float, count: int, rng: np.random.Generator) -> Array:
    """Offsets (count, n_patches, 3) of about `spacing` from a true shape in the mean's frame, in pose and in shape."""
    mean = prior.mean[patches]
    to_mean = mean - truth
    pull = np.minimum(rng.uniform(0, 2, (count, 1, 1)) * spacing / (np.sqrt(3 * (to_mean**2).mean()) + 1e-30), 1)
    posed = (
        0.55 * rng.standard_normal((count, 1, 3))
        + mean @ (distortions(rng, (count,), 0.5, 0.3) - np.eye(3)) / prior.radius
    )
    return pull * to_mean + (prior.draw(count, rng, patches) + posed) * spacing * rng.uniform(0.2, 1.3, (count, 1, 1))


def train_regressor(
    prior: Prior, views: Sequence[TrainingView], patches: Array, spacing: float, n_starts: int, rng: np.random.Generator
) -> Regressor:
    """Learn from `n_starts` disturbed shapes. Distorting the patches stands in for warped copies of the volumes."""
    each = -(-n_starts // len(views))
    features: Array = np.empty((len(views), each, len(patches), N_FEATURES), np.float32)
    moves: Array = np.empty((*features.shape[:3], 3), np.float32)
    for number, view in enumerate(views):
        frame, centre = prior.pose(view.shape)
        truth = view.shape[patches]
        errors = _errors(prior, (truth - centre) @ np.linalg.inv(frame), patches, spacing, each, rng) @ frame
        turns = distortions(rng, (each, 1), max(TURN, 0.7 * spacing / prior.radius), STRETCH)
        steps = spacing * turns @ frame
        grid = view.close.level(spacing * float(scale_of(frame)))
        features[number] = describe(grid, truth + errors, distortions(rng, errors.shape[:2], TURN, STRETCH) @ steps)
        moves[number] = -errors @ np.linalg.inv(steps[:, 0])
    features, moves = features.reshape(-1, *features.shape[2:]), moves.reshape(-1, *moves.shape[2:])

    flat = moves.reshape(len(moves), -1)
    basis = np.ascontiguousarray(np.linalg.svd(flat[:300], full_matrices=False)[2][:MAX_OUTPUTS])
    weights, bias = fit_ridge(features.reshape(len(moves), -1), flat @ basis.T, STRENGTH)
    seen = np.repeat([view.visible[patches] for view in views], each, axis=0)
    seen |= ~seen.any(axis=0)
    alone = [fit_ridge(features[rows, n], moves[rows, n], LOCAL_STRENGTH) for n, rows in enumerate(seen.T)]
    local, local_bias = (LOCAL_SHARE * np.array(arrays) for arrays in zip(*alone, strict=True))
    basis *= 1 - LOCAL_SHARE
    bias = local_bias + (bias @ basis).reshape(-1, 3)
    return Regressor(patches, spacing, weights, basis, local, bias, prior.gain(patches, NOISE * spacing))
