"""A score for how much the image under a shape looks like the object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import prepare
from napari_asm.core.methods.locate.negatives import decoy
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.inside_map import InsideMap, scene_of
from napari_asm.core.methods.shared.prior import ShapePrior, spread_out
from napari_asm.core.methods.shared.regressor import LabelledView, describe_starts, disturbed
from napari_asm.core.methods.shared.ridge import cross_validated_ridge

N_CHECKED, SPACING = 16, 0.07
"""The patches that it looks at, and their samples' spacing as a share of the radius: those of the last coarse level."""
PENALTY = 3.0
TOLERANCE = 0.13
"""The mean distance from the truth, as a share of the radius, at which a shape counts as 60 % right."""
N_SAMPLES, N_DECOYS = 1000, 16
"""The shapes on the examples, and the generated scenes without the object, that it learns from."""
NOWHERE = -1e4
"""Where the shape of a view without the object is put."""


@dataclass(frozen=True, eq=False)
class Verifier:
    """A linear score of a shape's patches: about 1 for a right shape on a new image, and about 0 for a wrong one."""

    patches: Array
    weights: Array
    bias: float
    spacing: float

    def score(self, scene: Scene, prior: ShapePrior, shapes: Array) -> Array:
        """The score of each complex shape."""
        return describe_shapes(scene, prior, shapes, self.patches, self.spacing) @ self.weights + self.bias


def describe_shapes(scene: Scene, prior: ShapePrior, shapes: Array, patches: Array, spacing: float = SPACING) -> Array:
    """(n_shapes, n_features): the patches at these landmarks of each complex shape."""
    return scene.describe(shapes[:, patches], prior.pose(shapes)[0] * (spacing * prior.radius)).reshape(len(shapes), -1)


def without_object(truth: LabelledView, scene: Scene) -> LabelledView:
    """A view of `scene` in which no place is right, on the scale of `truth`."""
    return replace(truth, scene=scene, shape=truth.shape + NOWHERE, others=())


def train_verifier(
    prior: ShapePrior,
    truths: Sequence[LabelledView],
    absent: Sequence[Scene],
    inside: InsideMap | None,
    rivals: Callable[[LabelledView, int], Array],
    rng: np.random.Generator,
) -> Verifier:
    """Regress closeness to the truth, on nearly right shapes and on the `rivals` that a search could end at."""
    each, patches = max(N_SAMPLES // len(truths) // 5, 2), spread_out(prior.complex_mean, N_CHECKED)
    rows, closeness, groups, rights = [], [], [], []
    size = abs(prior.pose(truths[0].shape)[0][0]) * prior.radius

    def add(truth: LabelledView, starts: Array, n_right: int) -> None:
        starts = starts[truth.is_clear(starts.mean(axis=1)) | (np.arange(len(starts)) < 2 * n_right)]
        rows.append(describe_starts(prior, [truth], starts, patches, SPACING, rng).reshape(len(starts), -1))
        closeness.append(np.exp(-0.5 * (np.abs(starts - truth.shape).mean(axis=1) / (TOLERANCE * size)) ** 2))
        groups.append(np.full(len(starts), truth.example % 3))
        rights.append(np.arange(len(starts)) < n_right)

    for truth in truths:
        near = [disturbed(prior, np.tile(truth.shape, (each, 1)), spacing, rng) for spacing in (0.025, 0.15)]
        add(truth, np.concatenate([*near, rivals(truth, 3 * each)]), each)
    decoys = (decoy(truth.scene.pixels, size, number, rng) for number, truth in enumerate(truths[:N_DECOYS]))
    for number, scene in enumerate([*absent, *(scene_of(prepare(pixels), inside) for pixels in decoys)]):
        empty = without_object(truths[number % len(truths)], scene)
        add(empty, rivals(empty, 16), 0)
    features, targets, folds, is_right = map(np.concatenate, (rows, closeness, groups, rights))
    weights, bias, held_out = cross_validated_ridge(features, targets, folds, PENALTY)
    # One example cannot be held out. Across the benchmark sets, a new image scores this share of its copies' score.
    usual = max(float(np.median(held_out[is_right])) * (1 if folds.any() else 0.6), 0.2)
    return Verifier(patches, weights / np.float32(usual), bias / usual, SPACING)
