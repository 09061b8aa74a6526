"""Training the search for ribbons."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from napari_asm.core.arrays import Array, from_complex, present, to_complex
from napari_asm.core.imaging.prepared_image import affine, transform
from napari_asm.core.methods.locate.habits import share_outside
from napari_asm.core.methods.pins.stage import FollowPins
from napari_asm.core.methods.ribbon.marks import CELL, VIEW_WIDTH, Marks, foreground, mapped, patches
from napari_asm.core.methods.ribbon.midline import (
    Ribbon,
    evenly_spaced,
    find_tips,
    learn_ribbon,
    midline_of,
    tangents_of,
)
from napari_asm.core.methods.ribbon.stages import BORDER_STEP, WEIGHTS, RibbonBorder, RibbonConfidence, TraceRibbons
from napari_asm.core.methods.shared.augment import varied_view
from napari_asm.core.methods.shared.border import train_border
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.inside_map import InsideMap, texture_features
from napari_asm.core.methods.shared.mlp import train_network
from napari_asm.core.methods.shared.object_frame import MIRROR
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import LabelledView, complex_noise
from napari_asm.core.progress import Progress
from napari_asm.core.search.stage import Stage
from napari_asm.core.search.training_set import TrainingSet, evenly
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.stats.alignment import similarity
from napari_asm.core.threads import map_threads

THIN = 6.0
"""The length, in widths, from which an object may be a ribbon."""
BENDY = 0.75
"""The distance from their mean shape, in widths, past which ribbons are no longer variations of one shape."""
N_VIEWS, SIDE = 48, 200
"""The views that it learns from, each about one example at any angle, and their side in pixels."""
N_PIXELS, N_PATCHES = 100_000, 60_000
"""The samples for the inside map, and for midlines and tips."""


def find_ribbon(data: TrainingSet) -> Ribbon | None:
    """The examples' build, if they are ribbons: one thin closed contour that bends freely or comes in crowds."""
    if len(data.template.parts) > 1 or not data.template.regions or data.template.n_landmarks < 12:
        return None
    contours = to_complex(np.array(evenly(list(data.shapes), 200)))
    ribbon = learn_ribbon(contours)
    factor, shift = similarity(contours[0], contours)
    strays = np.median(np.abs(factor * contours[0] + shift - contours).mean(axis=1)) / ribbon.width
    is_crowded = any(example.siblings for example in data.examples)
    is_even = np.median(ribbon.half_widths) > 0.35 * ribbon.width and ribbon.tips[0] != ribbon.tips[1]
    return ribbon if ribbon.length > THIN * ribbon.width and is_even and (strays > BENDY or is_crowded) else None


@dataclass(frozen=True, eq=False)
class _View:
    """A training view, with the complex outlines of all its ribbons, the example's first, and the cells in them."""

    scene: Scene
    outlines: Array
    inside: Array


