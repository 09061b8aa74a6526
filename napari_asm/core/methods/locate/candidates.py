"""Shapes that the coarse levels have converged to, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import Regressor
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.template import Template

AGREEMENT = 0.12
"""Candidates nearer to each other than this share of the radius are one and the same."""
PIN_COST = 3.0
"""What a candidate's score loses for lying one radius from the pins."""


def converge(levels: Sequence[Regressor], scene: Scene, prior: ShapePrior, shapes: Array) -> list[Array]:
    """The complex shapes before, and after each step of, every level."""
    history = [shapes]
    for level in levels:
        for _ in range(2):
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
    """The best candidate on one view: its score, and its complex shape after each regression step."""

    score: float
    view: PreparedImage
    history: list[Array]


@dataclass(frozen=True, eq=False)
class Candidates:
    """`history` is as from `converge`, with the likeliest start first; `radii` are the ends', in the input's pixels."""

    view: PreparedImage
    history: list[Array]
    scores: Array
    radii: Array

    def best(self, template: Template, pins: Sequence[Pin]) -> Found:
        """The mean of the candidates that agree with the best one."""
        ends = self.history[-1]
        scores = self.scores - PIN_COST * pin_distances(template, self.view, ends, pins) / self.radii
        best = int(scores.argmax())
        agreeing = np.abs(ends - ends[best]).mean(axis=1) * self.view.pixel_width <= AGREEMENT * self.radii[best]
        consensus = ends[agreeing & (scores >= scores[best] - 0.25)].mean(axis=0)
        first = int(agreeing.argmax())
        return Found(float(scores[best]), self.view, [*(shapes[first] for shapes in self.history[:-1]), consensus])
