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

WIDTH, GROWTH, FACING = 0.2, 0.6, 1.0
MOST_SEARCHED, SLACK, ROUNDS, TRUST, POWER, NEAR, GEO = 200, 0.7, 2, 0.3, 0.0, 0.3, 0


def _matern(points: Array, others: Array) -> Array:
    """The Matern 3/2 kernel (n, m), of width 1."""
    distances = np.sqrt(3 * squared_distances(points, others))
    return (1 + distances) * np.exp(-distances)


@dataclass(frozen=True, eq=False)
class FollowPins:
    """The stage that bends each surface through its pins, and searches the border again where that moved it."""

    mean: Array
    radius: float
    detector: BorderDetector | None

    @property
    def name(self) -> str:
        return "Pins"

    def run(self, state: State) -> Iterator[State]:
        if not state.pins:
            return
        shape, pins = state.shape.copy(), state.pins
        held = transform(state.image.from_input, np.array([pin.grabbed or pin.position for pin in pins]))
        anchors = anchor_pins(state.template, shape, pins, held)
        places = transform(state.image.from_input, np.array([pin.position for pin in pins]))[anchors.pins]
        dragged = np.linalg.norm(places - shape[anchors.indices], axis=1) > 1e-6 * self.radius
        for number, surface in enumerate(self.detector.surfaces if self.detector else ()):
            own = (anchors.indices >= surface.start) & (anchors.indices < surface.span.stop)
            if dragged[own].any():
                shape[surface.span] = self._follow(state, number, anchors.indices[own] - surface.start, places[own])
        shape[anchors.indices] = places
        yield replace(state, shape=shape)

    def _follow(self, state: State, number: int, pinned: Array, places: Array) -> Array:
        """A surface's vertices, with those that are `pinned` in their places."""
        assert self.detector is not None
        surface, frame = self.detector.surfaces[number], pose_of(self.mean, state.shape)[0]
        before = state.shape[surface.span]
        normals, pulls = surface.normals(before), places - before[pinned]
        width = WIDTH * surface.radius + GROWTH * np.linalg.norm(pulls, axis=1).max()
        where = np.hstack([before / width, FACING * normals])
        kernel = _matern(where, where[pinned])
        if POWER and state.errors is not None:
            e = surface.means @ (surface.means @ state.errors[surface.span])
            kernel = kernel * np.minimum(e[:, None] / e[pinned], 1.2) ** POWER
        vertices = before + kernel @ np.linalg.solve(kernel[pinned] + 1e-4 * np.eye(len(pinned)), pulls)
        moved = np.linalg.norm(vertices - before, axis=1)
        some = np.argsort(-moved)[:MOST_SEARCHED]
        spacing = self.detector.width(number, frame)
        free = 1 - _matern(vertices / (NEAR * width), places / (NEAR * width)).max(axis=1)
        for _ in range(ROUNDS):
            normals = surface.normals(vertices)
            moves, weights = np.zeros((2, len(vertices)))
            found, doubts = self.detector.find(as_volume(state.image), number, vertices, normals, frame, some)
            moves[some] = np.clip(found, -SLACK * moved[some], SLACK * moved[some])
            weights[some] = TRUST * weights_of(doubts, spacing)
            if GEO:
                vertices = (
                    vertices
                    + (surface.evened(vertices, normals) - vertices) * (free * np.minimum(moved / spacing, 1))[:, None]
                )
            vertices = vertices + (surface.smoothed(moves, weights) * free)[:, None] * normals
        return vertices
