"""Training `surface`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.deformations import farthest_points
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.imaging.prepared_volume import PreparedVolume, prepare_volume
from napari_asm.core.imaging.volume_grid import Grid
from napari_asm.core.methods.surface.border import Border
from napari_asm.core.methods.surface.confidence import Confidence
from napari_asm.core.methods.surface.detector import rotations_to_try, train_detector
from napari_asm.core.methods.surface.locator import OVERVIEW, Focus, Locator, close_view, train_verifier
from napari_asm.core.methods.surface.pins import FollowPins
from napari_asm.core.methods.surface.prior import Prior, learn_prior, mean_shape, radius_of, scale_of
from napari_asm.core.methods.surface.regression import Regression, train_regressor
from napari_asm.core.methods.surface.settings import SurfaceSettings
from napari_asm.core.methods.surface.train_border import learn_surfaces, train_border
from napari_asm.core.methods.surface.training_views import TrainingView
from napari_asm.core.progress import Progress
from napari_asm.core.search.stage import Stage
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.shape_model import ShapeModel, build_shape_model
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import voxelise
from napari_asm.core.threads import map_threads

MOST_VIEWS = 60
COARSEST, LEVEL_RATIO = 0.22, 1.6
N_STARTS, N_STEPS = 1000, 1800
COARSE_BORDER, FINE_BORDER = (1 / 12, 0.8), (1 / 32, 0.55)
ITER = (4, 2)
FEWEST_VOXELS = 12


def _patches(template: Template, mean: Array) -> Array:
    """The landmarks at which the regressors look: every loose point, and a few spread over each surface."""
    each = int(np.clip(64 // max(len(template.regions), 1), 4, 24))
    counts = [each if part.is_surface else 200 for part in template.parts]
    return np.concatenate([s.start + farthest_points(mean[s], n) for s, n in zip(template.slices, counts, strict=True)])


def _view(data: TrainingSet, prior: Prior, finest: float, number: int) -> TrainingView:
    example, shape = data.examples[number], data.shapes[number]
    volume, masks = example.prepared(), []
    assert isinstance(volume, PreparedVolume)
    for part, span in data.template.regions:
        voxels = (example.voxels or {}).get(part.name) or voxelise(
            example.shape[span], part.triangles, volume.input_shape
        )
        if not voxels.count or not present(example.shape[span]).all():
            masks.append(None)
            continue
        low = np.maximum(np.subtract(voxels.origin, 2), 0)
        high = np.minimum(np.add(voxels.origin, voxels.mask.shape) + 2, volume.input_shape)
        corners = transform(volume.from_input, np.array([low, high - 1]))
        values = prepare_volume(voxels.dense(high - low, low), None, example.direction).raw
        masks.append(Grid(values, corners.min(axis=0), volume.grid.step).reduced(0.8 * finest))
    whole = volume.view_of(OVERVIEW * prior.radius * float(scale_of(prior.pose(shape)[0])))
    close = close_view(volume, prior, shape, finest)
    return TrainingView(whole, close, volume.grid.bounds, shape, data.visible[number], tuple(masks))


def train_surface(
    data: TrainingSet, settings: SurfaceSettings, progress: Progress
) -> tuple[ShapeModel, tuple[Stage, ...]]:
    """The shape model and the stages for a 3-D template."""
    progress("Learning the shape", 0.0)
    template, shapes = data.template, data.shapes
    voxel = float(np.median([min(example.pixel_size or (1.0,)) for example in data.examples]))
    mean = mean_shape(shapes)
    radius = max(radius_of(mean), (4 if template.regions else FEWEST_VOXELS) * voxel)
    spans = [span for _, span in template.regions]
    loose = np.flatnonzero(template.is_fixed)
    prior = learn_prior(shapes, mean, radius, spans if len(template.parts) > 1 else (), loose[:200].tolist())
    radii = [radius_of(mean[span]) for span in spans]
    borders = [tuple(max(share * own, least * voxel) for own in radii) for share, least in (COARSE_BORDER, FINE_BORDER)]
    last = max(1.1 * voxel, radius / 50) if len(loose) else max(1.3 * voxel, 0.14 * float(np.median(radii)))
    first = max(COARSEST * radius, last * LEVEL_RATIO)
    spacings = np.geomspace(first, last, 1 + int(np.ceil(np.log(first / last) / np.log(LEVEL_RATIO) - 0.3))).tolist()
    finest = min([last, *borders[1]])

    views = []
    chosen = np.unique(np.linspace(0, len(data) - 1, MOST_VIEWS).round().astype(int)).tolist()
    for view in map_threads(partial(_view, data, prior, finest), chosen, 2):
        views.append(view)
        progress("Reading the examples", 0.2 * len(views) / len(chosen))

    surfaces, patches = learn_surfaces(template, views, voxel) if spans else (), _patches(template, mean)
    n_starts, n_steps = max(int(N_STARTS * settings.effort), 300), int(N_STEPS * settings.effort)
    rotations = rotations_to_try(prior.pose(shapes)[0], settings.any_rotation)
    jobs: list[Callable[[np.random.Generator], Any]] = [
        *(partial(train_border, prior, surfaces, views, own, n_steps) for own in borders if surfaces),
        *(partial(train_regressor, prior, views, patches, spacing, n_starts) for spacing in spacings),
        partial(train_detector, prior, views, rotations),
        partial(train_verifier, prior, views, patches, spacings[1]),
    ]
    results = []
    for result in map_threads(lambda n: jobs[n](np.random.default_rng([settings.seed, n])), range(len(jobs))):
        results.append(result)
        progress("Learning where to move", 0.2 + 0.8 * len(results) / len(jobs))
    *regressors, detector, verifier = results[2 if surfaces else 0 :]
    coarse, fine = results[:2] if surfaces else (None, None)

    stages: list[Stage] = [Locator(prior, detector, tuple(regressors[:2]), verifier)] if settings.locate else []
    stages += [Focus(prior, finest), *(Regression(prior, level) for level in regressors[int(settings.locate) :])]
    if surfaces:
        stages += [Border(prior, surfaces, coarse, ITER[0], True), Border(prior, surfaces, fine, ITER[1], False)]
    stages += [FollowPins(prior, surfaces, coarse), Confidence(prior, surfaces, coarse, regressors[-1], verifier)]
    return build_shape_model(shapes, max_deviations=3.0), tuple(stages)
