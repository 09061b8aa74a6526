"""Training `cascade`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array, from_complex
from napari_asm.core.methods.cascade.settings import CascadeSettings
from napari_asm.core.methods.cascade.sharpen import train_sharpen
from napari_asm.core.methods.cascade.stages import Border, Contest, Focus, Regression
from napari_asm.core.methods.cascade.tidy import learn_tidy
from napari_asm.core.methods.confidence.train import train_confidence
from napari_asm.core.methods.locate.train import OVERVIEW_RADIUS, train_locator
from napari_asm.core.methods.pins.stage import FollowPins
from napari_asm.core.methods.ribbon.train import find_ribbon, train_ribbons
from napari_asm.core.methods.shared.border import SAMPLES_PER_RADIUS, train_border
from napari_asm.core.methods.shared.object_frame import LARGEST_RADIUS
from napari_asm.core.methods.shared.prior import N_POSE_MODES, ShapePrior
from napari_asm.core.methods.shared.regressor import LevelPlan, train_regressor
from napari_asm.core.methods.shared.train_inside_map import learn_inside
from napari_asm.core.methods.shared.training_views import lay_out, make_training_views, with_maps
from napari_asm.core.progress import Progress, portion
from napari_asm.core.search.stage import Stage
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.shape_model import ShapeModel, build_shape_model
from napari_asm.core.shapes.template import Template
from napari_asm.core.threads import map_threads

N_VIEWS = 40
"""Few examples are made up to this many views by varied copies."""
COARSEST, FINEST, N_LEVELS = 0.08, 0.018, 4
"""The sample spacings of the levels, as shares of the radius: from the locator's error to the border's reach."""
FEWEST_PATCHES, MOST_PATCHES, PATCHES_PER_CONTOUR = 24, 64, 5
"""Every loose point gets a patch, and every contour a few."""
PROBE_SPACING = 0.033
"""The level nearest to this tests whether a fit comes back when pushed."""
CROWDED = 3
"""From this many contours on, a fit may settle one part off."""
N_CONTESTANTS = 36
"""The placements that are then compared."""


def run_jobs(jobs: Sequence[Callable[[], Any]], progress: Progress) -> list[Any]:
    """The results of jobs that run side by side."""
    results = []
    for result in map_threads(lambda job: job(), jobs):
        results.append(result)
        progress("Learning where to move", len(results) / len(jobs))
    return results


def train_cascade(
    data: TrainingSet, settings: CascadeSettings, progress: Progress, effort: float = 1.0
) -> tuple[ShapeModel, tuple[Stage, ...]]:
    """The examples' shape model and the stages. An `effort` under 1 gives a rougher model sooner."""
    progress("Learning the shape", 0.0)
    template, seed = data.template, settings.seed
    layout = lay_out(data, settings.mirrored, LARGEST_RADIUS)
    prior, inside = layout.prior, None
    shape_model = build_shape_model(from_complex(layout.unmirrored_in_place), max_deviations=3.0)
    if settings.locate and (ribbon := find_ribbon(data)):
        return shape_model, train_ribbons(data, ribbon, prior, seed, progress)
    wide_radius = OVERVIEW_RADIUS if template.n_landmarks > 1 else prior.radius  # one point cannot carry a scale
    views = make_training_views(data, layout, N_VIEWS, True, wide_radius, seed, portion(progress, 0.02, 0.2))
    if textures := learn_inside(template, prior, views.close, seed):
        # Texture is seen at one scale only, so the whole image is then searched at the object's.
        (inside, blind), wide_radius = textures, prior.radius
        wider = make_training_views(data, layout, N_VIEWS, False, wide_radius, seed, portion(progress, 0.25, 0.3))
        views = replace(wider, close=with_maps(views.close, blind), wide=with_maps(wider.wide, blind))

    def rng(number: int) -> np.random.Generator:
        return np.random.default_rng([seed, number])

    spacing, plans = 1 / min(prior.radius, SAMPLES_PER_RADIUS), _level_plans(template, prior, settings, effort)
    jobs: list[Callable[[], Any]] = [
        partial(train_locator, layout, views, wide_radius, inside, settings.any_rotation, effort, seed),
        lambda: (
            train_border(template, prior, views.close, len(views.close), spacing, effort, rng(0))
            if template.contours
            else None
        ),
        partial(train_sharpen, data, layout, rng(8)) if effort == 1 else lambda: None,
        *(partial(train_regressor, prior, views.close, plan, rng(1 + level)) for level, plan in enumerate(plans)),
    ]
    locator, border, sharpen, *levels = run_jobs(jobs, portion(progress, 0.3, 1.0))

    probe = min(levels, key=lambda level: abs(level.spacing - PROBE_SPACING))
    judge = train_confidence(layout, views, locator.verifier, levels, probe, inside=inside, border=border)
    stages: list[Stage] = [locator] if settings.locate else []
    stages.append(Focus(layout.frame))
    if len(template.contours) >= CROWDED:
        stages.append(Contest(prior, inside, tuple(levels[1:3]), border, locator.verifier, _placements(prior, rng(9))))
        levels = levels[2:]
    # Where the border follows, a second step of a level adds nothing.
    iterations = 1 if template.on_contour.all() and not inside else 2
    stages += [Regression(prior, inside, level, iterations) for level in levels]
    stages += [Border(prior, inside, border, 2)] if border else []
    stages += [sharpen] if sharpen else []
    stages += [
        learn_tidy(template, prior.complex_mean, layout.shapes[: layout.n_true]),
        FollowPins(prior, inside, border),
        judge,
    ]
    return shape_model, tuple(stages)


def _level_plans(template: Template, prior: ShapePrior, settings: CascadeSettings, effort: float) -> list[LevelPlan]:
    """Loose points have no border stage to follow, so their levels go down to the pixel and are trusted more."""
    n_loose, n_starts = int((~template.on_contour).sum()), int(effort * settings.n_starts)
    n_patches = int(np.clip(n_loose + PATCHES_PER_CONTOUR * len(template.contours), FEWEST_PATCHES, MOST_PATCHES))
    spacings = np.geomspace(COARSEST, max(1 / prior.radius, 0.0 if n_loose else FINEST), N_LEVELS).tolist()
    contour = LevelPlan(
        0.0,
        n_patches,
        n_starts,
        noise=1.2,
        local=0.6,
        n_outputs=int(np.clip(2 * n_patches, 48, 96)),
    )
    loose = replace(contour, noise=0.4, local=0.7, n_outputs=96)
    return [replace(loose if n_loose and level else contour, spacing=step) for level, step in enumerate(spacings)]


def _placements(prior: ShapePrior, rng: np.random.Generator) -> Array:
    """Complex shapes about the mean: moved by up to a third of the radius, resized, stretched and deformed."""
    mean, (size, stretch, rows, cols) = prior.complex_mean, rng.standard_normal((4, N_CONTESTANTS, 1))
    modes = (prior.modes * prior.deviations[:, None])[N_POSE_MODES:]
    deformed = 0.5 * rng.standard_normal((N_CONTESTANTS, len(modes))) @ modes
    return (
        mean * (1 + 0.07 * size) + 0.05 * stretch * mean.conj() + prior.radius * (0.08 * rows + 0.14j * cols) + deformed
    )
