"""Training the border's network, on meshes that are as wrong as the stage before leaves them."""

from collections.abc import Iterator, Sequence

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.deformations import farthest_points, squared_distances
from napari_asm.core.imaging.volume_grid import Grid, lattice
from napari_asm.core.methods.shared.mlp import BATCH
from napari_asm.core.methods.surface.border import (
    REACH,
    STENCILS,
    BorderDetector,
    features_of,
    look,
    normal_frames,
    tone_of,
)
from napari_asm.core.methods.surface.network import train_layers
from napari_asm.core.methods.surface.prior import Prior, learn_prior, mean_shape, pose_of, scale_of
from napari_asm.core.methods.surface.surfaces import SurfaceMesh
from napari_asm.core.methods.surface.training_views import TrainingView, distortions
from napari_asm.core.shapes.meshes import vertex_normals
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import rms_radius

N_CODES, MOST_CODES = 12, 64
"""Stretches that the network tells apart, on one surface and on all. With more it learns the examples by heart."""
UNCODED = 0.4
"""The share of the samples whose stretch it is not told, so that it learns what all borders have in common."""
TOUCHING = 0.06
"""Surfaces with less than this share of their vertices at each other count as apart."""
PER_MESH = 400
"""The vertices sampled from each wrong mesh."""
EPOCHS = 4
WOBBLE, JITTER = 1.5, 0.7
"""In samples: a wrong mesh's smooth displacement, and that of each vertex by itself."""
TURN, STRETCH = 0.13, 0.11
"""See `distortions`. With more, or with more wobble, a model from one example gets worse again."""
WAVE_NUMBERS, WAVE_HEIGHTS = np.repeat([0.4, 0.15], 4), np.repeat([0.33, 0.9], 4)
"""The sine waves that bend a stencil, in samples. They vary the thickness of the layers at a border."""
TONE_NOISE = np.array([0.2, 0.2, 0.12, 0.35], np.float32)
"""The deviations of a sample's gain, offset and gamma, and the range of its grain, in units of the contrast."""
SHADING = 0.05
"""The height of the same waves as changes of brightness."""
LINE = lattice(np.arange(-REACH - 1, REACH + 1.1, 0.5), [0], [0])
"""Where the true border is looked for."""


