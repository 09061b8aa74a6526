"""The cascade's locator, pins and confidence, put around the stages of another method."""

from collections.abc import Callable
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.methods import Settings
from napari_asm.core.methods.cascade.stages import Focus
from napari_asm.core.methods.cascade.train import run_jobs
from napari_asm.core.methods.confidence.train import train_confidence
from napari_asm.core.methods.locate.train import OVERVIEW_RADIUS, train_locator
from napari_asm.core.methods.locate.verifier import train_verifier
from napari_asm.core.methods.pins.stage import FollowPins
from napari_asm.core.methods.shared.object_frame import LONE_POINT, ObjectFrame
from napari_asm.core.methods.shared.regressor import LabelledView, LevelPlan, disturbed, train_regressor
from napari_asm.core.methods.shared.training_views import lay_out, make_training_views
from napari_asm.core.progress import Progress, portion
from napari_asm.core.search.stage import Stage
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.shape_model import ShapeModel

Trained = tuple[ShapeModel, tuple[Stage, ...]]
N_VIEWS = 20
"""Half the cascade's, since these views only serve to judge a fit."""
PROBE = LevelPlan(spacing=0.04, n_patches=12, n_starts=600, noise=0.5)
"""The level that tests whether a fit comes back when pushed."""


def train_wrapped(
    trainer: Callable[[TrainingSet, Any, Progress], Trained], data: TrainingSet, settings: Settings, progress: Progress
) -> Trained:
    """Run `trainer`, and add the shared stages to its own."""
    locate, seed = settings.locate or settings.any_rotation or settings.mirrored, settings.seed
    split = 0.6 if locate else 0.9
    shape_model, stages = trainer(data, settings, portion(progress, 0, split))
    layout = lay_out(data, settings.mirrored, OVERVIEW_RADIUS)
    prior, rngs = layout.prior, [np.random.default_rng([seed, n]) for n in range(2)]
    wide_radius = OVERVIEW_RADIUS if locate else None
    views = make_training_views(data, layout, N_VIEWS, True, wide_radius, seed, portion(progress, split, split + 0.05))

    def rivals(truth: LabelledView, count: int) -> Array:
        middle = truth.shape - truth.shape.mean() + complex(*truth.scene.shape) / 2
        return disturbed(prior, np.tile(middle, (count, 1)), 0.25, rngs[0])

    jobs: list[Callable[[], Any]] = [
        lambda: train_verifier(prior, views.close[:40], (), None, rivals, rngs[0]),
        lambda: train_regressor(prior, views.close, PROBE, rngs[1]),
        lambda: locate and train_locator(layout, views, OVERVIEW_RADIUS, None, settings.any_rotation, 1.0, seed),
    ]
    verifier, probe, locator = run_jobs(jobs, portion(progress, split + 0.05, 0.99))
    stages += (
        FollowPins(prior, None, None),
        train_confidence(layout, views, verifier, [probe] * 3, probe, frame=layout.frame),
    )
    if not locate:
        return shape_model, stages
    mean, radius = to_complex(shape_model.placed_mean), float(np.median(layout.radii))
    if len(mean) == 1:
        radius = LONE_POINT * float(np.median(np.sqrt(np.prod(list(views.extents.values()), axis=1))))
    frame = ObjectFrame.around(mean - mean.mean(), radius, layout.frame.mirrored, margin=1.2)
    return shape_model, (locator, Focus(frame), *stages)
