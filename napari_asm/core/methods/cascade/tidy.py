"""The stage that keeps a fit possible: inside its start box, and free of crossings that no example had."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, ComplexShape, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.methods.shared.crossings import crossing_edges
from napari_asm.core.search.stage import State
from napari_asm.core.search.start import into_box
from napari_asm.core.search.training_set import evenly
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import similarity

BOX_SLACK = 0.04
"""By this share of its longer side a box may have been drawn too tight."""
FIRST_WIDTH, GROWTH, N_ROUNDS = 0.04, 1.2, 30
"""A crossing is smoothed over this share of the radius, and over ever more, until at last the whole shape is."""


@dataclass(frozen=True, eq=False)
class Tidy:
    """Undoes crossings by making the shape, near them, a smooth deformation of a complex `reference` that has none.

    `may_cross` is (n_parts, n_parts): the pairs that crossed in an example.
    """

    reference: ComplexShape
    may_cross: Array

    @property
    def name(self) -> str:
        return "Tidying"

    def run(self, state: State) -> Iterator[State]:
        if state.refitting:
            return
        shape = state.shape
        if state.box is not None:
            boxed = into_box(transform(state.image.to_input, shape), state.box, BOX_SLACK)
            shape = transform(state.image.from_input, boxed)
        shape = from_complex(self.uncrossed(state.template, to_complex(shape)))
        if not np.array_equal(shape, state.shape):
            yield replace(state, shape=shape)

    def uncrossed(self, template: Template, shape: ComplexShape) -> ComplexShape:
        """The complex shape, changed only near its crossings if that is enough."""
        if not len(edges := crossing_edges(template, shape, self.may_cross)):
            return shape
        factor, shift = similarity(self.reference, shape)
        placed = factor * self.reference + shift
        for width in FIRST_WIDTH * placed.std() * GROWTH ** np.arange(N_ROUNDS):
            culprits = np.array(evenly(np.unique([edges, template.neighbours[1][edges]]).tolist(), 200))
            nearness = np.exp(-0.5 * (np.abs(placed[:, None] - placed[culprits]) / width) ** 2) + 1e-300
            smooth = placed + nearness @ ((shape - placed) @ nearness / nearness.sum(axis=0)) / nearness.sum(axis=1)
            shape = shape + 0.5 * nearness.max(axis=1) * (smooth - shape)
            if not len(edges := crossing_edges(template, shape, self.may_cross)):
                return shape
        return placed


def learn_tidy(template: Template, mean: ComplexShape, shapes: ComplexShape) -> Tidy:
    """From the examples' complex shapes. The reference is their mean, or else the first that does not cross."""
    n_parts = len(template.parts)
    parts = np.repeat(np.arange(n_parts), [part.n_landmarks for part in template.parts])
    may_cross = np.zeros((n_parts, n_parts), bool)
    for shape in shapes:
        first, second = parts[crossing_edges(template, shape, may_cross | np.eye(n_parts, dtype=bool))].T
        may_cross[first, second] = True
    reference = min([mean, *shapes[:20]], key=lambda shape: len(crossing_edges(template, shape, may_cross)))
    first, second = parts[crossing_edges(template, reference, may_cross)].T
    may_cross[first, second] = True
    return Tidy(reference, may_cross)
