"""Deforming a mesh onto a mask, by non-rigid iterative closest points.

Vertices and the mask's surface are matched in both directions, on position and normal. The mesh follows by an affine
map, then by ever narrower Gaussian-process fields (Luethi et al. 2018), and at last along its normals.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.deformations import farthest_points, gaussian_fields
from napari_asm.core.imaging.volume_grid import Grid, lattice
from napari_asm.core.shapes.meshes import isosurface, mesh_area, mesh_volume, neighbour_means, vertex_normals
from napari_asm.core.shapes.voxels import Voxels

VERTICES_PER_CELL = 1.45
"""What marching cubes gives for each square of the grid's step in a smooth surface's area."""
WIDTHS = ((0.7, 24, 250), (0.3, 90, 500), (0.14, 240, 5000))
"""Each level of fields: their width as a share of the radius, their number, and the most points that are matched."""
ITERATIONS = 4
NORMAL_WEIGHT = 0.25
"""A difference of 1 between two unit normals counts as this share of the radius."""
STIFFNESS = 0.004
"""The penalty on a field's coefficients, for each matched point."""


@dataclass(frozen=True, eq=False)
class Target:
    """A part's mask in physical space, and the corners `bounds` (2, 3) of its volume, which may cut it."""

    mask: Grid
    bounds: Array

    @classmethod
    def of(cls, voxels: Voxels, frame: Array, size: Sequence[int] | None) -> "Target":
        """The mask in the space `indices @ frame`, where `frame` scales, permutes and flips the axes."""
        axes = np.abs(frame).argmax(axis=0)
        steps = frame[axes, range(3)]
        values = np.flip(np.pad(voxels.mask, 1).transpose(axes), tuple(np.flatnonzero(steps < 0).tolist()))
        corners = np.array([np.subtract(voxels.origin, 1), np.add(voxels.origin, voxels.mask.shape)]) @ frame
        ends = np.outer([-1e9, 1e9], np.ones(3)) if size is None else np.outer([0, 1], size) - 0.5
        grid = Grid(values, corners.min(axis=0), np.abs(steps))
        volume = voxels.count * grid.step.prod()
        return cls(grid.reduced(volume ** (1 / 3) / 80), np.sort(ends @ frame, axis=0))

    @cached_property
    def area(self) -> float:
        """Roughly, the surface's area."""
        soft = self.mask.reduced(float(np.ptp(self.mask.bounds, axis=0).max()) / 40)
        slopes = np.gradient(np.pad(soft.values, 1), *soft.step)
        return float(np.linalg.norm(slopes, axis=0).sum() * soft.step.prod())

    @cached_property
    def is_cut(self) -> bool:
        """Whether the mask reaches an end of its volume."""
        return bool((self.mask.bounds[0] < self.bounds[0]).any() or (self.mask.bounds[1] > self.bounds[1]).any())

    def mesh(self, n_vertices: int, blur: float = 0.4) -> tuple[Array, Array]:
        """A mesh of about so many vertices that holds as much as the mask, blurred by `blur` times their distance."""
        step = np.sqrt(VERTICES_PER_CELL * self.area / n_vertices)
        low, high = self.mask.bounds
        ticks = [np.arange(start - step, stop + step, step) for start, stop in zip(low, high, strict=True)]
        soft = self.mask.reduced(step / 2)
        padded = Grid(np.pad(soft.values, 3), soft.origin - 3 * soft.step, soft.step)
        values = padded.blurred(blur * step).at(lattice(*ticks))
        inside = int(np.clip(soft.values.sum() * soft.step.prod() / step**3, 1, len(values) - 1))
        level = np.clip(np.partition(values, -inside)[-inside], 0.05 * values.max(), 0.6 * values.max())
        vertices, faces = isosurface(values.reshape([len(along) for along in ticks]), float(level))
        return low + (vertices - 1) * step, faces

    @cached_property
    def points(self) -> tuple[Array, Array]:
        """Points on the surface, in an order of which any beginning is spread over it, and their normals."""
        vertices, faces = self.mesh(1200)
        order = np.argsort(np.arange(len(vertices)) * (np.sqrt(5) - 1) / 2 % 1)
        return vertices[order], vertex_normals(vertices, faces)[order]


def nearest_pairs(points: Array, others: Array) -> tuple[Array, Array]:
    """For each of `points` (..., n, d) the index of the nearest of `others` (m, d), and the reverse."""
    own, other = ((some - others[0]).astype(np.float32) for some in (points, others))
    own = np.concatenate([own, np.ones_like(own[..., :1]), (own**2).sum(axis=-1, keepdims=True)], axis=-1)
    other = np.column_stack([-2 * other, (other**2).sum(axis=1), np.ones_like(other[:, 0])])
    return (own @ other.T).argmin(axis=-1), (other @ own.swapaxes(-1, -2)).argmin(axis=-1)


