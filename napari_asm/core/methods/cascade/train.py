"""Training `cascade`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from napari_asm.core.arrays import from_complex
from napari_asm.core.methods.cascade.settings import CascadeSettings
from napari_asm.core.methods.cascade.stages import Border, Focus, Regression
from napari_asm.core.methods.confidence import train_confidence
from napari_asm.core.methods.locate.train import OVERVIEW_RADIUS, assemble_locator, locator_jobs
from napari_asm.core.methods.pins.stage import FollowPins
from napari_asm.core.methods.shared.border import train_border
from napari_asm.core.methods.shared.object_frame import LARGEST_RADIUS
from napari_asm.core.methods.shared.regressor import train_regressor
from napari_asm.core.methods.shared.train_inside_map import learn_inside
from napari_asm.core.methods.shared.training_views import lay_out, make_training_views, with_maps
from napari_asm.core.progress import Progress, portion
from napari_asm.core.search.stage import Stage
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.shape_model import ShapeModel, build_shape_model
from napari_asm.core.threads import map_threads

N_VIEWS = 40
COARSEST = 0.08
N_LEVELS = 4
N_PATCHES = 24
PROBE_SPACING = 0.033
BORDER_SAMPLES_PER_RADIUS = 80
CONTOUR, LOOSE = (0.6, 0.7), (0.7, 0.25)
"""The local regressors' share, and a level's error in sample spacings. Loose points have no border stage to follow."""


def run_jobs(jobs: Sequence[Callable[[], Any]], progress: Progress) -> list[Any]:
    results = []
    for result in map_threads(lambda job: job(), jobs):
        results.append(result)
        progress("Learning where to move", len(results) / len(jobs))
    return results


def train_cascade(
    data: TrainingSet, settings: CascadeSettings, progress: Progress
) -> tuple[ShapeModel, tuple[Stage, ...]]:
    progress("Learning the shape", 0.0)
    template, seed = data.template, settings.seed
    layout = lay_out(data, settings.mirrored, LARGEST_RADIUS)
    prior, inside = layout.prior, None
    wide_radius = OVERVIEW_RADIUS if template.n_landmarks > 1 else prior.radius  # one point cannot carry a scale
    lessons = make_training_views(data, layout, N_VIEWS, True, wide_radius, seed, portion(progress, 0.02, 0.2))
    close, wide = lessons.close, lessons.wide
    if textures := learn_inside(template, prior, close, seed):
        # Texture is seen at one scale only, so the whole image is then searched at the object's.
        (inside, blind), wide_radius = textures, prior.radius
        wide = make_training_views(data, layout, N_VIEWS, False, wide_radius, seed, portion(progress, 0.25, 0.3)).wide
        close, wide = with_maps(close, blind), with_maps(wide, blind)

    coarse_jobs = locator_jobs(layout, wide, wide_radius, seed)
    coarse = run_jobs(coarse_jobs, portion(progress, 0.3, 0.5))
    jobs: list[Callable[[], Any]] = [
        partial(
            assemble_locator,
            layout,
            wide,
            wide_radius,
            lessons.image_sizes,
            inside,
            coarse,
            settings.any_rotation,
            seed,
        )
    ]
    if template.on_contour.any():
        spacing = 1 / min(prior.radius, BORDER_SAMPLES_PER_RADIUS)
        jobs.append(partial(train_border, template, prior, close, spacing, np.random.default_rng([seed, 0])))
    n_loose = int((~template.on_contour).sum())
    n_patches = int(np.clip(n_loose + 5 * len(template.contours), N_PATCHES, 64))
    finest = max(1 / prior.radius, 0.0 if n_loose else 0.018)
    for level, spacing in enumerate(np.geomspace(COARSEST, finest, N_LEVELS).tolist()):
        rng = np.random.default_rng([seed, 1 + level])
        jobs.append(
            partial(
                train_regressor,
                prior,
                close,
                spacing,
                n_patches,
                settings.n_starts,
                *(LOOSE if n_loose and level else CONTOUR),
                rng,
            )
        )
    locator, *levels = run_jobs(jobs, portion(progress, 0.5, 1.0))
    border = levels.pop(0) if template.on_contour.any() else None

    probe = min(levels, key=lambda level: abs(level.spacing - PROBE_SPACING))
    judge = train_confidence(prior, close[: len(lessons.image_sizes)], inside, locator.verifier, probe, None)
    stages: list[Stage] = [locator] if settings.locate else []
    stages += [Focus(layout.frame), *(Regression(prior, inside, level) for level in levels)]
    stages += [Border(prior, inside, border)] if border else []
    stages += [FollowPins(prior, inside, border), judge]
    return build_shape_model(from_complex(layout.unmirrored_in_place), max_deviations=3.0), tuple(stages)
