"""The cascade's stages after the locator. They share one view of the object, and its scene."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import from_complex, to_complex
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.methods.pins.constraints import holds_of
from napari_asm.core.methods.pins.deform import bent
from napari_asm.core.methods.shared.border import REACH, BorderDetector
from napari_asm.core.methods.shared.inside_map import InsideMap, scene_of
from napari_asm.core.methods.shared.object_frame import MIRROR, ObjectFrame
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import Regressor
from napari_asm.core.search.stage import State
from napari_asm.core.shape_model import ShapeModel

N_TRIES = 3
ITERATIONS = 2
BORDER_ITERATIONS = 3
SLACK = 4.0


def focused(state: State, frame: ObjectFrame) -> State:
    """The state on a fresh view of the source, in which the object lies as in `frame`."""
    to_source = state.source.from_input @ state.image.to_input
    shape = transform(to_source, state.shape)
    flip = MIRROR if frame.sees_mirrored(to_complex(shape), np.linalg.det(to_source) < 0) else np.eye(3)
    matrix = flip @ frame.matrix(to_complex(transform(flip, shape)), state.source)
    return replace(state, image=state.source.view(matrix, frame.size), shape=transform(np.linalg.inv(matrix), shape))


@dataclass(frozen=True, eq=False)
class Focus:
    """Turns and scales the image so that the object lies as it did in training."""

    frame: ObjectFrame

    @property
    def name(self) -> str:
        return "Turning to the object"

    def run(self, state: State) -> Iterator[State]:
        if not state.refitting or state.image is state.source:
            state = focused(state, self.frame)
            yield replace(state, start=transform(state.image.to_input, state.shape))


@dataclass(frozen=True, eq=False)
class Regression:
    """Moves the shape to the mean of where the regressor sends it from a few places around it."""

    prior: ShapePrior
    inside: InsideMap | None
    regressor: Regressor

    @property
    def name(self) -> str:
        return "Regression"

    def as_shape_model(self, plain: ShapeModel) -> ShapeModel:
        return self.prior.as_shape_model(plain)

    def run(self, state: State) -> Iterator[State]:
        if state.refitting:
            return
        scene, shape = scene_of(state.image, self.inside), to_complex(state.shape)
        step = self.regressor.spacing * self.prior.radius
        for iteration in range(ITERATIONS):
            ring = np.exp(2j * np.pi * (np.arange(N_TRIES) + iteration / ITERATIONS) / N_TRIES)[:, None]
            targets = self.regressor.move(scene, self.prior, shape + 0.7 * step * ring).mean(axis=0)
            lines = from_complex(np.stack([shape, targets], axis=1))
            shape = self.regressor.smoothed(self.prior, targets)
            if state.pins:
                shape = bent(state.template, self.prior, shape, holds_of(state, shape))
            yield replace(state, shape=from_complex(shape), targets=from_complex(targets), lines=lines, blur=step / 2)


@dataclass(frozen=True, eq=False)
class Border:
    """Settles the contours on the border."""

    prior: ShapePrior
    inside: InsideMap | None
    detector: BorderDetector

    @property
    def name(self) -> str:
        return "Border"

    def run(self, state: State) -> Iterator[State]:
        if state.refitting:
            return
        scene, home = scene_of(state.image, self.inside), to_complex(state.shape)
        shape = home
        for _ in range(BORDER_ITERATIONS):
            before = shape
            shape, targets, steps, doubts = self.detector.refine(state.template, scene, self.prior, shape, home, SLACK)
            lines = from_complex(before[:, None] + steps[:, None] * np.array([-REACH, REACH]))
            yield replace(state, shape=from_complex(shape), targets=from_complex(targets), lines=lines)
        state.image.cached("doubts", lambda: doubts)
