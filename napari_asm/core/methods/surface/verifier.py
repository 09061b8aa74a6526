"""How like the examples the volume looks at a shape's landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_volume import PreparedVolume
from napari_asm.core.methods.surface.descriptors import describe
from napari_asm.core.methods.surface.prior import pose_of, scale_of
from napari_asm.core.methods.surface.training_views import TrainingView, distortions

N_COPIES = 40
LONE_EXPECTATION, LEAST_EXPECTATION = 0.6, 0.2
"""The cosine expected of the object where there is no second example to tell, and the least that ever is."""


@dataclass(frozen=True, eq=False)
class Verifier:
    """The cosine between a patch's and the examples' departures from the `usual` descriptor, at landmarks `patches`.

    `expected` is what an example scores when it is left out.
    """

    mean: Array
    patches: Array
    spacing: float
    usual: Array
    template: Array
    expected: float

    def likeness(self, volume: PreparedVolume, shapes: Array) -> Array:
        """(n_shapes, n_patches): about 1 on average for the object, and 0 for places at random."""
        steps = self.spacing * pose_of(self.mean, shapes)[0]
        features = describe(volume.level(np.median(scale_of(steps))), shapes[:, self.patches], steps[:, None])
        return _cosines(features - self.usual, self.template) / self.expected


def _cosines(features: Array, template: Array) -> Array:
    features = features - features.mean(axis=-1, keepdims=True)
    lengths = np.linalg.norm(features, axis=-1) * np.linalg.norm(template, axis=-1)
    return (features * template).sum(axis=-1) / (lengths + 1e-6)


def train_verifier(
    mean: Array, views: Sequence[TrainingView], patches: Array, spacing: float, rng: np.random.Generator
) -> Verifier:
    """The mean descriptors of the examples' patches, a little displaced, and of patches anywhere near."""
    each, own, others = -(-N_COPIES // len(views)), [], []
    for view in views:
        steps = spacing * pose_of(mean, view.shape)[0]
        grid, noise = view.close.level(float(scale_of(steps))), rng.standard_normal((each, len(patches), 3))
        frames = distortions(rng, noise.shape[:2], 0.1, 0.08) @ steps
        own.append(describe(grid, view.shape[patches] + 0.3 * noise @ steps, frames))
        others.append(describe(grid, view.shape[patches] + 4 * noise @ steps, frames).mean(axis=(0, 1)))
    usual = np.mean(others, axis=0)
    seen = np.array(own) - usual
    total = seen.mean(axis=1).sum(axis=0)
    left_out = [_cosines(one, total - one.mean(axis=0)).mean() for one in seen] if len(views) > 1 else LONE_EXPECTATION
    expected = max(float(np.median(left_out)), LEAST_EXPECTATION)
    return Verifier(mean, patches, spacing, usual, total / len(views), expected)
