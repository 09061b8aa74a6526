"""Border refinement: a learned border detector along the normals, the minimum-cost path, then the shape prior.

The detector stands in for the classifiers of van Ginneken et al. 2002, and the path is that of Behiels et al. 1999.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.kernels import strip_windows
from napari_asm.core.methods.shared.mlp import Network, train_network
from napari_asm.core.methods.shared.prior import ShapePrior, spread_out
from napari_asm.core.methods.shared.regressor import LabelledView, complex_noise
from napari_asm.core.search.min_cost_path import min_cost_path
from napari_asm.core.shapes.template import Template

SAMPLES_PER_RADIUS = 80
"""How finely the border is searched in the object's view, at most."""
REACH = 6
"""Candidate positions on either side of a landmark, one sample apart."""
HALF, WIDE_HALF = 6, 15
"""The half lengths of the strip that the detector sees sharply, and of the one that it sees blurred."""
N_FEATURES = 4 * (2 * HALF + 1) + (WIDE_HALF + 1) // 2 + 1
N_CODES = 24
"""Stretches of contour that the detector can tell apart."""
HIDDEN, STEPS, N_STRIPS = 128, 1500, 8000
"""The network's units, training steps and samples: about half a second's work, past which little is gained."""
BORDER_SLACK = 4.0
"""How far from the regression's result the border is expected, in samples."""
WIDTH = 0.6
"""In samples, as are the next two: how near to the border a training position counts as on it."""
PATH_SLACK = 2.0
"""Positions about this near to the minimum-cost path still weigh in a landmark's target."""
SLIDE = 6.0
"""How freely the shape prior may move a landmark along the contour."""
NOISE = 0.5
"""The share of the spread of a landmark's likely positions that is taken as its target's error."""
ALPHA = 0.7
"""What the minimum-cost path pays, in log-odds, for each sample by which neighbours' moves differ."""


def inward(template: Template, shape: Array) -> Array:
    """The complex unit normals of a complex shape."""
    return to_complex(template.normals(from_complex(shape)))


def strip_features(scene: Scene, centres: Array, steps: Array, reach: int = REACH) -> Array:
    """(n, 2 reach + 1, n_features) for the positions along each complex step from each centre."""
    length = 2 * (REACH + WIDE_HALF) + 1
    features = np.empty((len(centres), 2 * REACH + 1, N_FEATURES), np.float32)
    strip_windows(scene.grey.grids(centres[None], steps[None], (length, 9))[0], HALF, WIDE_HALF, features)
    if scene.inside is not None:
        inside = scene.inside.grids(centres[None], steps[None], (length, 1))[0, ..., 0]
        features = np.dstack([features, sliding_window_view(inside, 2 * WIDE_HALF + 1, axis=1)[..., 3:-3:2]])
    return features[:, REACH - reach : REACH + reach + 1]


