"""The model's surfaces, and the steps that keep their meshes smooth and joined while they move."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.deformations import squared_distances
from napari_asm.core.shapes.meshes import neighbour_means, vertex_normals

N_PROBED, THINNING = 120, 3
"""The vertices that give a surface's tone, and every how many of them keep another surface out."""
SMOOTHING_ROUNDS = 6
EVENING, FAIRING = 0.4, 0.3
"""The shares by which a step evens out the vertices along the surface, and its curvature."""
OPPOSED = -0.3
"""The cosine below which two normals face each other."""


@dataclass(frozen=True, eq=False)
class SurfaceMesh:
    """One surface: its landmarks from `start`, its `faces`, and its `radius` in the mean shape.

    `codes` (n, k) tell the border's network which stretch of the surface a vertex is on. `contacts` are the vertices
    that touch another surface in most examples, and `apart` the numbers of the surfaces that it must not enter.
    """

    start: int
    faces: Array
    radius: float
    codes: Array
    contacts: Array
    apart: tuple[int, ...] = ()

    @property
    def span(self) -> slice:
        """Where the vertices lie in a shape."""
        return slice(self.start, self.start + len(self.codes))

    @cached_property
    def means(self) -> Any:
        """See `neighbour_means`."""
        return neighbour_means(self.faces, len(self.codes))

    @cached_property
    def probed(self) -> Array:
        """The few vertices from which the surface's brightness and contrast are taken."""
        return np.linspace(0, len(self.codes) - 1, N_PROBED).astype(int)

    def normals(self, vertices: Array) -> Array:
        """Outward unit normals, averaged with their neighbours' so that a crease does not scatter them."""
        normals = vertex_normals(vertices, self.faces)
        normals += 2 * (self.means @ normals)
        return normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)

    def smoothed(self, moves: Array, weights: Array) -> Array:
        """Moves that stay near the given ones where their weights are high, and elsewhere near their neighbours'."""
        result = moves * weights / (weights + 1)
        for _ in range(SMOOTHING_ROUNDS):
            result = (weights * moves + self.means @ result) / (weights + 1.02)  # over 1: with no weight, no move
        return result

    def evened(self, vertices: Array, normals: Array) -> Array:
        """The vertices drawn toward their neighbours along the surface, and its sharpest creases eased."""
        to_middle = self.means @ vertices - vertices
        height = (to_middle * normals).sum(axis=1, keepdims=True)
        return vertices + EVENING * (to_middle - height * normals) + FAIRING * (height - self.means @ height) * normals


def room_for(vertices: Array, others: Array, normals: Array, reach: float) -> Array:
    """How far each vertex is outside the surface of `others`, negative within it, and infinite if far away."""
    room, (others, normals) = np.full(len(vertices), np.inf), (some[::THINNING] for some in (others, normals))
    near = ((vertices > others.min(axis=0) - reach) & (vertices < others.max(axis=0) + reach)).all(axis=1)
    nearest = squared_distances(vertices[near].astype(np.float32), others.astype(np.float32)).argmin(axis=1)
    offsets = vertices[near] - others[nearest]
    heights, distances = (offsets * normals[nearest]).sum(axis=1), np.linalg.norm(offsets, axis=1)
    room[near] = np.where(heights < -0.5 * distances, heights, distances)
    return room


def joined(surfaces: Sequence[SurfaceMesh], shape: Array, normals: Array, reach: float) -> Array:
    """The shape with the gaps and overlaps closed between vertices that touch in the examples and are within reach."""
    touching = np.concatenate([surface.start + surface.contacts for surface in surfaces])
    if not len(touching):
        return shape
    owner = np.repeat(np.arange(len(surfaces)), [len(surface.contacts) for surface in surfaces])
    points, facing = shape[touching], normals[touching]
    distances = squared_distances(points, points)
    distances[(owner[:, None] == owner) | (facing @ facing.T > OPPOSED)] = np.inf
    gaps = ((points[distances.argmin(axis=1)] - points) * facing).sum(axis=1) * (distances.min(axis=1) < reach**2)
    shape = shape.copy()
    shape[touching] += 0.5 * gaps[:, None] * facing
    return shape
