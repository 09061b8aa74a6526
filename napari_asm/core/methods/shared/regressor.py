"""One regression level: from patches around some landmarks to the move of every landmark.

This is a step of the supervised descent method (Xiong and De la Torre 2013): ridge regression from disturbed starts
back to the truth.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.prior import ShapePrior, smooth_fields, spread_out
from napari_asm.core.methods.shared.ridge import fit_ridge

STRENGTH, LOCAL_STRENGTH = 2.5, 9.0
"""The ridge penalties. They are high, since a level sees a thousand starts but only a few different objects."""
PUSHES = np.exp(2j * np.pi * np.arange(4) / 4 + 0.4j)[:, None, None]
"""Four directions, none along the axes of the patches."""
TURN = 0.08
"""The deviation by which training patches are turned, in radians, and scaled."""


@dataclass(frozen=True)
class LevelPlan:
    """How to train one level.

    `spacing` is that of a patch's samples, as a share of the radius. `local` is the share of the regressors that see
    one patch each. `noise` is the error of the result in spacings: the more, the nearer the prior holds it to the mean.
    """

    spacing: float
    n_patches: int
    n_starts: int
    noise: float
    local: float = 0.0
    n_outputs: int = 64


@dataclass(frozen=True, eq=False)
class LabelledView:
    """A training scene with its complex shape, the landmarks that were given, and the example it was made from.

    `others` are the complex shapes of further specimens in it, which are neither the object nor background.
    """

    scene: Scene
    shape: Array
    visible: Array
    example: int
    others: tuple[Array, ...] = ()

    def is_clear(self, centres: Array) -> Array:
        """Which complex centres are far enough from every other specimen's to count as something else."""
        clear = np.ones(len(centres), bool)
        for other in self.others:
            clear &= np.abs(centres - other.mean()) > 0.6 * (other.std() or 10)
        return clear


@dataclass(frozen=True, eq=False)
class Regressor:
    """A linear map from patches to moves. Patches lie at landmarks `patches`. The output weighs `basis` (k, n).

    The `spacing` of a patch's samples and the `noise` of the result are fractions of the radius.
    """

    patches: Array
    spacing: float
    noise: float
    weights: Array
    bias: Array
    basis: Array

    def move(self, scene: Scene, prior: ShapePrior, shapes: Array) -> Array:
        """Where the complex shapes (n_shapes, n) should go."""
        step = prior.pose(shapes)[0] * (self.spacing * prior.radius)
        features = scene.describe(shapes[:, self.patches], step).reshape(len(shapes), -1)
        return shapes + step * ((features @ self.weights + self.bias) @ self.basis.view(np.float32)).view(np.complex64)

    def pull(self, scene: Scene, prior: ShapePrior, shapes: Array) -> tuple[Array, Array]:
        """For each shape's landmarks: the share of a push that a move undoes, and where each push leaves them."""
        pushes = PUSHES * (self.spacing * prior.radius * prior.pose(shapes)[0])
        left = (
            self.move(scene, prior, (shapes + pushes).reshape(-1, shapes.shape[1])).reshape(-1, *shapes.shape) - shapes
        )
        return 1 - (left / pushes).real.mean(axis=0), left

    def improve(self, scene: Scene, prior: ShapePrior, shapes: Array) -> Array:
        return self.smoothed(prior, self.move(scene, prior, shapes))

    def smoothed(self, prior: ShapePrior, shapes: Array) -> Array:
        return prior.smoothed(shapes, self.noise)


def complex_noise(rng: np.random.Generator, *size: int) -> Array:
    return rng.standard_normal((*size, 2)).view(complex)[..., 0]


def disturbed(prior: ShapePrior, truths: Array, spacing: float, rng: np.random.Generator) -> Array:
    """A start for each complex shape in `truths`, off by about `spacing` of the radius in pose and in shape."""
    count, mean, size = len(truths), to_complex(prior.mean), spacing * prior.radius
    factor, shift = prior.pose(truths)
    local = (truths - shift) / factor
    far = np.sqrt((np.abs(local - mean) ** 2).mean(axis=1, keepdims=True)) + 1e-9
    pulled = (mean - local) * np.minimum(rng.uniform(0, 2, (count, 1)) * size / far, 1)
    fields = smooth_fields(mean, min(6 * spacing + 0.15, 1) * prior.radius)
    bent = 0.6 * prior.draw(count, rng) + 0.5 * complex_noise(rng, count, len(fields)) @ fields
    posed = 0.7 * complex_noise(rng, count, 1) + 0.5 * complex_noise(rng, count, 1) * mean / prior.radius
    return truths + factor * (pulled + (bent + posed) * size * rng.uniform(0.2, 1.4, (count, 1)))