@dataclass(frozen=True, eq=False)
class Deformable:
    """A reference mesh, and the fields by which it may bend."""

    vertices: Array
    faces: Array

    @cached_property
    def radius(self) -> float:
        return float(np.sqrt(self.vertices.var(axis=0).sum()))

    @cached_property
    def _order(self) -> Array:
        spread = farthest_points(self.vertices, WIDTHS[1][2])
        return np.append(spread, np.setdiff1d(np.arange(len(self.vertices)), spread))

    @property
    def spread(self) -> Array:
        """The vertices, in an order of which any beginning is spread over the surface."""
        return self.vertices[self._order]

    @cached_property
    def _levels(self) -> list[tuple[Array, int]]:
        """The fields (k, n) of each level, and how many points it matches. A shift is almost free."""
        shift = np.full((1, len(self.vertices)), 30.0)
        affine = np.vstack([shift, 0.6 * (self.vertices - self.vertices.mean(axis=0)).T / self.radius])
        return [(shift, WIDTHS[0][2]), (affine, WIDTHS[0][2])] + [
            (gaussian_fields(self.vertices, self.vertices[self._order[:count]], width * self.radius), matched)
            for width, count, matched in WIDTHS
        ]

    def onto(self, target: Target, rotation: Array) -> Array:
        """The vertices on the target's surface, starting from `vertices @ rotation`. They stay within its volume."""
        points, normals = target.points
        radius = float(np.sqrt(points.var(axis=0).sum()))
        scale = 1.0 if target.is_cut else radius / self.radius
        shape = (self.vertices - self.vertices.mean(axis=0)) @ rotation * scale + points.mean(axis=0)
        described = np.hstack([points, NORMAL_WEIGHT * radius * normals])
        for fields, matched in self._levels:
            some = self._order[:matched]
            for _ in range(ITERATIONS):
                weights, pulls = self._pulls(shape, some, described[:matched], radius, target.bounds)
                own = fields[:, some]
                penalty = STIFFNESS * len(some) / len(fields) ** 0.5 * np.eye(len(fields))
                shape = shape + fields.T @ np.linalg.solve((own * weights) @ own.T + penalty, own @ pulls)
        return self._snapped(np.clip(shape, *target.bounds), target)

    def _pulls(self, shape: Array, some: Array, target: Array, radius: float, bounds: Array) -> tuple[Array, Array]:
        """How many matches each of `some` vertices has, and the sum of the moves to them.

        A vertex beyond the volume's end stands for the cut there, and is left where the others take it.
        """
        within, normals = np.clip(shape[some], *bounds), vertex_normals(shape, self.faces)[some]
        beyond = np.sign(shape[some] - within)
        seen = ~beyond.any(axis=1)
        own = np.hstack([within, NORMAL_WEIGHT * radius * np.where(seen[:, None], normals, beyond)])
        forward, backward = nearest_pairs(own, target)
        vertices, matches = np.append(np.arange(len(some)), backward), np.append(forward, np.arange(len(target)))
        moves = (target[matches, :3] - within[vertices]) * seen[vertices, None]
        sums = np.stack([np.bincount(vertices, along) for along in moves.T], axis=1)
        return np.bincount(vertices) * seen, sums

    def _snapped(self, shape: Array, target: Target) -> Array:
        """The mesh moved along its normals to where the mask is one half, and evened out along the surface."""
        means = neighbour_means(self.faces, len(shape))
        edge = np.linalg.norm(shape[self.faces[:, 0]] - shape[self.faces[:, 1]], axis=1).mean()
        along = np.linspace(-0.75, 0.75, 8)[:, None] * edge
        for _ in range(6):
            normals, to_middle = vertex_normals(shape, self.faces), means @ shape - shape
            across = (to_middle * normals).sum(axis=1, keepdims=True) * normals
            shape = shape + 0.3 * to_middle - 0.1 * across
            inside = np.clip(3 * target.mask.at(shape + along[..., None] * normals) - 1.5, -0.5, 0.5)
            moves = inside.sum(axis=0) * (along[1] - along[0])
            shape = shape + normals * (0.6 * moves + 0.4 * means @ moves)[:, None]
        # Flat triangles cut the corners of a convex mask, which would make every volume read 2 % low.
        lack = target.mask.values.sum() * target.mask.step.prod() - mesh_volume(
            np.clip(shape, *target.bounds), self.faces
        )
        shape = shape + normals * np.clip(lack / mesh_area(shape, self.faces), -0.1 * edge, 0.1 * edge)
        return np.clip(shape, *target.bounds)
