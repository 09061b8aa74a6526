"""The cascade's locator, pins and confidence, put around the stages of another method."""

from collections.abc import Callable
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.methods import Settings
from napari_asm.core.methods.cascade.stages import Focus
from napari_asm.core.methods.cascade.train import run_jobs
from napari_asm.core.methods.confidence import train_confidence
from napari_asm.core.methods.locate.train import OVERVIEW_RADIUS, assemble_locator, locator_jobs
from napari_asm.core.methods.locate.verifier import train_verifier
from napari_asm.core.methods.pins.stage import FollowPins
from napari_asm.core.methods.shared.object_frame import LONE_POINT, ObjectFrame
from napari_asm.core.methods.shared.regressor import LabelledView, disturbed, train_regressor
from napari_asm.core.methods.shared.training_views import lay_out, make_training_views
from napari_asm.core.progress import Progress, portion
from napari_asm.core.search.stage import Stage
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.shape_model import ShapeModel

Trained = tuple[ShapeModel, tuple[Stage, ...]]
N_VIEWS = 20


def train_wrapped(
    trainer: Callable[[TrainingSet, Any, Progress], Trained], data: TrainingSet, settings: Settings, progress: Progress
) -> Trained:
    locate, seed = settings.locate or settings.any_rotation or settings.mirrored, settings.seed
    split = 0.6 if locate else 0.9
    shape_model, stages = trainer(data, settings, portion(progress, 0, split))
    layout = lay_out(data, settings.mirrored, OVERVIEW_RADIUS)
    prior, rngs = layout.prior, [np.random.default_rng([seed, n]) for n in range(2)]
    wide_radius = OVERVIEW_RADIUS if locate else None
    lessons = make_training_views(
        data, layout, N_VIEWS, True, wide_radius, seed, portion(progress, split, split + 0.05)
    )

    def rivals(truth: LabelledView, count: int) -> Array:
        return disturbed(prior, np.tile(truth.shape, (count, 1)), 0.25, rngs[0])

    jobs: list[Callable[[], Any]] = [
        lambda: train_verifier(prior, lessons.close[:40], None, rivals, rngs[0]),
        lambda: train_regressor(prior, lessons.close, 0.04, 12, 600, 0.0, 0.5, rngs[1]),
    ]
    jobs += locator_jobs(layout, lessons.wide, OVERVIEW_RADIUS, seed) if locate else []
    verifier, probe, *coarse = run_jobs(jobs, portion(progress, split + 0.05, 0.99))
    judge = train_confidence(prior, lessons.close[: len(lessons.image_sizes)], None, verifier, probe, layout.frame)
    stages += (FollowPins(prior, None, None), judge)
    if not locate:
        return shape_model, stages
    locator = assemble_locator(
        layout, lessons.wide, OVERVIEW_RADIUS, lessons.image_sizes, None, coarse, settings.any_rotation, seed
    )
    mean, radius = to_complex(shape_model.placed_mean), float(np.median(layout.radii))
    if len(mean) == 1:
        radius = LONE_POINT * float(np.median(list(lessons.image_sizes.values())))
    frame = ObjectFrame.around(mean - mean.mean(), radius, layout.frame.mirrored, margin=1.2)
    return shape_model, (locator, Focus(frame), *stages)