def describe_starts(
    prior: ShapePrior,
    truths: Sequence[LabelledView],
    starts: Array,
    patches: Array,
    spacing: float,
    rng: np.random.Generator,
) -> Array:
    """The features of `starts`, an equal number per truth. Patches are turned and scaled a little, for variety."""
    steps = prior.pose(starts)[0] * (spacing * prior.radius) * (1 + TURN * complex_noise(rng, len(starts), 1))
    groups = zip(truths, np.split(starts[:, patches], len(truths)), np.split(steps, len(truths)), strict=True)
    return np.concatenate([truth.scene.describe(centres, step) for truth, centres, step in groups])


def train_regressor(
    prior: ShapePrior, truths: Sequence[LabelledView], plan: LevelPlan, rng: np.random.Generator
) -> Regressor:
    """Learn to undo `plan.n_starts` disturbances of the true shapes."""
    each, mean, spacing = math.ceil(plan.n_starts / len(truths)), prior.complex_mean, plan.spacing
    goals = np.repeat([truth.shape for truth in truths], each, axis=0)
    starts, patches = disturbed(prior, goals, spacing, rng), spread_out(mean, plan.n_patches)
    features = describe_starts(prior, truths, starts, patches, spacing, rng)
    moves = ((goals - starts) / (prior.pose(starts)[0] * spacing * prior.radius)).astype(np.complex64).view(np.float32)
    basis = _main_moves(moves, plan.n_outputs)
    weights, bias = fit_ridge(features.reshape(len(starts), -1), moves @ basis.T, STRENGTH)
    if local := plan.local:
        visible = np.repeat([truth.visible[patches] for truth in truths], each, axis=0)
        near_weights, near_bias = _local_ridges(features, moves, basis, np.abs(mean[patches, None] - mean), visible)
        weights, bias = weights + local * (near_weights - weights), bias + local * (near_bias - bias)
    # Neighbours err together, so more landmarks on the same contours are no more evidence.
    noise = plan.noise * spacing * math.sqrt(max(len(mean) / 40, 0.1))
    return Regressor(patches, spacing, noise, weights, bias, basis.view(np.complex64))


def _main_moves(moves: Array, count: int) -> Array:
    """Orthonormal rows that span most of the moves, at a cost that grows only linearly with the landmarks."""
    if moves.shape[1] <= 3 * count:
        return np.ascontiguousarray(np.linalg.eigh(moves.T @ moves)[1][:, -count:].T)
    some = moves[:: max(len(moves) // (4 * count), 1)]
    return np.ascontiguousarray(np.linalg.qr(some.T @ np.linalg.eigh(some @ some.T)[1][:, -count:])[0].T)


def _local_ridges(features: Array, moves: Array, basis: Array, distances: Array, visible: Array) -> tuple[Array, Array]:
    """Each landmark's move from each patch near it by itself, which few examples suffice to learn."""
    weights, bias = np.zeros((*features.shape[1:], len(basis)), np.float32), np.zeros(len(basis), np.float32)
    distances = distances + 1e-6
    shares = np.where(distances <= 2 * distances.min(axis=0), distances**-2, 0)
    shares = np.repeat(shares / shares.sum(axis=0), 2, axis=1).astype(np.float32)
    for patch, share in enumerate(shares):
        outputs, seen = np.flatnonzero(share), visible[:, patch] | ~visible[:, patch].any()
        own_weights, own_bias = fit_ridge(features[seen, patch], moves[:, outputs][seen], LOCAL_STRENGTH)
        onto = (basis[:, outputs] * share[outputs]).T
        weights[patch] = own_weights @ onto
        bias += own_bias @ onto
    return weights.reshape(-1, len(basis)), bias
