"""A score for how much the image under a shape looks like the object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.imaging.prepared_image import prepare
from napari_asm.core.methods.locate.negatives import decoy
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.inside_map import InsideMap, scene_of
from napari_asm.core.methods.shared.prior import ShapePrior, spread_out
from napari_asm.core.methods.shared.regressor import LabelledView, describe_starts, disturbed
from napari_asm.core.methods.shared.ridge import fit_ridge

N_PATCHES = 16
SPACING = 0.07
STRENGTH = 3.0
TOLERANCE = 0.13
N_SAMPLES = 1000
N_DECOYS = 20


@dataclass(frozen=True, eq=False)
class Verifier:
    """Scaled so that a right shape on an image outside the training set scores about 1, and a wrong one about 0."""

    patches: Array
    weights: Array
    bias: float

    def score(self, scene: Scene, prior: ShapePrior, shapes: Array) -> Array:
        features = scene.describe(shapes[:, self.patches], prior.pose(shapes)[0] * (SPACING * prior.radius))
        return features.reshape(len(shapes), -1) @ self.weights + self.bias


def train_verifier(
    prior: ShapePrior,
    truths: Sequence[LabelledView],
    inside: InsideMap | None,
    rivals: Callable[[LabelledView, int], Array],
    rng: np.random.Generator,
) -> Verifier:
    """Regress closeness to the truth, on nearly right shapes and on the `rivals` that a search could end at."""
    each, patches = max(N_SAMPLES // len(truths) // 5, 2), spread_out(to_complex(prior.mean), N_PATCHES)
    rows, closeness, groups, rights = [], [], [], []

    def add(truth: LabelledView, starts: Array, values: Array, n_right: int) -> None:
        rows.append(describe_starts(prior, [truth], starts, patches, SPACING, rng).reshape(len(starts), -1))
        closeness.append(values)
        groups.append(np.full(len(starts), truth.example % 3))
        rights.append(np.arange(len(starts)) < n_right)

    for number, truth in enumerate(truths):
        near = [disturbed(prior, np.tile(truth.shape, (each, 1)), spacing, rng) for spacing in (0.025, 0.15)]
        starts = np.concatenate([*near, rivals(truth, 3 * each)])
        size = abs(prior.pose(truth.shape)[0][0]) * prior.radius
        add(truth, starts, np.exp(-0.5 * (np.abs(starts - truth.shape).mean(axis=1) / (TOLERANCE * size)) ** 2), each)
        if number < N_DECOYS:
            scene = scene_of(prepare(decoy(truth.scene.pixels, size, number, rng)), inside)
            empty = replace(truth, scene=scene, shape=truth.shape - truth.shape.mean() + complex(*scene.shape) / 2)
            starts = rivals(empty, 16)
            add(empty, starts, np.zeros(len(starts)), 0)
    features, targets, folds, is_right = map(np.concatenate, (rows, closeness, groups, rights))
    weights, bias = fit_ridge(features, targets, STRENGTH)

    held_out = [0.6 * (features[is_right] @ weights + bias)] if not folds.any() else []
    for fold in np.unique(folds) if folds.any() else ():
        own_weights, own_bias = fit_ridge(features[folds != fold], targets[folds != fold], STRENGTH)
        held_out.append(features[is_right & (folds == fold)] @ own_weights + own_bias)
    usual = max(float(np.median(np.concatenate(held_out))), 0.2)
    return Verifier(patches, weights / np.float32(usual), float(bias) / usual)
