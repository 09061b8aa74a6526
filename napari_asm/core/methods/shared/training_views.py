"""The training views of a set of examples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from napari_asm.core.arrays import Array, from_complex, present, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, affine, transform
from napari_asm.core.methods.shared.augment import varied_view
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.inside_map import InsideMap, make_scene
from napari_asm.core.methods.shared.object_frame import (
    MIRROR,
    ObjectFrame,
    mirrored_examples,
    overview,
    placement,
    reference_shape,
)
from napari_asm.core.methods.shared.prior import ShapePrior, learn_prior
from napari_asm.core.methods.shared.regressor import LabelledView
from napari_asm.core.methods.shared.symmetry import is_round, mirror_order
from napari_asm.core.progress import Progress
from napari_asm.core.search.training_set import TrainingSet, evenly, readable
from napari_asm.core.threads import map_threads

MAX_IMAGES = 120
"""Appearance is learned from at most this many examples, spread over the set; shape from all."""
MAX_OVERVIEW_RADII = 14
"""The side of a wide view at most. More background than this teaches nothing new."""
ORIGINAL_VARIATION = 0.3
"""How much an example's first view is varied, beside 1 for its further copies."""
TRUE_SHARE = 1 / 3
"""The share of the views that true examples keep, however many of the model's own fits join them."""
MAX_TWINNED = 20
"""With more examples than this, the mirror images of symmetric ones add nothing to the prior."""
ROLL = 0.1
"""The deviation of the turn of a round object's copies, as a share of a whole turn."""
MAX_ABSENT = 12
"""Images without the object that are learned from."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The examples' geometry: their complex shapes with any mirroring undone, the prior and the object's frame.

    The first `n_true` were outlined by someone, and the rest by a model. `twin_order` is `mirror_order`.
    """

    shapes: Array
    flipped: Array
    prior: ShapePrior
    frame: ObjectFrame
    n_true: int
    twin_order: Array | None

    @property
    def unmirrored_in_place(self) -> Array:
        """The true shapes, with each flipped one moved back to where it lay in its image."""
        return (self.shapes - 2j * self.flipped[:, None] * self.shapes.imag.mean(axis=1, keepdims=True))[: self.n_true]

    @property
    def radii(self) -> Array:
        return np.abs(self.prior.pose(self.shapes)[0][:, 0]) * self.prior.radius

    @property
    def angles(self) -> Array:
        return np.degrees(np.angle(self.prior.pose(self.shapes)[0][:, 0]))


def lay_out(data: TrainingSet, mirrored: bool, largest_radius: float) -> Layout:
    """Undo mirroring, and learn the prior."""
    shapes, n_true = to_complex(data.shapes), len(data) - data.n_fitted
    flipped = mirrored_examples(shapes)
    shapes = np.where(flipped[:, None], shapes.conj(), shapes)
    image_size = 0.0 if shapes.shape[1] > 1 else float(np.sqrt(np.prod(data.examples[0].prepared().shape)))
    mean, radius = reference_shape(shapes, image_size, largest_radius)
    order = mirror_order(data.template, mean, shapes)
    twins = shapes.conj()[:, order] if order is not None and len(data) <= MAX_TWINNED else shapes[:0]
    if len(twins):
        mean = reference_shape(np.concatenate([shapes, twins]), image_size, largest_radius)[0]
    frame = ObjectFrame.around(mean, radius, mirrored or bool(flipped.any()))
    return Layout(shapes, flipped, learn_prior(data.template, shapes, mean, radius, twins), frame, n_true, order)


@dataclass(frozen=True, eq=False)
class TrainingViews:
    """Views of the object and of whole images, each starting with one of every example; and scenes without it.

    `extents` has each image's (rows, cols), by example.
    """

    close: list[LabelledView]
    wide: list[LabelledView]
    extents: dict[int, tuple[int, int]]
    absent: list[Scene]

    @property
    def originals(self) -> list[LabelledView]:
        """The close views of the examples nearly as they are."""
        return self.close[: len(self.extents)]


