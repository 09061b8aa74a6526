"""The stage that makes surfaces and loose points follow their pins."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.deformations import squared_distances
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.imaging.prepared_volume import as_volume
from napari_asm.core.methods.surface.border import BorderDetector, weights_of
from napari_asm.core.methods.surface.prior import pose_of
from napari_asm.core.search.stage import State
from napari_asm.core.shapes.pins import anchor_pins

WIDTH, GROWTH, DOUBT = 0.12, 0.5, 1.0
"""A drag's reach: these shares of the surface's radius, of the drag's length and of the surface's usual error."""
FACING = 0.4
"""A difference of 1 between two normals counts as this share of the reach, so that a thin part's far side stays."""
ERROR_POWER, LEAST_DOUBT = 0.7, 0.7
"""A vertex follows by the ratio of its expected error, plus so many samples, to the pinned one's, to this power."""
MOST_SEARCHED, ROUNDS = 200, 2
"""The vertices whose border is searched again, and how often: what can be afforded under the mouse."""
ONWARD, BACK = 1.5, 0.7
"""How far the search may take a vertex on, and back, as shares of its bend. Near a pin it may not go back at all."""
TRUST = 0.3
"""The weight of a target against its neighbours' moves."""
NEAR = 0.3
"""Of the reach: within about this distance of a pin the user's word counts, and not the search's."""


def _matern(points: Array, others: Array) -> Array:
    """The Matern 3/2 kernel (n, m), of width 1."""
    distances = np.sqrt(3 * squared_distances(points, others))
    return (1 + distances) * np.exp(-distances)


@dataclass(frozen=True, eq=False)
class FollowPins:
    """The stage that bends each surface through its pins, and searches the border again where that moved it.

    A loose point goes to its pin alone: each of the others has been found by what is around it.
    """

    mean: Array
    radius: float
    detector: BorderDetector | None

    @property
    def name(self) -> str:
        return "Pins"

    def run(self, state: State) -> Iterator[State]:
        if not state.pins:
            return
        shape, pins, detector = state.shape.copy(), state.pins, self.detector
        errors = np.full(len(shape), 1e-6 * self.radius) if state.errors is None else state.errors.copy()
        held = transform(state.image.from_input, np.array([pin.grabbed or pin.position for pin in pins]))
        anchors = anchor_pins(state.template, shape, pins, held)
        places = transform(state.image.from_input, np.array([pin.position for pin in pins]))[anchors.pins]
        dragged = np.linalg.norm(places - shape[anchors.indices], axis=1) > 1e-6 * self.radius
        for number, surface in enumerate(detector.surfaces if detector else ()):
            span, own = surface.span, (anchors.indices >= surface.start) & (anchors.indices < surface.span.stop)
            if detector and dragged[own].any():
                before, pinned = shape[span], anchors.indices[own] - surface.start
                doubts = surface.means @ (surface.means @ errors[span]) + LEAST_DOUBT * detector.spacings[number]
                reach = WIDTH * surface.radius + DOUBT * np.median(doubts)
                reach += GROWTH * np.linalg.norm(places[own] - before[pinned], axis=1).max()
                bend = _bend(before / reach, surface.normals(before), doubts, pinned, places[own] - before[pinned])
                free = 1 - _matern((before + bend) / (NEAR * reach), places[own] / (NEAR * reach)).max(axis=1)
                shape[span] = self._searched(state, detector, number, bend, free)
                errors[span] *= free
        shape[anchors.indices] = places
        if not np.allclose(np.clip(places, *as_volume(state.source).grid.bounds), places, 0, 1e-6 * self.radius):
            state = replace(state, confidence=0.0, reasons=("a pin lies outside the volume",))
        yield replace(state, shape=shape, errors=None if state.errors is None else errors)

    def _searched(self, state: State, detector: BorderDetector, number: int, bend: Array, free: Array) -> Array:
        """A surface's vertices after the bend, moved on toward the border as far as each is `free`."""
        surface, frame = detector.surfaces[number], pose_of(self.mean, state.shape)[0]
        vertices, lengths = state.shape[surface.span] + bend, np.linalg.norm(bend, axis=1)
        some = np.argsort(-lengths)[:MOST_SEARCHED]
        limits = -BACK * lengths[some] * (1 - lengths[some] / lengths.max()) ** 2, ONWARD * lengths[some]
        for _ in range(ROUNDS):
            normals, (moves, weights) = surface.normals(vertices), np.zeros((2, len(vertices)))
            found, doubts = detector.find(as_volume(state.image), number, vertices, normals, frame, some)
            onward = np.sign((bend[some] * normals[some]).sum(axis=1))
            moves[some] = onward * np.clip(found * onward, *limits)
            weights[some] = TRUST * weights_of(doubts, detector.width(number, frame))
            vertices = vertices + (surface.smoothed(moves, weights) * free)[:, None] * normals
        return vertices


def _bend(vertices: Array, normals: Array, doubts: Array, pinned: Array, pulls: Array) -> Array:
    """The smooth displacement (n, 3) that gives the `pinned` vertices their pulls. `vertices` are in units of reach."""
    where = np.hstack([vertices, FACING * normals])
    kernel = _matern(where, where[pinned]) * np.minimum(doubts[:, None] / doubts[pinned], 1) ** ERROR_POWER
    return kernel @ np.linalg.solve(kernel[pinned] + 1e-3 * np.eye(len(pinned)), pulls)