def train_ribbons(
    data: TrainingSet, ribbon: Ribbon, prior: ShapePrior, seed: int, progress: Progress
) -> tuple[Stage, ...]:
    """The stages for ribbons. The linear `prior` only serves to follow pins."""
    step, chosen = ribbon.width / VIEW_WIDTH, evenly(range(len(data)), N_VIEWS)
    side = int(max(SIDE, 1.3 * min(ribbon.length / step, 3 * SIDE)))

    def views_of(number: int) -> tuple[list[_View], tuple[int, int]]:
        example, rng = data.examples[number], np.random.default_rng([seed, number])
        image, made = example.prepared(), []
        others = [transform(image.from_input, shape) for shape in example.siblings if present(shape).all()]
        shapes = np.array([data.shapes[number], *others])
        for _ in range(math.ceil(N_VIEWS / len(chosen))):
            factor = step * np.exp(0.1 * rng.standard_normal() + 2j * np.pi * rng.random())
            middle = affine(factor, complex(*shapes[0].mean(axis=0))) @ (MIRROR if rng.random() < 0.5 else np.eye(3))
            matrix = middle @ affine(1 + 0j, -side / 2 * (1 + 1j))
            scene, outlines = varied_view(image, shapes, matrix, (side, side), 5 * VIEW_WIDTH, 0.5, rng)
            outlines = outlines[(np.abs(from_complex(outlines) - side / 2).max(axis=2) < side / 2).any(axis=1)]
            masks = [fill_polygon(from_complex(z) / CELL, ((side + 1) // CELL,) * 2) for z in outlines]
            made.append(_View(scene, outlines, np.any(masks, axis=0)))
        return made, image.shape

    made, extents = zip(*map_threads(views_of, chosen), strict=True)
    views, rng = [view for own in made for view in own], np.random.default_rng(seed)
    progress("Learning what is inside", 0.2)
    inside = _learn_inside(views, rng)
    views = [replace(view, scene=mapped(view.scene.pixels, view.scene.corners, inside)) for view in views]
    progress("Learning midlines", 0.5)
    samples = zip(*(_marks_of(view, N_PATCHES // len(views), rng) for view in views), strict=True)
    features, middles, tips = (np.concatenate(values) for values in samples)
    labelled = [LabelledView(view.scene, view.outlines[0], np.ones(ribbon.n_landmarks, bool), 0) for view in views]
    rngs = rng.spawn(3)
    jobs: tuple[Callable[[], Any], ...] = (
        lambda: train_network(features, middles, 32, 1200, rngs[0]),
        lambda: train_network(features, tips, 32, 1200, rngs[1]),
        lambda: train_border(
            data.template, prior, labelled, len(views), BORDER_STEP / prior.radius, 0.5, rngs[2], resizes=False
        ),
    )
    middle, tip, border = map_threads(lambda job: job(), jobs)
    marks = Marks(inside, middle, tip)
    overhang = float(share_outside(data.shapes[chosen], np.array(extents)[:, None]).max())
    return (
        TraceRibbons(ribbon, marks, float(np.median(np.sqrt(np.prod(extents, axis=1))))),
        RibbonBorder(ribbon, marks, border),
        FollowPins(prior, None, None),
        RibbonConfidence(ribbon, marks, border, WEIGHTS, overhang),
    )


def _learn_inside(views: Sequence[_View], rng: np.random.Generator) -> InsideMap:
    """From pixels inside, just outside, and anywhere. Few of the last are in ribbons that nobody outlined."""
    features, labels = [], []
    for view in views:
        inside, near = view.inside.ravel(), cv2.dilate(view.inside.astype(np.uint8), np.ones((9, 9))).ravel() > 0
        kinds = np.flatnonzero(inside), np.flatnonzero(near & ~inside), np.flatnonzero(~inside)
        drawn = np.concatenate([rng.choice(kind, N_PIXELS // (3 * len(views))) for kind in kinds if len(kind)])
        features.append(texture_features(view.scene.pixels).reshape(inside.size, -1)[drawn])
        labels.append(inside[drawn])
    return InsideMap(train_network(np.concatenate(features), np.concatenate(labels), 32, 1000, rng), 1.0)


def _marks_of(view: _View, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Patches about the midlines, about the tips and on other foreground; and how much each is a midline, and a tip."""
    midlines = np.array([evenly_spaced(midline_of(z, find_tips(z))[0], 80) for z in view.outlines])
    tangents = np.array([tangents_of(midline) for midline in midlines])
    points, ways = midlines.ravel(), tangents.ravel()
    ends, outward = midlines[:, [0, -1]].ravel(), (tangents[:, [3, -4]] * (-1, 1)).ravel()
    centres, directions = [], []
    for places, along, share in ((points, ways, 0.45), (ends, outward, 0.25)):
        drawn = rng.integers(len(places), size=int(share * count))
        centres.append(places[drawn] + 1.8 * complex_noise(rng, len(drawn)) * rng.uniform(0.3, 1.5, len(drawn)))
        directions.append(along[drawn] * np.exp(0.25j * rng.standard_normal(len(drawn))))
    directions[0] *= rng.choice([-1, 1], len(directions[0]))
    rows, cols = np.nonzero(_known_foreground(view) | view.inside)
    centres.append(CELL * rng.choice(rows + 1j * cols, int(0.3 * count)))
    directions.append(np.exp(2j * np.pi * rng.random(len(centres[-1]))))
    centre, direction = np.concatenate(centres), np.concatenate(directions)
    seen = (np.abs(from_complex(centre) - view.scene.shape[0] / 2) < view.scene.shape[0] / 2 - VIEW_WIDTH).all(axis=1)
    centre, direction = centre[seen], direction[seen]

    def nearness(places: Array, turns: Array, reach: float) -> Array:
        squares = np.abs(centre[:, None] - places) ** 2 / reach**2 + turns**2
        return np.minimum(1.3 * np.exp(-0.5 * squares.min(axis=1)), 1)

    middles = nearness(points, (direction[:, None] * ways.conj()).imag / 0.28, 0.2 * VIEW_WIDTH)
    tips = nearness(ends, np.abs(direction[:, None] - outward) / 0.45, 0.35 * VIEW_WIDTH)
    return patches(view.scene, centre, direction), middles, tips


def _known_foreground(view: _View) -> Array:
    """The foreground without the large pieces that touch no outline, which may be ribbons that nobody outlined."""
    n_pieces, pieces = cv2.connectedComponents(foreground(view.scene).astype(np.uint8))
    is_small = np.bincount(pieces.ravel()) < 0.5 * view.inside.sum() / len(view.outlines)
    return (pieces > 0) & (is_small | (np.bincount(pieces[view.inside], minlength=n_pieces) > 0))[pieces]
