"""The stages that find the object in a volume and take a close view of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.imaging.prepared_volume import PreparedVolume
from napari_asm.core.methods.surface.descriptors import describe
from napari_asm.core.methods.surface.detector import Detector
from napari_asm.core.methods.surface.prior import Prior, scale_of
from napari_asm.core.methods.surface.regression import Regressor
from napari_asm.core.methods.surface.training_views import TrainingView, distortions
from napari_asm.core.search.stage import Box, Click, State

N_CANDIDATES, N_TURNED_CANDIDATES = 5, 20
OVERVIEW = 0.1
"""The distance between the samples of the whole volume, as a share of the object's radius."""
MARGIN = 0.9
"""How far the close view reaches beyond the object, as a share of its radius."""


@dataclass(frozen=True, eq=False)
class Verifier:
    """How like the examples a shape's patches look: the cosine between their and the examples' departures from `usual`.

    `expected` is what an example scores when it is left out.
    """

    patches: Array
    spacing: float
    usual: Array
    template: Array
    expected: float

    def likeness(self, volume: PreparedVolume, prior: Prior, shapes: Array) -> Array:
        """(n_shapes, n_patches): about 1 on average for the object, and 0 for anything else."""
        steps = self.spacing * prior.pose(shapes)[0]
        features = describe(volume.level(np.median(scale_of(steps))), shapes[:, self.patches], steps[:, None])
        return _cosines(features - self.usual, self.template) / self.expected


def _cosines(features: Array, template: Array) -> Array:
    features = features - features.mean(axis=-1, keepdims=True)
    return (features * template).sum(axis=-1) / (
        np.linalg.norm(features, axis=-1) * np.linalg.norm(template, axis=-1) + 1e-6
    )


def train_verifier(
    prior: Prior, views: Sequence[TrainingView], patches: Array, spacing: float, rng: np.random.Generator
) -> Verifier:
    """The mean descriptors of the examples' patches, and of patches anywhere near."""
    each, own, others = -(-40 // len(views)), [], []
    for view in views:
        steps = spacing * prior.pose(view.shape)[0]
        grid, noise = view.close.level(float(scale_of(steps))), rng.standard_normal((each, len(patches), 3))
        frames = distortions(rng, noise.shape[:2], 0.1, 0.08) @ steps
        own.append(describe(grid, view.shape[patches] + 0.3 * noise @ steps, frames))
        others.append(describe(grid, view.shape[patches] + 4 * noise @ steps, frames).mean(axis=(0, 1)))
    usual = np.mean(others, axis=0)
    seen = np.array(own) - usual
    total = seen.mean(axis=1).sum(axis=0)
    left_out = [_cosines(one, total - one.mean(axis=0)).mean() for one in seen] if len(views) > 1 else [0.45]
    return Verifier(patches, spacing, usual, total / len(views), max(float(np.median(left_out)), 0.2))


@dataclass(frozen=True, eq=False)
class Locator:
    """The stage that takes the detector's best poses through coarse regressors, and keeps the likest result."""

    prior: Prior
    detector: Detector
    regressors: tuple[Regressor, ...]
    verifier: Verifier

    @property
    def name(self) -> str:
        return "Finding the object"

    def run(self, state: State) -> Iterator[State]:
        if state.refitting or not isinstance(state.start, Click | Box | None):
            return
        source, prior, scales = state.source, self.prior, self.detector.scales
        assert isinstance(source, PreparedVolume)
        box, reach = source.grid.bounds, np.inf
        if isinstance(state.start, Click):
            place = transform(source.from_input, np.array(state.start.position, float))
            reach = 0.35 * prior.radius
            box = place + np.outer([-1, 1], np.abs(prior.mean).max() + np.full(3, reach))
        elif isinstance(state.start, Box):
            frame, centre = prior.pose(state.shape)
            scales = scale_of(frame) * np.array([0.85, 1.0])
            box = centre + np.outer([-1, 1], np.full(3, 0.35 * prior.radius * scales[-1]))
        volume = source.view_of(OVERVIEW * prior.radius * scales.mean())
        count = N_TURNED_CANDIDATES if len(self.detector.rotations) > 100 else N_CANDIDATES
        frames, centres = self.detector.candidates(volume, box, scales, count * (1 if reach == np.inf else 3))
        shapes = prior.mean @ frames + centres
        for regressor in self.regressors:
            for _ in range(2):
                shapes = regressor.improve(volume, prior, shapes)
            scores = self.verifier.likeness(volume, prior, shapes).mean(axis=1)
            if isinstance(state.start, Click):
                scores -= np.maximum(_distances(state, shapes, place) / reach - 1, 0)
            elif isinstance(state.start, Box):
                scores -= np.maximum(np.linalg.norm(shapes.mean(axis=1) - centre, axis=1) / np.ptp(box[:, 0]) - 0.7, 0)
            shapes = shapes[np.argsort(-scores, kind="stable")[: max(len(shapes) // 2, 2)]]
            yield replace(state, shape=shapes[0], blur=regressor.spacing / 2)


def _distances(state: State, shapes: Array, place: Array) -> Array:
    """How far a place is from the nearest of the boxes around each shape's parts."""
    offsets = [shapes[:, span] - place for span in state.template.slices]
    gaps = [np.maximum(np.maximum(own.min(axis=1), -own.max(axis=1)), 0) for own in offsets]
    return np.linalg.norm(gaps, axis=2).min(axis=0)


def close_view(volume: PreparedVolume, prior: Prior, shape: Array, finest: float) -> PreparedVolume:
    """The volume around a shape, for samples `finest` apart at the mean's size."""
    scale = float(scale_of(prior.pose(shape)[0]))
    margin = MARGIN * prior.radius * scale
    return volume.view_of(finest * scale, np.array([shape.min(axis=0) - margin, shape.max(axis=0) + margin]))


@dataclass(frozen=True, eq=False)
class Focus:
    """The stage that leaves only the volume around the object, so that the rest costs nothing."""

    prior: Prior
    finest: float

    @property
    def name(self) -> str:
        return "Turning to the object"

    def run(self, state: State) -> Iterator[State]:
        if state.image is state.source:
            assert isinstance(state.source, PreparedVolume)
            yield replace(state, image=close_view(state.source, self.prior, state.shape, self.finest))
