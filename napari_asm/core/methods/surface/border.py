"""Border refinement: a network says how far along its normal each vertex is from the border, and the mesh follows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_volume import PreparedVolume
from napari_asm.core.imaging.volume_grid import lattice
from napari_asm.core.methods.surface.network import Layers
from napari_asm.core.methods.surface.prior import Prior, scale_of
from napari_asm.core.search.stage import State
from napari_asm.core.shapes.meshes import neighbour_means, vertex_normals

REACH = 5
"""The network tells for this many samples on either side of a vertex whether they are inside."""
OFFSETS = np.arange(-REACH, REACH + 1)
RING = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
STENCILS = (
    (1.0, np.vstack([lattice(np.arange(-7, 8), [0], [0]), [(d, *r) for d in range(-5, 6) for r in 1.6 * RING]])),
    (1.4, lattice(np.arange(-6, 7, 2), [-2.6, 2.6], [-2.6, 2.6])),
)
"""What the network sees: the width of a blur, and where it is sampled, as (outward, across, across) in samples."""
PROBES = lattice([-3, -1.5, 1.5, 3], [0], [0])
N_PROBED = 120
HOME, BIAS, NS, FH = 0, 0, 0, 0
NOISE, HOLD, SMOOTH, FAIR, RESID = 1.0, 0.05, 2.0, 0.3, 1.0


@dataclass(frozen=True, eq=False)
class Surface:
    """One surface of the model: its landmarks from `start`, its `faces`, and a `prior` of its own.

    `codes` (n, k) tell the network which stretch of which surface a vertex is on. `contacts` are the vertices that
    touch another surface in most examples.
    """

    start: int
    faces: Array
    prior: Prior
    codes: Array
    contacts: Array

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


def normal_frames(normals: Array, frame: Array) -> Array:
    """(n, 3, 3): each normal, a tangent across the object's first axis, and one along it, as long as `frame`'s rows."""
    scale = scale_of(frame)
    across = normals @ np.cross(frame[0] / scale + 1e-4 * frame[1] / scale, np.eye(3))
    across /= np.linalg.norm(across, axis=1, keepdims=True) + 1e-12
    return np.stack([normals, across, np.cross(normals, across)], axis=1) * scale


def tone_of(volume: PreparedVolume, vertices: Array, steps: Array, width: float) -> tuple[float, float]:
    """The brightness just inside a surface, and its contrast with what is around, from a few vertices."""
    samples = volume.level(width).patches(vertices, steps, PROBES)
    inside = float(np.median(samples[:, :2]))
    return inside, float(np.abs(samples - inside).mean()) + 1e-6


def look(volume: PreparedVolume, vertices: Array, steps: Array, width: float, tone: tuple[float, float], warp=lambda x: x) -> Array:
    """The stencils' samples (n, k) around vertices, relative to the surface's tone."""
    samples = np.hstack([volume.level(blur * width).patches(vertices, steps, warp(offsets)) for blur, offsets in STENCILS])
    samples -= tone[0]
    samples *= 1 / tone[1]
    return samples


def features_of(samples: Array, facing: Array, codes: Array) -> Array:
    """The network's input. Brightness is compressed, so that the faint edges count beside the strong ones."""
    return np.hstack([samples / (1 + 0.35 * np.abs(samples)), facing, codes], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class BorderDetector:
    """A network for all surfaces, and for each the distance between its samples at the mean's size."""

    layers: Layers
    spacings: tuple[float, ...]

    def find(
        self,
        volume: PreparedVolume,
        surface: Surface,
        spacing: float,
        vertices: Array,
        normals: Array,
        frame: Array,
        some: Array | slice = slice(None),
    ) -> tuple[Array, Array]:
        """How far outward the border is from each of `some` vertices, and how unsure that is, in physical lengths."""
        width, probed = spacing * float(scale_of(frame)), surface.probed
        tone = tone_of(volume, vertices[probed], width * normals[probed, None], width)
        samples = look(volume, vertices[some], spacing * normal_frames(normals[some], frame), width, tone)
        facing = normals[some] @ frame.T / scale_of(frame)
        inside = self.layers.activations(features_of(samples, facing, surface.codes[some]))[-1]
        return (inside.sum(axis=1) - REACH - 0.5) * width, 1.8 * (inside * (1 - inside)).sum(axis=1) * width


def smoothed(surface: Surface, moves: Array, weights: Array, rounds: int = 6) -> Array:
    """Moves that stay near the given ones where their weights are high, and elsewhere near their neighbours'."""
    result = moves * weights / (weights + 1)
    for _ in range(rounds):
        result = (weights * moves + surface.means @ result) / (weights + 1.02)
    return result


def evened(surface: Surface, vertices: Array, normals: Array) -> Array:
    """The vertices drawn toward their neighbours along the surface, and its sharpest creases eased."""
    to_middle = surface.means @ vertices - vertices
    height = (to_middle * normals).sum(axis=1)
    return (
        vertices
        + 0.4 * (to_middle - height[:, None] * normals)
        + FAIR * (height - surface.means @ height)[:, None] * normals
    )


def joined(surfaces: tuple[Surface, ...], shape: Array, normals: Array, reach: float) -> Array:
    """The shape with the gaps and overlaps closed between vertices that touch in the examples and are within reach."""
    from napari_asm.core.deformations import squared_distances

    touching = np.concatenate([surface.start + surface.contacts for surface in surfaces])
    if not len(touching):
        return shape
    owner = np.repeat(np.arange(len(surfaces)), [len(surface.contacts) for surface in surfaces])
    points, facing = shape[touching], normals[touching]
    distances = squared_distances(points, points)
    distances[(owner[:, None] == owner) | (facing @ facing.T > -0.3)] = np.inf
    gaps = ((points[distances.argmin(axis=1)] - points) * facing).sum(axis=1) * (distances.min(axis=1) < reach**2)
    shape = shape.copy()
    shape[touching] += 0.5 * gaps[:, None] * facing
    return shape


@dataclass(frozen=True, eq=False)
class Border:
    """The stage that settles the surfaces on the border: within their priors if `bound`, else freely."""

    prior: Prior
    surfaces: tuple[Surface, ...]
    detector: BorderDetector
    iterations: int
    bound: bool

    @property
    def name(self) -> str:
        return "Border"

    def run(self, state: State) -> Iterator[State]:
        if state.refitting:
            return
        assert isinstance(state.image, PreparedVolume) and isinstance(state.source, PreparedVolume)
        shape, frame, bounds = state.shape, self.prior.pose(state.shape)[0], state.source.grid.bounds
        for _ in range(self.iterations):
            before, shape, targets, normals = shape, shape.copy(), shape.copy(), np.zeros_like(shape)
            for surface, spacing in zip(self.surfaces, self.detector.spacings, strict=True):
                span, width = surface.span, spacing * float(scale_of(frame))
                vertices = before[span]
                normals[span] = outward = vertex_normals(vertices, surface.faces)
                for _ in range(NS):
                    outward = outward + surface.means @ outward
                    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
                moves, doubts = self.detector.find(state.image, surface, spacing, vertices, outward, frame)
                away = ((state.shape[span] - vertices) * outward).sum(axis=1)
                k = (HOME if self.bound else FH) * (0.2 + (doubts / width) ** 2)
                moves = (moves + BIAS * width + k * away) / (1 + k)
                targets[span] += moves[:, None] * outward
                weights = 1 / (0.1 + (doubts / width) ** 2)
                weights *= np.where((np.clip(vertices, *bounds) == vertices).all(axis=1), 1, 0.05)
                if self.bound:
                    each = 150 / len(vertices) / width**2 / NOISE**2
                    vertices = surface.prior.posterior(vertices, outward, moves, weights * each, HOLD * each)
                    moves, weights = ((targets[span] - vertices) * outward).sum(axis=1), 0.1 * RESID * weights
                vertices = evened(surface, vertices, outward)
                shape[span] = vertices + smoothed(surface, moves, weights / SMOOTH)[:, None] * outward
            shape = joined(self.surfaces, shape, normals, 3 * width)
            yield replace(state, shape=shape, targets=targets, lines=np.stack([before, targets], axis=1))
