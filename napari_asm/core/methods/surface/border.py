"""Border refinement: a network says how far along its normal each vertex is from the border, and the mesh follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_volume import PreparedVolume, as_volume
from napari_asm.core.imaging.volume_grid import lattice
from napari_asm.core.methods.surface.network import Layers
from napari_asm.core.methods.surface.prior import Prior, pose_of, scale_of
from napari_asm.core.methods.surface.surfaces import SurfaceMesh, joined, room_for
from napari_asm.core.search.stage import State
from napari_asm.core.shapes.meshes import cross

REACH = 5
"""The network tells for this many samples on either side of a vertex whether they are short of the border."""
RING = 1.6 * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
STENCILS = (
    (1.0, np.vstack([lattice(np.arange(-7, 8), [0], [0]), [(d, *r) for d in range(-5, 6) for r in RING]])),
    (1.4, lattice(np.arange(-6, 7, 2), [-2.6, 2.6], [-2.6, 2.6])),
)
"""What the network sees: the width of a blur, and where it is sampled, as (outward, across, across) in samples.

With a wider view it learns where the few examples had their borders, rather than what borders look like.
"""
PROBES = lattice([-3, -1.5, 1.5, 3], [0], [0])
"""Where a surface's tone is taken. The first two are inside."""
COMPRESSION = 0.35
"""Flattens large differences of brightness, so that faint edges count beside strong ones."""
STIFFNESS = (4.0, 2.5, 1.5, 1.5, 1.0, 0.8, 0.7)
"""For each coarse iteration, how noisy the targets are taken to be. A stiff start keeps out of the next organ."""
N_FINE = 2
THINNED_ABOVE, THINNING = 1.2, 3
"""Stiffer iterations look at every third vertex, which tells the prior as much as all."""
N_INDEPENDENT = 150
"""A surface's targets count as this many independent ones against its prior, however many vertices it has."""
HOLD = 0.03
"""The weight with which a vertex keeps its place, where a sure target has 10. Without it the mesh would slide."""
FREEDOM = (0.05, 0.4)
"""The weight of a target against its neighbours' moves: for what the prior leaves over, and in the fine iterations."""


def normal_frames(normals: Array, frame: Array) -> Array:
    """(n, 3, 3): each normal, a tangent across the object's first axis, and one along it, as long as `frame`'s rows."""
    scale = scale_of(frame)
    across = cross(frame[:1] + 1e-4 * frame[1], normals)
    across /= np.linalg.norm(across, axis=1, keepdims=True) + 1e-12
    return np.stack([normals, across, cross(normals, across)], axis=1) * scale


def tone_of(volume: PreparedVolume, surface: SurfaceMesh, vertices: Array, normals: Array, width: float) -> Array:
    """The brightness just inside a surface, and its contrast with what is around."""
    samples = volume.level(width).patches(vertices[surface.probed], width * normals[surface.probed, None], PROBES)
    inside = np.median(samples[:, :2])
    return np.array([inside, np.abs(samples - inside).mean() + 1e-6], np.float32)


def look(
    volume: PreparedVolume,
    vertices: Array,
    steps: Array,
    width: float,
    tone: Array,
    stencils: Sequence[tuple[float, Array]],
) -> Array:
    """The stencils' samples (n, k) around vertices, relative to the surface's tone."""
    samples = np.hstack([volume.level(blur * width).patches(vertices, steps, offsets) for blur, offsets in stencils])
    return (samples - tone[0]) / tone[1]


