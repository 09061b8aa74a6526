"""Training the locator."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_asm.core.arrays import Array, from_complex
from napari_asm.core.methods.locate.candidates import converge
from napari_asm.core.methods.locate.detector import Windows, size_ladder
from napari_asm.core.methods.locate.habits import learn_habits
from napari_asm.core.methods.locate.locator import Locator
from napari_asm.core.methods.locate.sweeps import TILT
from napari_asm.core.methods.locate.verifier import N_CHECKED, describe_shapes, train_verifier, without_object
from napari_asm.core.methods.shared.inside_map import InsideMap, make_scene
from napari_asm.core.methods.shared.object_frame import LONE_POINT
from napari_asm.core.methods.shared.prior import ShapePrior, spread_out
from napari_asm.core.methods.shared.regressor import LabelledView, LevelPlan, train_regressor
from napari_asm.core.methods.shared.training_views import Layout, TrainingViews
from napari_asm.core.search.training_set import evenly

OVERVIEW_RADIUS = 24.0
"""The object's radius while it is looked for, at which the finest coarse level samples about every second pixel."""
LEVELS = ((0.18, 8), (0.11, 12), (0.07, 16))
"""Each coarse level's sample spacing, as a fraction of the radius, and its number of patches."""
REPEATS, N_CANDIDATES = (2, 1, 1), 10
"""The steps of each level, and the places that a sweep regresses. More of either found no more objects."""
COARSE_NOISE = 4.0
"""So high that the coarse levels move little but the pose and the main modes. They see too little to do more."""
SIZE_SLACK = 1.45
"""How much smaller and larger than any example an object is expected to be."""
N_MINED = 40
"""The views that are searched for places that fool the detector and the verifier."""
LOOKALIKE = 0.8
"""A place that resembles the examples by this share of what they do each other is taken for another specimen."""


def train_locator(
    layout: Layout,
    views: TrainingViews,
    radius: float,
    inside: InsideMap | None,
    any_rotation: bool,
    effort: float,
    seed: int,
) -> Locator:
    """The coarse levels, then a detector and a verifier that also learn from where a search goes wrong."""
    prior, rng = layout.prior, np.random.default_rng([seed, 100])
    plans = (LevelPlan(*level, int(1000 * effort), COARSE_NOISE, n_outputs=32) for level in LEVELS)
    levels = tuple(train_regressor(prior, views.wide, plan, rng) for plan in plans)
    steps = [level for level, count in zip(levels, REPEATS, strict=True) for _ in range(count)]
    radii = size_ladder(0.52 * radius, 1.55 * radius)
    windows = Windows(prior, views.wide, radii, rng)
    first = windows.detector()

    truths = evenly(views.wide, N_MINED)
    places = [first.scan(truth.scene, radii, 20)[1:] for truth in truths]
    ends = [converge(steps, t.scene, prior, prior.placed(*place))[-1] for t, place in zip(truths, places, strict=True)]
    truths = _with_lookalikes(prior, truths, ends)
    absent = [make_scene(scene.pixels, scene.corners, inside) for scene in views.absent]
    for truth, place in zip(truths, places, strict=True):
        windows.add(truth, *place, False)
    for scene in absent:
        windows.add(without_object(truths[0], scene), *first.scan(scene, radii, 20)[1:], False)
    detector = windows.detector()

    def rivals(truth: LabelledView, count: int) -> Array:
        if truth in truths:
            return ends[truths.index(truth)][:count]
        return converge(steps, truth.scene, prior, prior.placed(*detector.scan(truth.scene, radii, count)[1:]))[-1]

    verifier = train_verifier(prior, truths, absent, inside, rivals, rng)
    examples, extents = list(views.extents), np.array(list(views.extents.values()))
    sizes, slack = layout.radii[examples] / np.sqrt(extents.prod(axis=1)), SIZE_SLACK
    if len(prior.mean) == 1:
        sizes, slack = np.array([LONE_POINT]), 1.0
    usual = float(np.median(sizes))
    expected = max(float(sizes.min()) / slack, usual / 4), usual, min(float(sizes.max()) * slack, usual * 4)
    turn = 180.0 if any_rotation else float(np.clip(np.abs(layout.angles).max() + TILT / 2, TILT, 180))
    habits = learn_habits(layout, views.extents)
    return Locator(
        prior,
        inside,
        detector,
        levels,
        verifier,
        radius,
        expected,
        turn,
        layout.frame.mirrored,
        habits,
        REPEATS,
        N_CANDIDATES,
    )


def _with_lookalikes(prior: ShapePrior, truths: Sequence[LabelledView], ends: Sequence[Array]) -> list[LabelledView]:
    """The views, with those of their `ends` that seem to be specimens that nobody outlined among their `others`."""
    patches = spread_out(prior.complex_mean, N_CHECKED)
    own = np.concatenate([describe_shapes(truth.scene, prior, truth.shape[None], patches) for truth in truths])
    found = [describe_shapes(t.scene, prior, shapes, patches) for t, shapes in zip(truths, ends, strict=True)]
    background = np.concatenate(found).reshape(-1, own.shape[1] // len(patches)).mean(axis=0)
    background, examples = np.tile(background, len(patches)), np.array([truth.example for truth in truths])

    def likeness(rows: Array, example: int) -> Array:
        typical = own[examples != example if np.ptp(examples) else slice(None)].mean(axis=0) - background
        rows = rows - background
        return rows @ typical / (np.linalg.norm(rows, axis=-1) * np.linalg.norm(typical) + 1e-9)

    least = LOOKALIKE * np.median([likeness(row, example) for row, example in zip(own, examples, strict=True)])
    result = []
    for truth, shapes, rows in zip(truths, ends, found, strict=True):
        gaps = np.abs(from_complex(shapes.mean(axis=1) - truth.shape.mean()))
        apart = (gaps > 0.8 * np.ptp(from_complex(truth.shape), axis=0)).any(axis=1) & (len(prior.mean) > 1)
        alike = apart & (likeness(rows, truth.example) > max(least, 0.5))
        result.append(replace(truth, others=(*truth.others, *shapes[alike])))
    return result