def place_codes(template: Template, mean: Array) -> Array:
    """(n, k) soft memberships of stretches of contour, by which one detector tells the landmarks apart."""
    facing = inward(template, mean)
    places = mean + facing * 0.3 * mean.std()
    centres = spread_out(places, N_CODES)
    distances = (
        np.abs(mean[:, None] - mean[centres]) ** 2 + np.abs(0.3 * mean.std() * (facing[:, None] - facing[centres])) ** 2
    )
    nearness = np.exp(-(distances - distances.min(axis=1, keepdims=True)) / (distances.min(axis=1).max() + 1e-9))
    return (nearness / nearness.sum(axis=1, keepdims=True)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class BorderDetector:
    """A network that scores positions along the normals. Its samples are `spacing` of the radius apart."""

    network: Network
    codes: Array
    spacing: float

    def log_odds(self, scene: Scene, landmarks: Array, centres: Array, steps: Array, reach: int = REACH) -> Array:
        """(len(landmarks), 2 reach + 1): how much each position looks like the border there."""
        features = strip_features(scene, centres, steps, reach)
        n_features = features.shape[-1]
        product = (features.reshape(-1, n_features) @ self.network.hidden[:n_features]).reshape(*features.shape[:2], -1)
        product += (self.codes[landmarks] @ self.network.hidden[n_features:])[:, None]
        return self.network.finish(product)

    def steps(self, template: Template, prior: ShapePrior, shape: Array) -> Array:
        """Each landmark's complex step along its normal; zero for loose points."""
        return inward(template, shape) * (abs(prior.pose(shape)[0][0]) * self.spacing * prior.radius)

    def support(self, scene: Scene, landmarks: Array, shape: Array, steps: Array) -> Array:
        """For each of these landmarks on contours, the probability of a border within one of its `steps` of it."""
        log_odds = self.log_odds(scene, landmarks, shape[landmarks], steps[landmarks] + 1e-9, 1)
        return 0.5 + 0.5 * np.tanh(0.5 * log_odds.max(axis=1))

    def targets(
        self, template: Template, scene: Scene, prior: ShapePrior, shape: Array, home: Array, slack: Array | float
    ) -> tuple[Array, Array, Array]:
        """For each landmark: its complex step along the normal, how many steps away the border is, and how surely.

        The border is expected within `slack` steps of `home`. Loose points have a step of zero.
        """
        steps = self.steps(template, prior, shape)
        return steps, *self.search(template, scene, shape, steps, home, slack)

    def search(
        self, template: Template, scene: Scene, shape: Array, steps: Array, home: Array, slack: Array | float
    ) -> tuple[Array, Array]:
        """The last two results of `targets`, for any complex steps along the normals."""
        on, offsets = np.flatnonzero(template.on_contour & (np.asarray(slack) > 0.15)), np.arange(-REACH, REACH + 1)
        away = ((shape - home) * steps.conj()).real / np.maximum(np.abs(steps) ** 2, 1e-12)
        costs = 0.5 * ((offsets + away[:, None]) / np.reshape(slack, (-1, 1))) ** 2
        if len(on):
            costs[on] += np.logaddexp(0, -self.log_odds(scene, on, shape[on], steps[on] + 1e-9 * (steps[on] == 0)))
        for part, span in template.contours:
            path = offsets[min_cost_path(costs[span], ALPHA, part.is_closed)]
            costs[span] += 0.5 * ((offsets - path[:, None]) / PATH_SLACK) ** 2
        chances = np.exp(costs.min(axis=1, keepdims=True) - costs)
        chances /= chances.sum(axis=1, keepdims=True)
        mean = chances @ offsets
        return mean, np.sqrt(np.maximum(chances @ offsets**2 - mean**2, 0.01))

    def uncertainty(self, template: Template, scene: Scene, prior: ShapePrior, shape: Array) -> Array:
        """How far from each landmark the border may be, in samples."""
        return np.hypot(*self.targets(template, scene, prior, shape, shape, BORDER_SLACK)[1:])

    def refine(
        self, template: Template, scene: Scene, prior: ShapePrior, shape: Array, home: Array, slack: Array | float
    ) -> tuple[Array, Array, Array, Array]:
        """The likeliest shape near the border's targets; then those targets, their steps, and how unsure each is."""
        steps, moves, uncertainty = self.targets(template, scene, prior, shape, home, slack)
        length, on, both = np.abs(steps).max() + 1e-9, steps != 0, np.tile(np.arange(len(shape)), 2)
        across = np.where(on, steps / length, 1)
        noise = np.concatenate([np.where(on, NOISE * uncertainty, 1e-3), np.where(on, SLIDE, 1e-3)]) * length
        observed = np.concatenate([moves * on * length, np.zeros(len(shape))])
        refined = prior.posterior(shape, both, np.concatenate([across, 1j * across]), observed, noise)
        return np.where(on, refined, shape), shape + moves * steps, steps, np.hypot(moves, uncertainty)


def train_border(
    template: Template,
    prior: ShapePrior,
    truths: Iterable[LabelledView],
    count: int,
    spacing: float,
    effort: float,
    rng: np.random.Generator,
    resizes: bool = True,
) -> BorderDetector:
    """Learn the border from strips across the contours of `count` views. `effort` scales the samples and the steps.

    Unless it `resizes`, the samples are as far apart on every shape, since a coiled one is no smaller.
    """
    codes, each = place_codes(template, to_complex(prior.mean)), math.ceil(effort * N_STRIPS / count)
    features, labels = [], []
    for truth in truths:
        usable = np.flatnonzero(template.on_contour & truth.visible)
        if not len(usable):
            continue
        landmarks = np.resize(rng.permutation(usable), each)
        step = (abs(prior.pose(truth.shape)[0][0]) if resizes else 1) * spacing * prior.radius
        steps = step * inward(template, truth.shape)[landmarks] * (1 + 0.1 * complex_noise(rng, each))
        off = rng.uniform(-REACH / 2, REACH / 2, each)
        centres = truth.shape[landmarks] - steps * (off + 0.8j * rng.standard_normal(each))
        own = strip_features(truth.scene, centres, steps)
        place = np.broadcast_to(codes[landmarks, None], (*own.shape[:2], codes.shape[1]))
        features.append(np.concatenate([own, place], axis=-1).reshape(each * own.shape[1], -1))
        labels.append(np.exp(-0.5 * ((np.arange(-REACH, REACH + 1) - off[:, None]) / WIDTH) ** 2).ravel())
    network = train_network(np.concatenate(features), np.concatenate(labels), HIDDEN, int(effort * STEPS), rng)
    return BorderDetector(network, codes, spacing)
