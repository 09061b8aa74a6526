"""Shapes that the coarse levels have converged to, and the choice among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import Regressor
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import rms_radius

AGREEMENT = 0.12
"""Candidates nearer to each other than this share of the radius are one and the same."""
NEARLY_AS_GOOD = 0.25
"""Those of them within this of the best score are averaged."""
PIN_COST = 3.0
"""What a candidate's score loses for lying one radius from the pins."""


def converge(levels: Sequence[Regressor], scene: Scene, prior: ShapePrior, shapes: Array) -> list[Array]:
    """The complex shapes before, and after a step of each level."""
    history = [shapes]
    for level in levels:
        history.append(level.improve(scene, prior, history[-1]))
    return history


def pin_distances(template: Template, view: PreparedImage, shapes: Array, pins: Sequence[Pin]) -> Array:
    """How far each complex shape in `view` is from its farthest pin, in the input's pixels."""
    shares = np.arange(4)[:, None, None] / 4
    dense = shapes + shares * (shapes[:, template.neighbours[1]] - shapes)
    distances = np.zeros(len(shapes))
    for pin in pins:
        place = to_complex(transform(view.from_input, np.array(pin.position)))
        reach = dense if pin.landmark is None else shapes[None, :, [template.index(pin.landmark)]]
        distances = np.maximum(distances, np.abs(reach - place).min(axis=(0, 2)))
    return distances * view.pixel_width


@dataclass(frozen=True, eq=False)
class Found:
    """One candidate on a view: its score, and its complex shape after each regression step.

    `cost` is what the score has lost for an unusual size or place.
    """

    score: float
    view: PreparedImage
    history: list[Array]
    cost: float = 0.0

    @cached_property
    def landmarks(self) -> Array:
        """Its last shape, (n, 2) in the input's pixels."""
        return transform(self.view.to_input, from_complex(self.history[-1]))

    def agrees_with(self, other: "Found") -> bool:
        """Whether the later stages would take both to the same outline."""
        distance = np.linalg.norm(self.landmarks - other.landmarks, axis=1).mean()
        return bool(distance <= 1.5 * AGREEMENT * max(float(rms_radius(self.landmarks)), 4 * self.view.pixel_width))


@dataclass(frozen=True, eq=False)
class Candidates:
    """Shapes converged on one view, with their scores.

    `history` is as from `converge`, with the likeliest start first; `radii` are the ends', in the input's pixels.
    """

    view: PreparedImage
    history: list[Array]
    scores: Array
    radii: Array
    costs: Array

    def ranked(self, template: Template, pins: Sequence[Pin] = ()) -> Iterator[Found]:
        """Best first, the mean of each group of candidates that agree."""
        ends, scores = self.history[-1], self.scores - self.costs
        if pins:
            scores -= PIN_COST * pin_distances(template, self.view, ends, pins) / self.radii
        while np.isfinite(scores).any():
            best = int(np.nanargmax(scores))
            agreeing = np.abs(ends - ends[best]).mean(axis=1) * self.view.pixel_width <= AGREEMENT * self.radii[best]
            consensus = ends[agreeing & (scores >= scores[best] - NEARLY_AS_GOOD)].mean(axis=0)
            first = int(agreeing.argmax())
            history = [*(shapes[first] for shapes in self.history[:-1]), consensus]
            yield Found(float(scores[best]), self.view, history, float(self.costs[best]))
            scores[agreeing] = -np.inf
