"""The stage that makes surfaces and loose points follow their pins."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.deformations import squared_distances
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.imaging.prepared_volume import PreparedVolume
from napari_asm.core.methods.surface.border import BorderDetector, Surface, smoothed
from napari_asm.core.methods.surface.prior import Prior
from napari_asm.core.search.stage import State
from napari_asm.core.shapes.meshes import vertex_normals
from napari_asm.core.shapes.pins import anchor_pins

WIDTH, GROWTH, FACING = 0.2, 0.6, 1.0
MOST_SEARCHED, SLACK = 200, 0.7


@dataclass(frozen=True, eq=False)
class FollowPins:
    """Bends each surface through its pins, and searches the border again where that moved it."""

    prior: Prior
    surfaces: tuple[Surface, ...]
    detector: BorderDetector | None

    @property
    def name(self) -> str:
        return "Pins"

    def run(self, state: State) -> Iterator[State]:
        if not state.pins:
            return
        volume, shape = state.image, state.shape.copy()
        assert isinstance(volume, PreparedVolume)
        places = transform(volume.from_input, np.array([pin.position for pin in state.pins]))
        held = transform(volume.from_input, np.array([pin.grabbed or pin.position for pin in state.pins]))
        anchors = anchor_pins(state.template, shape, state.pins, held)
        indices, places = anchors.indices, places[anchors.pins]
        frame = self.prior.pose(shape)[0]
        for number, surface in enumerate(self.surfaces):
            own = (indices >= surface.start) & (indices < surface.span.stop)
            if own.any() and not np.allclose(shape[indices[own]], places[own], 0, 1e-6 * self.prior.radius):
                shape[surface.span] = self._follow(
                    volume, number, shape[surface.span], indices[own] - surface.start, places[own], frame
                )
        shape[indices] = places
        yield replace(state, shape=shape)

    def _follow(self, volume, number, before, pinned, places, frame):
        surface = self.surfaces[number]
        normals, pulls = vertex_normals(before, surface.faces), places - before[pinned]
        width = WIDTH * surface.prior.radius + GROWTH * np.linalg.norm(pulls, axis=1).max()
        where = np.hstack([before / width, FACING * normals])
        distances = np.sqrt(3 * squared_distances(where, where[pinned]))
        kernel = (1 + distances) * np.exp(-distances)
        spread = kernel @ np.linalg.inv(kernel[pinned] + 1e-4 * np.eye(len(pinned)))
        vertices = before + spread @ pulls
        moved = np.linalg.norm(vertices - before, axis=1)
        some = np.argsort(-moved)[:MOST_SEARCHED]
        normals, spacing = vertex_normals(vertices, surface.faces), self.detector.spacings[number]
        moves, weights = np.zeros((2, len(vertices)))
        found, doubts = self.detector.find(volume, surface, spacing, vertices, normals, frame, some)
        moves[some] = np.clip(found, -SLACK * moved[some], SLACK * moved[some])
        weights[some] = 0.3 / (0.1 + (doubts / spacing) ** 2)
        moves = smoothed(surface, moves, weights) * (1 - kernel.max(axis=1))
        return vertices + moves[:, None] * normals
