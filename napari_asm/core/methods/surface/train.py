"""Training `surface`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.deformations import farthest_points
from napari_asm.core.methods.surface.border import Border
from napari_asm.core.methods.surface.confidence import train_confidence
from napari_asm.core.methods.surface.detector import N_ROTATIONS, rotations_to_try, train_detector
from napari_asm.core.methods.surface.locator import Focus, Locator
from napari_asm.core.methods.surface.pins import FollowPins
from napari_asm.core.methods.surface.prior import learn_prior, mean_shape
from napari_asm.core.methods.surface.recovery import Recovery
from napari_asm.core.methods.surface.regression import Regression, train_regressor
from napari_asm.core.methods.surface.settings import SurfaceSettings
from napari_asm.core.methods.surface.train_border import learn_surfaces, train_border
from napari_asm.core.methods.surface.training_views import Framing, make_view, with_faded_copies
from napari_asm.core.methods.surface.verifier import train_verifier
from napari_asm.core.progress import Progress
from napari_asm.core.search.stage import Stage
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.shape_model import ShapeModel, build_shape_model
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import rms_radius
from napari_asm.core.threads import map_threads

MOST_VIEWS = 60
"""The examples from which the appearance is learned, which bounds the memory. The prior learns from all."""
N_READERS = 2
"""Whole volumes that are in memory at once."""
PATCHES_PER_SURFACE, SURFACE_PATCHES, LOOSE_PATCHES = 24, 64, 200
"""The most places at which the regressors look: on one surface, on all, and at loose points."""
SMALLEST_RADIUS, SMALLEST_LOOSE_RADIUS = 4, 12
"""In voxels. Points that lie closer together are found by what is around them."""
OVERVIEW, MARGIN, COARSEST = 0.1, 0.9, 0.22
"""Shares of the radius: the whole volume's sample spacing, the close view's margin, the first regressor's spacing."""
LEVEL_RATIO = 1.6
LAST_LOOSE, LAST_SURFACE, COARSE_BORDER, FINE_BORDER = (0.02, 1.1), (0.14, 1.3), (1 / 12, 0.8), (1 / 32, 0.55)
"""Sample spacings, as a share of the radius but at least so many voxels: of the last regressor, and the networks."""
N_STARTS, FEWEST_STARTS, N_STEPS = 1000, 300, 1800
"""At an `effort` of 1: the starts that a regressor learns from, and a network's batches."""


def _patches(template: Template, mean: Array) -> Array:
    """The landmarks at which the regressors look: the loose points, and a few spread over each surface."""
    each = int(np.clip(SURFACE_PATCHES // max(len(template.regions), 1), 3, PATCHES_PER_SURFACE))
    loose = np.flatnonzero(template.is_fixed)
    spread = [span.start + farthest_points(mean[span], each) for _, span in template.regions]
    return np.concatenate([*spread, loose[farthest_points(mean[loose], LOOSE_PATCHES)] if len(loose) else loose])


def _spacing(rule: tuple[float, float], radius: float, voxel: float) -> float:
    return float(max(rule[0] * radius, rule[1] * voxel))


def _regression_spacings(template: Template, mean: Array, radius: float, voxel: float) -> list[float]:
    """From coarse to fine. Loose points have no border stage to follow, so for them the levels go on to the voxels."""
    if template.is_fixed.any():
        last = _spacing(LAST_LOOSE, radius, voxel)
    else:
        last = _spacing(LAST_SURFACE, float(np.median([rms_radius(mean[span]) for span in template.slices])), voxel)
    first = max(COARSEST * radius, last * LEVEL_RATIO)
    return np.geomspace(first, last, 1 + round(np.log(first / last) / np.log(LEVEL_RATIO) + 0.2)).tolist()


def train_surface(
    data: TrainingSet, settings: SurfaceSettings, progress: Progress
) -> tuple[ShapeModel, tuple[Stage, ...]]:
    """The shape model and the stages for a 3-D template."""
    progress("Learning the shape", 0.0)
    template, shapes, spans = data.template, data.shapes, [span for _, span in data.template.regions]
    voxel = float(np.median([min(example.pixel_size or (1.0,)) for example in data.examples]))
    mean = mean_shape(shapes)
    radius = max(float(rms_radius(mean)), (SMALLEST_RADIUS if spans else SMALLEST_LOOSE_RADIUS) * voxel)
    patches, spacings = _patches(template, mean), _regression_spacings(template, mean, radius, voxel)
    prior = learn_prior(
        shapes, mean, radius, spans if len(template.parts) > 1 else (), patches[template.is_fixed[patches]]
    )
    borders = [
        tuple(_spacing(rule, float(rms_radius(mean[span])), voxel) for span in spans)
        for rule in (COARSE_BORDER, FINE_BORDER)
    ]
    framing = Framing(mean, OVERVIEW * radius, min([spacings[-1], *borders[1]]), MARGIN * radius)

    examples, chosen = [], np.unique(np.linspace(0, len(data) - 1, MOST_VIEWS).round().astype(int)).tolist()
    for view in map_threads(lambda n: make_view(template, framing, data.examples[n], shapes[n]), chosen, N_READERS):
        examples.append(view)
        progress("Reading the examples", 0.2 * len(examples) / len(chosen))
    views = with_faded_copies(examples, np.random.default_rng(settings.seed))

    surfaces, priors = learn_surfaces(template, examples, voxel) if spans else ((), ())
    n_starts, n_steps = max(int(N_STARTS * min(settings.effort, 3)), FEWEST_STARTS), int(N_STEPS * settings.effort)
    n_steps = int(n_steps * max(len(examples) / 5, 1) ** (1 / 3))  # more examples hold more to learn
    rotations = rotations_to_try(prior.pose(shapes)[0], settings.any_rotation)
    jobs: list[Callable[[np.random.Generator], Any]] = [
        *(partial(train_border, mean, surfaces, priors, views, own, n_steps) for own in borders if surfaces),
        *(partial(train_regressor, prior, views, patches, spacing, n_starts) for spacing in spacings),
        partial(train_detector, prior, views, rotations),
        partial(train_verifier, mean, examples, patches, spacings[1]),
        partial(train_verifier, mean, examples, patches, spacings[-1]),
    ]
    results = []
    for result in map_threads(lambda n: jobs[n](np.random.default_rng([settings.seed, n])), range(len(jobs))):
        results.append(result)
        progress("Learning where to move", 0.2 + 0.8 * len(results) / len(jobs))
    coarse, fine = results[:2] if surfaces else (None, None)
    *regressors, detector, wide, close = results[2 if surfaces else 0 :]

    stages: list[Stage] = [Locator(prior, framing, detector, tuple(regressors[:2]), wide)] if settings.locate else []
    stages += [Focus(framing), Regression(prior, tuple(regressors[int(settings.locate) :]))]
    confidence = train_confidence(template, examples, radius, voxel, wide, close, coarse)
    if coarse and fine:
        stages.append(border := Border(mean, priors, coarse, fine, 1 + 0.3 / len(examples)))
        stages += (
            [Recovery(prior, border, confidence, len(rotations) == N_ROTATIONS)] if len(template.parts) > 1 else []
        )
    stages += [confidence, FollowPins(mean, radius, coarse)]
    return build_shape_model(shapes, max_deviations=3.0), tuple(stages)
