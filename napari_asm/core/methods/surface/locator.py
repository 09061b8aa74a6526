"""The stages that find the object in a volume and take a close view of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.imaging.prepared_volume import as_volume
from napari_asm.core.methods.surface.detector import N_ROTATIONS, Detector
from napari_asm.core.methods.surface.prior import Prior, scale_of
from napari_asm.core.methods.surface.regression import ITERATIONS, Regressor
from napari_asm.core.methods.surface.training_views import Framing
from napari_asm.core.methods.surface.verifier import Verifier
from napari_asm.core.search.stage import Box, Click, State

N_CANDIDATES, N_TURNED_CANDIDATES = 5, 20
"""Poses that are refined: more where the object may lie at any angle, or anywhere around a click."""
SLACK = 0.35
"""Of the radius: how far a click may be from the object, or a box's centre from the object's, at no cost."""
BOX_SCALES = np.array([0.85, 1.0])
"""Of the size that fills a box, since people leave room in one."""


@dataclass(frozen=True, eq=False)
class Locator:
    """The stage that takes the detector's best poses through coarse regressors, and keeps the likest result."""

    prior: Prior
    framing: Framing
    detector: Detector
    regressors: tuple[Regressor, ...]
    verifier: Verifier

    @property
    def name(self) -> str:
        return "Finding the object"

    def run(self, state: State) -> Iterator[State]:
        if state.refitting or not isinstance(state.start, Click | Box | None):
            return
        box, scales = self._where(state)
        volume = as_volume(state.source).view_of(self.framing.coarse * scales.mean())
        unsure = len(self.detector.rotations) == N_ROTATIONS or isinstance(state.start, Click)
        frames, centres = self.detector.candidates(volume, box, scales, N_TURNED_CANDIDATES if unsure else N_CANDIDATES)
        shapes = self.prior.mean @ frames + centres
        for regressor in self.regressors:
            for _ in range(ITERATIONS):
                shapes = regressor.improve(volume, self.prior, shapes)
            strays = np.maximum(_distances_from_start(state, shapes) / (SLACK * self.prior.radius) - 1, 0)
            scores = self.verifier.likeness(volume, shapes).mean(axis=1) - strays
            shapes = shapes[np.argsort(-scores, kind="stable")[: max(len(shapes) // 2, 2)]]
            yield replace(state, shape=shapes[0], blur=regressor.spacing / 2)

    def _where(self, state: State) -> tuple[Array, Array]:
        """The corners of the box in which the object's centre may lie, and the scales to try."""
        corners, slack = np.outer([-1, 1], np.ones(3)), SLACK * self.prior.radius
        if isinstance(state.start, Click):
            place = transform(state.source.from_input, np.array(state.start.position, float))
            return place + corners * (np.abs(self.prior.mean).max() + slack), self.detector.scales
        if isinstance(state.start, Box):
            frame, centre = self.prior.pose(state.shape)
            scale = scale_of(frame) if np.ptp(self.prior.mean) > self.prior.radius else 1.0
            return centre + corners * slack * scale, scale * BOX_SCALES
        return as_volume(state.source).grid.bounds, self.detector.scales


def _distances_from_start(state: State, shapes: Array) -> Array:
    """How far each shape's centre is from a box's, or the nearest of the boxes around its parts from a click."""
    if isinstance(state.start, Box):
        return np.linalg.norm(shapes.mean(axis=1) - state.shape.mean(axis=0), axis=1)
    if not isinstance(state.start, Click):
        return np.zeros(len(shapes))
    offsets = shapes - transform(state.source.from_input, np.array(state.start.position, float))
    parts = [offsets[:, span] for span in state.template.slices]
    gaps = [np.maximum(np.maximum(own.min(axis=1), -own.max(axis=1)), 0) for own in parts]
    return np.linalg.norm(gaps, axis=2).min(axis=0)


@dataclass(frozen=True, eq=False)
class Focus:
    """The stage that leaves only the volume around the object, so that the rest costs nothing."""

    framing: Framing

    @property
    def name(self) -> str:
        return "Turning to the object"

    def run(self, state: State) -> Iterator[State]:
        if state.image is state.source:
            yield replace(state, image=self.framing.close_view(as_volume(state.source), state.shape))