def learn_surfaces(
    template: Template, views: Sequence[TrainingView], voxel: float
) -> tuple[tuple[SurfaceMesh, ...], tuple[Prior, ...]]:
    """Each surface, and its prior, from the examples that show it."""
    n_codes = max(min(N_CODES, MOST_CODES // len(template.regions)), 1)
    surfaces, priors = [], []
    for number, (part, span) in enumerate(template.regions):
        shown = [view for view in views if view.masks[number]] or views
        shapes = np.array([view.shape[span] for view in shown])
        mean = mean_shape(shapes)
        radius = float(rms_radius(mean))
        places = np.hstack([mean, 0.3 * radius * vertex_normals(mean, part.triangles)])
        distances = squared_distances(places, places[np.resize(farthest_points(places, n_codes), n_codes)])
        codes = np.exp(-distances / (distances.min(axis=1).max() + 1e-30)).astype(np.float32)
        touches = np.zeros(len(mean))
        for view, shape in zip(shown, shapes, strict=True):
            beside = shape + voxel * vertex_normals(shape, part.triangles)
            touches += sum(mask.at(beside) > 0.5 for other, mask in enumerate(view.masks) if mask and other != number)
        apart = tuple(n for n in range(len(template.regions)) if n != number and _apart(template, views, number, n))
        contacts = np.flatnonzero(touches > 0.6 * len(shown))
        surfaces.append(SurfaceMesh(span.start, part.triangles, radius, codes, contacts, apart))
        priors.append(learn_prior(shapes, mean, radius))
    return tuple(surfaces), tuple(priors)


def _apart(template: Template, views: Sequence[TrainingView], first: int, second: int) -> bool:
    """Whether two surfaces touch at most here and there in the examples, so that neither lies on or in the other."""
    shares = [
        (mask.at(view.shape[template.regions[one][1]]) > 0.1).mean()
        for view in views
        for one, other in ((first, second), (second, first))
        if (mask := view.masks[other])
    ]
    return bool(np.mean(shares or 0) < TOUCHING)


def border_labels(mask: Grid, vertices: Array, steps: Array, line: Array) -> Array:
    """For each step from each vertex, whether it is short of the nearest place where `line` leaves the mask."""
    values = mask.patches(vertices, steps, line) - 0.5
    before, after = values[:, :-1], values[:, 1:]
    leaves = (before > 0) & (after <= 0)
    places = np.where(leaves, LINE[:-1, 0] + 0.5 * before / np.where(leaves, before - after, 1), np.inf)
    border = places[np.arange(len(places)), np.abs(places).argmin(axis=1)]
    border[~leaves.any(axis=1) & (values[:, -1] <= 0)] = -np.inf
    return np.clip(border[:, None] - np.arange(-REACH, REACH + 1) + 0.5, 0, 1).astype(np.float32)


def _wrong_meshes(
    surface: SurfaceMesh,
    prior: Prior,
    truth: Array,
    others: Sequence[Array],
    width: float,
    count: int,
    rng: np.random.Generator,
) -> Iterator[Array]:
    """The true mesh with its detail swapped for another example's, and smoothly displaced by a few samples."""
    fields, smooth = prior.fields, truth
    for _ in range(6):
        smooth = surface.means @ smooth
    inverse = np.linalg.inv(fields @ fields.T + len(truth) / 12 * width**2 * np.eye(len(fields))).astype(np.float32)
    for wobble in prior.draw(count, rng) * width * WOBBLE * rng.uniform(0.3, 2, (count, 1, 1)):
        other = others[int(rng.integers(len(others)))]
        other = other - other.mean(axis=0)
        frame, centre = pose_of(other, truth)
        detail = (truth - other @ frame - centre).astype(np.float32)
        detail -= fields.T @ (inverse @ (fields @ detail))
        share = min(rng.uniform(0, 1.3), 1, 2.5 * width / (rms_radius(detail) + 1e-30))
        yield truth + rng.uniform() * (smooth - truth) - share * detail + wobble


def _samples(
    view: TrainingView,
    mask: Grid,
    vertices: Array,
    steps: Array,
    width: float,
    tone: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Samples and labels at the vertices. Bending the stencils and their brightness stands in for other examples."""
    steps = distortions(rng, (len(steps),), TURN, STRETCH) @ steps
    vertices = vertices + (rng.normal(0, JITTER, (len(steps), 1, 3)) @ steps)[:, 0]
    numbers, phases = rng.standard_normal((3, 8)) * WAVE_NUMBERS, rng.uniform(0, 2 * np.pi, 8)
    heights = rng.standard_normal((8, 3)) * WAVE_HEIGHTS[:, None]

    def waves(offsets: Array) -> Array:
        return np.sin(offsets @ numbers + phases) - np.sin(phases)

    bent = [(blur, offsets + waves(offsets) @ heights) for blur, offsets in STENCILS]
    samples = look(view.close, vertices, steps, width, tone, bent)
    gain, offset, gamma, grain = TONE_NOISE[:, None, None] * rng.standard_normal((4, len(steps), 1), np.float32)
    samples += gamma * np.minimum(np.abs(samples), 2)
    samples += rng.normal(0, SHADING, (len(steps), 8)) @ waves(np.vstack([offsets for _, offsets in STENCILS])).T
    samples = samples * np.exp(gain) + offset + grain * (rng.random(samples.shape, np.float32) - 0.5)
    return samples, border_labels(mask, vertices, steps, LINE + waves(LINE) @ heights)


def train_border(
    mean: Array,
    surfaces: tuple[SurfaceMesh, ...],
    priors: Sequence[Prior],
    views: Sequence[TrainingView],
    spacings: tuple[float, ...],
    n_steps: int,
    rng: np.random.Generator,
) -> BorderDetector:
    """Learn the borders of all surfaces, in `n_steps` batches."""
    features, labels = [], []
    for number, (surface, prior, spacing) in enumerate(zip(surfaces, priors, spacings, strict=True)):
        shown = [(view, mask) for view in views if (mask := view.masks[number])]
        wanted = n_steps * BATCH / EPOCHS / len(surfaces) / max(len(shown), 1)
        count, truths = int(np.ceil(wanted / PER_MESH)), [view.shape[surface.span] for view, _ in shown]
        for (view, mask), truth in zip(shown, truths, strict=True):
            frame = pose_of(mean, view.shape)[0]
            width = spacing * float(scale_of(frame))
            for mesh in _wrong_meshes(surface, prior, truth, truths, width, count, rng):
                normals, some = surface.normals(mesh), rng.integers(len(mesh), size=int(np.ceil(wanted / count)))
                mesh += normals * width * rng.normal(0, 0.5)
                tone, steps = tone_of(view.close, surface, mesh, normals, width), normal_frames(normals[some], frame)
                samples, inside = _samples(view, mask, mesh[some], spacing * steps, width, tone, rng)
                codes = surface.codes[some] * (rng.random((len(some), 1)) > UNCODED)
                features.append(features_of(samples, normals[some], frame, codes, number, len(surfaces)))
                labels.append(inside)
    layers = train_layers(np.concatenate(features), np.concatenate(labels), n_steps, rng)
    return BorderDetector(layers, surfaces, spacings)
