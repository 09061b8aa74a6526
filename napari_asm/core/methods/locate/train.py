"""Training the locator."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.methods.locate.candidates import converge
from napari_asm.core.methods.locate.detector import Detector, size_ladder, train_detector
from napari_asm.core.methods.locate.locator import TILT, Locator
from napari_asm.core.methods.locate.verifier import train_verifier
from napari_asm.core.methods.shared.inside_map import InsideMap
from napari_asm.core.methods.shared.object_frame import LONE_POINT
from napari_asm.core.methods.shared.regressor import LabelledView, Regressor, train_regressor
from napari_asm.core.methods.shared.training_views import Layout

OVERVIEW_RADIUS = 32.0
LEVELS = ((0.18, 8), (0.11, 12), (0.07, 16))
"""Each coarse level's sample spacing, as a fraction of the radius, and its number of patches."""
SIZE_SLACK = 1.45
N_STARTS = 1200


def locator_jobs(layout: Layout, wide: Sequence[LabelledView], radius: float, seed: int) -> list[Callable[[], Any]]:
    """Independent jobs that give the detector, then each coarse level."""
    rngs = [np.random.default_rng([seed, 100 + n]) for n in range(1 + len(LEVELS))]
    jobs: list[Callable[[], Any]] = [partial(train_detector, layout.prior, wide, _rival_radii(radius), rngs[0])]
    for (spacing, n_patches), rng in zip(LEVELS, rngs[1:], strict=True):
        jobs.append(partial(train_regressor, layout.prior, wide, spacing, n_patches, N_STARTS, 0.0, 0.5, rng))
    return jobs


def assemble_locator(
    layout: Layout,
    wide: Sequence[LabelledView],
    radius: float,
    image_sizes: dict[int, float],
    inside: InsideMap | None,
    trained: Sequence[Any],
    any_rotation: bool,
    seed: int,
) -> Locator:
    """The locator from the results of `locator_jobs`, with a verifier trained on where they go wrong."""
    detector: Detector = trained[0]
    levels: tuple[Regressor, ...] = tuple(trained[1:])
    prior = layout.prior

    def rivals(truth: LabelledView, count: int) -> Array:
        _, centres, sizes = detector.scan(truth.scene, _rival_radii(radius), count)
        starts = centres[:, None] + sizes[:, None] * to_complex(prior.mean) / prior.radius
        return converge(levels, truth.scene, prior, starts)[-1]

    verifier = train_verifier(prior, wide[:40], inside, rivals, np.random.default_rng([seed, 99]))
    sizes, slack = layout.radii[list(image_sizes)] / list(image_sizes.values()), SIZE_SLACK
    if len(prior.mean) == 1:
        sizes, slack = np.array([LONE_POINT]), 1.0
    usual = float(np.median(sizes))
    expected = max(float(sizes.min()) / slack, usual / 4), usual, min(float(sizes.max()) * slack, usual * 4)
    turn = 180.0 if any_rotation else min(float(np.abs(layout.angles).max()) + TILT / 2, 180.0)
    return Locator(prior, inside, detector, levels, verifier, radius, expected, max(turn, TILT), layout.frame.mirrored)


def _rival_radii(radius: float) -> Array:
    return size_ladder(0.52 * radius, 1.55 * radius)