def features_of(samples: Array, normals: Array, frame: Array, codes: Array, number: int, count: int) -> Array:
    """The network's input for vertices of the surface `number` of `count`."""
    where = np.zeros((len(codes), count, codes.shape[1]), np.float32)
    where[:, number] = codes
    facing = normals @ frame.T / scale_of(frame)
    compressed = samples / (1 + COMPRESSION * np.abs(samples))
    return np.hstack([compressed, facing, where.reshape(len(codes), -1)], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class BorderDetector:
    """One network for all `surfaces`, and for each the distance between its samples at the mean's size."""

    layers: Layers
    surfaces: tuple[SurfaceMesh, ...]
    spacings: tuple[float, ...]

    def width(self, number: int, frame: Array) -> float:
        """The distance between the samples of a surface, for an object in this frame."""
        return self.spacings[number] * float(scale_of(frame))

    def find(
        self,
        volume: PreparedVolume,
        number: int,
        vertices: Array,
        normals: Array,
        frame: Array,
        some: Array | slice = slice(None),
    ) -> tuple[Array, Array]:
        """How far outward the border is from `some` of a surface's vertices, and how unsure that is, as lengths."""
        surface, width = self.surfaces[number], self.width(number, frame)
        tone, steps = tone_of(volume, surface, vertices, normals, width), normal_frames(normals[some], frame)
        samples = look(volume, vertices[some], self.spacings[number] * steps, width, tone, STENCILS)
        features = features_of(samples, normals[some], frame, surface.codes[some], number, len(self.surfaces))
        inside = self.layers.activations(features)[-1]
        spread = np.sqrt(np.pi) * (inside * (1 - inside)).sum(axis=1)  # the deviation, were the place Gaussian
        return (inside.sum(axis=1) - REACH - 0.5) * width, spread * width


def weights_of(doubts: Array, width: float) -> Array:
    """The precision of targets, in samples. None is surer than a third of a sample."""
    return 1 / (0.1 + (doubts / width) ** 2)


@dataclass(frozen=True, eq=False)
class Border:
    """The stage that settles the surfaces on the border: first each within its own prior, then finely and freely.

    Of two organs that are apart in the examples, the one with the less clear border keeps out of the other. `caution`
    multiplies the targets' noise, since networks that learned from few examples are surer than they should be.
    """

    mean: Array
    priors: tuple[Prior, ...]
    coarse: BorderDetector
    fine: BorderDetector
    caution: float

    @property
    def name(self) -> str:
        return "Border"

    def run(self, state: State) -> Iterator[State]:
        if not state.refitting:
            yield from self.steps(state, range(len(self.priors)))

    def steps(self, state: State, numbers: Sequence[int]) -> Iterator[State]:
        """Each iteration, for the surfaces with these numbers."""
        frame = pose_of(self.mean, state.shape)[0]
        for stiffness in (*STIFFNESS, *[None] * N_FINE):
            state = self._step(state, numbers, frame, stiffness)
            yield state

    def _step(self, state: State, numbers: Sequence[int], frame: Array, stiffness: float | None) -> State:
        detector, bounds = self.coarse if stiffness else self.fine, as_volume(state.source).grid.bounds
        before, normals = state.shape, np.zeros_like(state.shape)
        some = slice(None, None, THINNING if stiffness and stiffness > THINNED_ABOVE else 1)
        found, unsure = {}, np.zeros(len(self.priors))
        for number, surface in enumerate(detector.surfaces):
            span = surface.span
            normals[span] = surface.normals(before[span])
            if number in numbers:
                found[number] = detector.find(as_volume(state.image), number, before[span], normals[span], frame, some)
                unsure[number] = np.hypot(*found[number]).mean() / detector.width(number, frame)
        shape, targets = before.copy(), before.copy()
        for number, (moves, doubts) in found.items():
            surface, width = detector.surfaces[number], detector.width(number, frame)
            span, vertices, outward = surface.span, before[surface.span], normals[surface.span]
            for other in (detector.surfaces[n].span for n in surface.apart if stiffness and unsure[n] < unsure[number]):
                room = room_for(vertices[some], before[other], normals[other], REACH * width)
                moves = np.minimum(moves, np.maximum(room, -REACH * width))
            targets[span][some] += moves[:, None] * outward[some]
            weights = np.zeros(len(vertices))
            seen = (np.clip(vertices[some], *bounds) == vertices[some]).all(axis=1)
            weights[some] = np.where(seen, weights_of(doubts, width) / self.caution**2, HOLD)
            if stiffness:
                each = N_INDEPENDENT / len(vertices) / (width * stiffness) ** 2
                vertices = self.priors[number].posterior(
                    vertices, some, outward[some], moves, weights[some] * each * some.step, HOLD * each
                )
            moves = ((targets[span] - vertices) * outward).sum(axis=1)
            weights *= FREEDOM[0] / stiffness**2 if stiffness else FREEDOM[1]
            shape[span] = surface.evened(vertices, outward) + surface.smoothed(moves, weights)[:, None] * outward
        shape = joined(detector.surfaces, shape, normals, 3 * min(detector.spacings) * float(scale_of(frame)))
        return replace(state, shape=shape, targets=targets, lines=np.stack([before, targets], axis=1))
