"""The appearance model with optimal features (van Ginneken 2002, section IV)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage
from napari_asm.core.methods.classic.appearance import Learned
from napari_asm.core.methods.classic.mahalanobis import Gaussians
from napari_asm.core.methods.classic.optimal_features.features import FeatureBank
from napari_asm.core.methods.classic.optimal_features.knn import to_blocks
from napari_asm.core.methods.classic.optimal_features.simd import N_LANES, classify
from napari_asm.core.methods.classic.profiles import runs
from napari_asm.core.methods.classic.settings import MAX_NEIGHBOURS

NEAR_TIE = 0.05
"""What a step away must gain in eq. 9. Without it, landmarks wander where the classifier can only guess."""


def step_costs(inside: Array, half_length: int) -> Array:
    """Eq. 9 at each position along (..., n) probabilities: their distance from 0 before it and 1 from it on."""
    return inside @ _step_signs(inside.shape[-1], half_length) + (half_length + 1)


@lru_cache
def _step_signs(n_points: int, half_length: int) -> Array:
    return runs(np.eye(n_points), 2 * half_length + 1) @ np.repeat([1, -1], [half_length, half_length + 1])


@dataclass(frozen=True, eq=False)
class Classifiers:
    """One nearest-neighbour classifier per probe, stacked and padded.

    `features`, `centres` and `spreads` are (n_probes, width), with feature -1 in an unused slot. `samples`
    (n_probes, n, width) are standardised, and the first `n_samples` of them and of `labels` are in use. With
    `gaussians`, the probabilities along a probe are compared with their learned profile instead of a step.
    """

    bank: FeatureBank
    features: Array
    centres: Array
    spreads: Array
    samples: Array
    labels: Array
    n_samples: Array
    n_neighbours: int
    half_length: int
    gaussians: Gaussians | None

    def __post_init__(self) -> None:
        """Check the arrays. The kernels check no bounds, so a damaged model file must be caught here."""
        n_probes, n_samples, width = self.samples.shape
        if not (
            self.features.shape == self.centres.shape == self.spreads.shape == (n_probes, width)
            and (self.labels.shape, self.n_samples.shape) == ((n_probes, n_samples), (n_probes,))
            and self.samples.dtype == np.float32
            and self.labels.dtype == np.uint8
            and self.features.dtype == self.n_samples.dtype == np.int64
            and self.features.max() < len(self.bank.names)
            and self.n_samples.max() <= n_samples
            and 1 <= self.n_neighbours <= MAX_NEIGHBOURS
        ):
            raise ValueError("a classifier's arrays do not agree")

    def inside(self, image: PreparedImage, points: Array) -> Array:
        """The probability that each of the (n_probes, n, 2) points is inside."""
        if len(points) != len(self.samples):
            raise ValueError("the classifiers belong to another template")
        values = self.bank.sample(image, points, self.features)
        queries = to_blocks((values - self.centres[..., None]) / self.spreads[..., None])
        shares, widths = np.empty((*queries.shape[:2], N_LANES), np.float32), (self.features >= 0).sum(axis=1)
        classify(self.samples, self.labels, self.n_samples, widths, queries, (0,) * self.n_neighbours, shares)
        return shares.reshape(len(points), -1)[:, : points.shape[1]]

    def costs(self, image: PreparedImage, points: Array) -> Array:
        if self.gaussians is not None:
            return self.gaussians.distances(runs(self.inside(image, points), 2 * self.half_length + 1))
        # Eq. 9 has its step between points -1 and 0. Sampling half a step further in puts it on the landmark.
        costs = step_costs(self.inside(image, points + (points[:, 1:2] - points[:, :1]) / 2), self.half_length)
        return costs + NEAR_TIE * np.abs(np.arange(costs.shape[1]) - costs.shape[1] // 2)

    def learned(self, probe: int) -> Learned:
        names = tuple(self.bank.names[feature] for feature in self.features[probe] if feature >= 0)
        if self.gaussians is None:
            step = np.repeat([0.0, 1.0], [self.half_length, self.half_length + 1])
            return Learned("probability of inside", step, None, names)
        return Learned("probability of inside", self.gaussians.mean[probe], self.gaussians.spread[probe], names)
