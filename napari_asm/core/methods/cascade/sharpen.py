"""The border once more, at the full resolution of an object that is much larger than its view."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, ComplexShape, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.methods.shared.border import REACH, BorderDetector, train_border
from napari_asm.core.methods.shared.descriptors import Pyramid, Scene
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import LabelledView
from napari_asm.core.methods.shared.training_views import Layout
from napari_asm.core.search.stage import State
from napari_asm.core.search.training_set import TrainingSet, evenly

SAMPLES_PER_RADIUS = 320
"""Four times as dense as in the view, so that the search still reaches past that one's error."""
N_IMAGES = 12
"""The examples that are read once more. An edge looks much the same on all."""
SLACK = 2.5
"""How far from the first border the finer one is expected, in samples."""


class _Source(Pyramid):
    """Samples an image where it is asked to, so that a large one is never converted whole."""

    def __init__(self, image: PreparedImage, shape: ComplexShape) -> None:
        self._image = image
        around = shape.mean() + np.outer([0.5, 0.9, 1.1, 1.4], shape - shape.mean())
        self._contrast = np.float32(
            np.ptp(image.sample(from_complex(around), shape.std() / SAMPLES_PER_RADIUS)) + 1e-30
        )

    def grids(self, centres: Array, steps: Array, size: tuple[int, int]) -> Array:
        offsets = np.add.outer(np.arange(size[0]) - (size[0] - 1) / 2, 1j * (np.arange(size[1]) - (size[1] - 1) / 2))
        places = centres[..., None, None] + steps[..., None, None] * offsets
        return self._image.sample(from_complex(places), float(np.abs(steps).mean())) / self._contrast


def _scene(image: PreparedImage, shape: ComplexShape) -> Scene:
    return Scene(_Source(image, shape), None, image.raw, image.corners)


@dataclass(frozen=True, eq=False)
class Sharpen:
    """The stage that moves each landmark along its normal, on strips taken from the image itself."""

    prior: ShapePrior
    detector: BorderDetector

    @property
    def name(self) -> str:
        return "Border at full resolution"

    def run(self, state: State) -> Iterator[State]:
        to_source = state.source.from_input @ state.image.to_input
        shape, to_view = to_complex(transform(to_source, state.shape)), np.linalg.inv(to_source)
        if state.refitting or state.pins or shape.std() < SAMPLES_PER_RADIUS / 2:
            return
        steps, moves, _ = self.detector.targets(
            state.template, _scene(state.source, shape), self.prior, shape, shape, SLACK
        )
        lines = transform(to_view, from_complex(shape[:, None] + steps[:, None] * np.array([-REACH, REACH])))
        yield replace(state, shape=transform(to_view, from_complex(shape + steps * moves)), lines=lines)


def train_sharpen(data: TrainingSet, layout: Layout, rng: np.random.Generator) -> Sharpen | None:
    """The stage, or None if the examples have no contour or no more pixels than their view shows."""
    if not data.template.contours or np.median(layout.radii[: layout.n_true]) < SAMPLES_PER_RADIUS:
        return None
    chosen, shapes = evenly(range(layout.n_true), N_IMAGES), to_complex(data.shapes)
    truths = (
        LabelledView(_scene(data.examples[n].prepared(), shapes[n]), shapes[n], data.visible[n], n) for n in chosen
    )
    detector = train_border(data.template, layout.prior, truths, len(chosen), 1 / SAMPLES_PER_RADIUS, 0.5, rng)
    return Sharpen(layout.prior, detector)
