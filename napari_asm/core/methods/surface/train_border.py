"""Training the border's network, on meshes that are as wrong as the stage before leaves them."""

from collections.abc import Sequence

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.deformations import farthest_points, squared_distances
from napari_asm.core.imaging.volume_grid import Grid, lattice
from napari_asm.core.methods.surface.border import (
    OFFSETS,
    REACH,
    STENCILS,
    BorderDetector,
    Surface,
    features_of,
    look,
    normal_frames,
    tone_of,
)
from napari_asm.core.methods.surface.network import BATCH, train_layers
from napari_asm.core.methods.surface.prior import Prior, learn_prior, mean_shape, pose_of, radius_of, scale_of
from napari_asm.core.methods.surface.training_views import TrainingView, distortions
from napari_asm.core.shapes.meshes import vertex_normals
from napari_asm.core.shapes.template import Template

N_CODES, MOST_CODES = 12, 64
"""Stretches that the network tells apart, on one surface and on all."""
PER_MESH = 250
"""The vertices sampled from each disturbed mesh."""
EPOCHS = 4
WARP, SPIN, GAMMA, DROP, FIELD = 1.1, 0, 0.12, 0.4, 0.1
TURN, STRETCH, GAIN, SHIFT, GRAIN, WOBBLE = 0.15, 0.12, 0.2, 0.2, 0.1, 1.5
LINE = lattice(np.arange(-REACH - 1, REACH + 1.1, 0.5), [0], [0])


