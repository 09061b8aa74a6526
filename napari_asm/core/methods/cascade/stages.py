"""The cascade's stages after the locator. They share one view of the object, and its scene."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.methods.locate.verifier import Verifier
from napari_asm.core.methods.pins.constraints import pin_contacts
from napari_asm.core.methods.pins.deform import bend_to_pins
from napari_asm.core.methods.shared.border import BORDER_SLACK, REACH, BorderDetector
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.inside_map import InsideMap, scene_of
from napari_asm.core.methods.shared.object_frame import FRAME_MARGIN, ObjectFrame, focused
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import Regressor
from napari_asm.core.search.stage import State
from napari_asm.core.search.training_set import evenly
from napari_asm.core.shape_model import ShapeModel

CONTEST_WEIGHTS = np.array([25, 15, 2, 1.5])
"""For the border's support, the pull, the verifier's score and the prior: about one over how much each varies."""
DRAG_SPACING = 0.04
"""After a long drag, finer levels than this are left to the border search, so that the outline keeps up."""
N_TRIES, RING = 3, 0.7
"""The places that a regression step averages over, and their distance from the shape in sample spacings."""


@dataclass(frozen=True, eq=False)
class Focus:
    """Turns and scales the image so that the object lies as it did in training."""

    frame: ObjectFrame

    @property
    def name(self) -> str:
        return "Turning to the object"

    def run(self, state: State) -> Iterator[State]:
        if state.image is state.source or not (state.refitting or self._still_serves(state)):
            state = focused(state, self.frame)
            yield replace(state, start=transform(state.image.to_input, state.shape))

    def _still_serves(self, state: State) -> bool:
        """Whether a dragged shape is still about within its view, which spares the drag a new one."""
        if not state.pins or state.image.shape != self.frame.size:
            return False
        return bool(np.abs(state.shape - self.frame.shape).max() < 1.5 * FRAME_MARGIN * self.frame.radius)


@dataclass(frozen=True, eq=False)
class Regression:
    """Moves the shape to the mean of where the regressor sends it from a few places around it."""

    prior: ShapePrior
    inside: InsideMap | None
    regressor: Regressor
    iterations: int

    @property
    def name(self) -> str:
        return "Regression"

    def as_shape_model(self, plain: ShapeModel) -> ShapeModel:
        return self.prior.as_shape_model(plain)

    def run(self, state: State) -> Iterator[State]:
        if state.refitting or (
            state.pins and self.regressor.spacing < DRAG_SPACING and state.template.on_contour.all()
        ):
            return
        scene, shape = scene_of(state.image, self.inside), to_complex(state.shape)
        step = self.regressor.spacing * self.prior.radius
        for iteration in range(1 if state.pins else self.iterations):
            ring = np.exp(2j * np.pi * (np.arange(N_TRIES) + iteration / self.iterations) / N_TRIES)[:, None]
            targets = self.regressor.move(scene, self.prior, shape + RING * step * ring).mean(axis=0)
            lines = from_complex(np.stack([shape, targets], axis=1))
            shape = self.regressor.smoothed(self.prior, targets)
            if state.pins:
                shape = bend_to_pins(state.template, self.prior, shape, pin_contacts(state, shape))
            yield replace(state, shape=from_complex(shape), targets=from_complex(targets), lines=lines, blur=step / 2)


@dataclass(frozen=True, eq=False)
class Border:
    """Settles the contours on the border."""

    prior: ShapePrior
    inside: InsideMap | None
    detector: BorderDetector
    iterations: int

    @property
    def name(self) -> str:
        return "Border"

    def run(self, state: State) -> Iterator[State]:
        if state.refitting:
            return
        scene, home = scene_of(state.image, self.inside), to_complex(state.shape)
        shape = home
        for _ in range(1 if state.pins else self.iterations):
            before = shape
            shape, targets, steps, uncertainty = self.detector.refine(
                state.template, scene, self.prior, shape, home, BORDER_SLACK
            )
            lines = from_complex(before[:, None] + steps[:, None] * np.array([-REACH, REACH]))
            yield replace(
                state,
                shape=from_complex(shape),
                targets=from_complex(targets),
                lines=lines,
                border_uncertainty=uncertainty,
            )


@dataclass(frozen=True, eq=False)
class Contest:
    """Carries many placements through the fine levels, and keeps the one that the border bears out best.

    Among look-alike parts a fit can settle one part off, and only fine detail tells that from the right one.
    `starts` are (n_starts, n) complex shapes about the prior's mean.
    """

    prior: ShapePrior
    inside: InsideMap | None
    levels: tuple[Regressor, ...]
    border: BorderDetector
    verifier: Verifier
    starts: Array

    @property
    def name(self) -> str:
        return "Comparing placements"

    def run(self, state: State) -> Iterator[State]:
        if state.refitting or state.pins:
            return
        scene, own = scene_of(state.image, self.inside), to_complex(state.shape)
        factor, shift = self.prior.pose(own)
        shapes = np.vstack([own, factor * self.starts + shift])
        for count in (len(shapes) // 6, 1):
            shapes = self._best(state, scene, shapes, count)
            yield replace(state, shape=from_complex(shapes[0]))
            nudges = 0.5 * factor * (self.starts - self.prior.complex_mean)[: 4 * len(shapes)]
            shapes = np.vstack([shapes, np.resize(shapes, nudges.shape) + nudges])

    def _best(self, state: State, scene: Scene, shapes: Array, count: int) -> Array:
        for level in self.levels:
            for _ in range(2):
                shapes = level.improve(scene, self.prior, shapes)
        landmarks = np.array(evenly(np.flatnonzero(state.template.on_contour).tolist(), 120))
        support = [
            self.border.support(scene, landmarks, z, self.border.steps(state.template, self.prior, z)).mean()
            for z in shapes
        ]
        pull = self.levels[-1].pull(scene, self.prior, shapes)[0].mean(axis=1)
        strain = self.prior.strain(shapes)
        terms = np.array([support, pull, self.verifier.score(scene, self.prior, shapes), -np.log(strain + 10)])
        return shapes[np.argsort(-(CONTEST_WEIGHTS @ terms))[:count]]