def make_training_views(
    data: TrainingSet,
    layout: Layout,
    n_views: int,
    close: bool,
    wide_radius: float | None,
    seed: int,
    progress: Progress,
) -> TrainingViews:
    """At least `n_views` views of each kind asked for: every example nearly as it is, then varied copies."""
    chosen = evenly(range(len(data)), MAX_IMAGES)
    n_true = sum(example < layout.n_true for example in chosen)
    n_fitted = len(chosen) - n_true
    n_copies = math.ceil(max(n_views - n_fitted, n_fitted * TRUE_SHARE / (1 - TRUE_SHARE)) / n_true)
    n_copies = max(n_copies, 1 if layout.twin_order is None else 2)

    turns = is_round(data.template, layout.prior.complex_mean)

    def views(number: int) -> tuple[list[LabelledView], list[LabelledView], tuple[int, int]]:
        example = chosen[number]
        image, rng = data.examples[example].prepared(), np.random.default_rng([seed, example])
        others = [transform(image.from_input, s) for s in data.examples[example].siblings]
        shapes = np.array([data.shapes[example], *(_filled(other) for other in others if present(other).any())])
        near: list[LabelledView] = []
        wide: list[LabelledView] = []
        for copy in range(n_copies if example < layout.n_true else 1):
            twin = copy % 2 == 1 and layout.twin_order is not None
            order = np.arange(len(shapes[0])) if layout.twin_order is None or not twin else layout.twin_order
            if turns and copy:
                order = np.roll(order, round(ROLL * len(order) * rng.standard_normal()))
            flip, own = MIRROR if layout.flipped[example] != twin else np.eye(3), shapes[:, order]
            shape, amount = to_complex(transform(flip, own[0])), 1.0 if copy else ORIGINAL_VARIATION
            frames = (
                [(near, layout.frame.matrix(shape, image), layout.frame.size, layout.prior.radius)] if close else []
            )
            if wide_radius is not None:
                frames.append((wide, *_wide_frame(layout.prior, shape, image, flip, wide_radius), wide_radius))
            for made, matrix, size, radius in frames:
                scene, placed = varied_view(image, own, flip @ matrix, size, radius, amount, rng)
                made.append(LabelledView(scene, placed[0], data.visible[example][order], number, tuple(placed[1:])))
        return near, wide, image.shape

    made = []
    for result in map_threads(views, range(len(chosen))):
        made.append(result)
        progress("Reading the images", len(made) / len(chosen))
    near, wide, shapes = zip(*made, strict=True)
    close_views, wide_views = ([view for row in zip_longest(*kind) for view in row if view] for kind in (near, wide))
    extents = dict(zip(chosen, shapes, strict=True))
    share = np.median([layout.radii[example] / math.sqrt(math.prod(extent)) for example, extent in extents.items()])
    absent = _absent_scenes(data, float(share), wide_radius) if wide_radius else []
    return TrainingViews(close_views, wide_views, extents, absent)


def _filled(shape: Array) -> Array:
    """The shape with missing landmarks at its centre, which is enough to say where it is."""
    return np.where(present(shape)[:, None], shape, np.nanmean(shape, axis=0))


def _wide_frame(
    prior: ShapePrior, shape: Array, image: PreparedImage, flip: Array, radius: float
) -> tuple[Array, tuple[int, int]]:
    """The matrix and size of a view of the flipped image in which the complex shape is upright with this radius."""
    factor, centre = placement(prior.complex_mean, prior.radius, shape, image)
    step = factor * prior.radius / radius
    corners = from_complex((to_complex(transform(flip, image.corners)) - centre) / step)
    reach, own = MAX_OVERVIEW_RADII * radius / 2, from_complex((shape - centre) / step)
    low = np.minimum(np.maximum(corners.min(axis=0), -reach), own.min(axis=0))
    high = np.maximum(np.minimum(corners.max(axis=0), reach), own.max(axis=0))
    rows, cols = np.maximum(high - low, 8).astype(int).tolist()
    return affine(step, centre + step * complex(*low)), (rows, cols)


def _absent_scenes(data: TrainingSet, share: float, radius: float) -> list[Scene]:
    """The images without the object, on the scale at which one of `share` of their size would have this radius."""
    scenes = []
    for image in readable(evenly(data.absent, MAX_ABSENT)):
        view = overview(image, max(share, 1 / (2 * MAX_OVERVIEW_RADII)) * math.sqrt(math.prod(image.shape)) / radius)
        scenes.append(make_scene(view.pixels, view.corners, None))
    return scenes


def with_maps(truths: Sequence[LabelledView], maps: Sequence[InsideMap]) -> list[LabelledView]:
    """The views with an inside map each, from the classifier that did not see their example."""

    def mapped(truth: LabelledView) -> LabelledView:
        return replace(
            truth, scene=make_scene(truth.scene.pixels, truth.scene.corners, maps[truth.example % len(maps)])
        )

    return list(map_threads(mapped, truths))