def learn_surfaces(template: Template, views: Sequence[TrainingView], voxel: float) -> tuple[Surface, ...]:
    """Each surface's prior, codes and contacts."""
    each = max(min(N_CODES, MOST_CODES // len(template.regions)), 2)
    surfaces = []
    for number, (part, span) in enumerate(template.regions):
        shown = [view for view in views if view.masks[number] is not None] or views
        shapes = np.array([view.shape[span] for view in shown])
        mean = mean_shape(shapes)
        radius = radius_of(mean)
        places = np.hstack([mean, 0.3 * radius * vertex_normals(mean, part.triangles)])
        distances = squared_distances(places, places[np.resize(farthest_points(places, each), each)])
        codes = np.zeros((len(mean), len(template.regions), each), np.float32)
        codes[:, number] = np.exp(-distances / distances.min(axis=1).max())
        touches = np.zeros(len(mean))
        for view, shape in zip(shown, shapes, strict=True):
            beside = shape + voxel * vertex_normals(shape, part.triangles)
            touches += sum(mask.at(beside) > 0.5 for n, mask in enumerate(view.masks) if mask and n != number)
        contacts = np.flatnonzero(touches > 0.6 * len(shapes))
        prior = learn_prior(shapes, mean, radius)
        surfaces.append(Surface(span.start, part.triangles, prior, codes.reshape(len(mean), -1), contacts))
    return tuple(surfaces)


def _labels(mask: Grid, vertices: Array, steps: Array, warp) -> Array:
    """For each of the offsets from each vertex, whether it is short of the nearest place where its line leaves the mask."""
    values = mask.patches(vertices, steps, warp(LINE)) - 0.5
    before, after = values[:, :-1], values[:, 1:]
    leaves = (before > 0) & (after <= 0)
    places = np.where(leaves, LINE[:-1, 0] + 0.5 * before / np.where(leaves, before - after, 1), np.inf)
    border = places[np.arange(len(places)), np.abs(places).argmin(axis=1)]
    border[~leaves.any(axis=1) & (values[:, -1] <= 0)] = -np.inf
    return np.clip(border[:, None] - OFFSETS + 0.5, 0, 1).astype(np.float32)


def _wrong_meshes(
    surface: Surface, truth: Array, others: Sequence[Array], width: float, count: int, rng: np.random.Generator
) -> Array:
    """(count, n, 3): the true mesh with its detail swapped for other examples', and smoothly displaced by samples."""
    fields = surface.prior.fields
    smooth = truth
    for _ in range(6):
        smooth = surface.means @ smooth
    fitting = np.linalg.solve(fields @ fields.T + len(truth) / 12 * width**2 * np.eye(len(fields)), fields)
    meshes = []
    for _ in range(count):
        other = others[rng.integers(len(others))] if others else smooth
        other = other - other.mean(axis=0)
        frame, centre = pose_of(other, truth)
        left = truth - other @ frame - centre
        left -= fields.T @ (fitting @ left)
        base = truth + rng.uniform() * (smooth - truth)
        meshes.append(base - left * min(rng.uniform(0, 1.3), 1, 2.5 * width / (radius_of(left) + 1e-30)))
    return np.array(meshes) + surface.prior.draw(count, rng) * width * WOBBLE * rng.uniform(0.3, 2, (count, 1, 1))


def train_border(
    prior: Prior,
    surfaces: Sequence[Surface],
    views: Sequence[TrainingView],
    spacings: tuple[float, ...],
    n_steps: int,
    rng: np.random.Generator,
) -> BorderDetector:
    """Learn in `n_steps` batches. Distorting the stencils and their brightness stands in for warped copies."""
    features, labels = [], []
    for number, (surface, spacing) in enumerate(zip(surfaces, spacings, strict=True)):
        shown = [(view, mask) for view in views if (mask := view.masks[number]) is not None]
        wanted = n_steps * BATCH / EPOCHS / len(surfaces) / max(len(shown), 1)
        count = int(np.ceil(wanted / PER_MESH))
        for view, mask in shown:
            frame = prior.pose(view.shape)[0]
            width, others = spacing * float(scale_of(frame)), [v.shape[surface.span] for v, _ in shown if v is not view]
            for mesh in _wrong_meshes(surface, view.shape[surface.span], others, width, count, rng):
                normals = vertex_normals(mesh, surface.faces)
                mesh += normals * width * rng.normal(0, 0.5)
                tone = tone_of(view.close, mesh[surface.probed], width * normals[surface.probed, None], width)
                some = rng.integers(len(mesh), size=int(np.ceil(wanted / count)))
                steps = distortions(rng, some.shape, TURN, STRETCH) @ normal_frames(normals[some], frame) * spacing
                vertices = mesh[some] + (rng.normal(0, 0.7, (len(some), 1, 3)) @ steps)[:, 0]
                waves = rng.normal(0, 1, (3, 8)) * np.repeat([0.4, 0.15], 4)
                phases, sizes = rng.uniform(0, 7, 8), rng.normal(0, WARP, (8, 3)) * np.repeat([0.3, 0.8], 4)[:, None]
                warp = lambda x: x + (np.sin(x @ waves + phases) - np.sin(phases)) @ sizes
                if SPIN:
                    a = rng.normal(0, SPIN, len(some))[:, None]
                    steps = np.stack([steps[:, 0], np.cos(a) * steps[:, 1] + np.sin(a) * steps[:, 2], np.cos(a) * steps[:, 2] - np.sin(a) * steps[:, 1]], 1)
                samples = look(view.close, vertices, steps, width, tone, warp)
                if GAMMA:
                    samples += GAMMA * rng.standard_normal((len(some), 1), np.float32) * np.minimum(np.abs(samples), 2)
                if FIELD:
                    o = np.vstack([x for _, x in STENCILS])
                    samples += (rng.normal(0, FIELD / 2, (len(some), 8)) @ np.sin(o @ waves + phases).T).astype(np.float32)
                gain, shift, grain = rng.standard_normal((3, len(some), 1), np.float32)
                samples = samples * np.exp(GAIN * gain) + SHIFT * shift
                samples += GRAIN * 3.5 * grain * (rng.random(samples.shape, np.float32) - 0.5)
                facing = normals[some] @ frame.T / scale_of(frame)
                features.append(features_of(samples, facing, surface.codes[some] * (rng.random((len(some), 1)) > DROP)))
                labels.append(_labels(mask, vertices, steps, warp))
    return BorderDetector(train_layers(np.concatenate(features), np.concatenate(labels), n_steps, rng), spacings)
