"""The training views of a set of examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import affine
from napari_asm.core.methods.shared.augment import on_black, varied_view
from napari_asm.core.methods.shared.inside_map import InsideMap, make_scene
from napari_asm.core.methods.shared.object_frame import (
    MIRROR,
    ObjectFrame,
    mirrored_examples,
    placement,
    reference_shape,
)
from napari_asm.core.methods.shared.prior import ShapePrior, learn_prior
from napari_asm.core.methods.shared.regressor import LabelledView
from napari_asm.core.progress import Progress
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.threads import map_threads

MAX_IMAGES = 120
"""Appearance is learned from at most this many examples, spread over the set; shape from all."""
MAX_OVERVIEW_RADII = 14
ORIGINAL_VARIATION = 0.3


@dataclass(frozen=True, eq=False)
class Layout:
    """The examples' geometry: their complex shapes with any mirroring undone, the prior and the object's frame."""

    shapes: Array
    flipped: Array
    prior: ShapePrior
    frame: ObjectFrame

    @property
    def unmirrored_in_place(self) -> Array:
        """The shapes, with each flipped one moved back to where it lay in its image."""
        return self.shapes - 2j * self.flipped[:, None] * self.shapes.imag.mean(axis=1, keepdims=True)

    @property
    def radii(self) -> Array:
        return np.abs(self.prior.pose(self.shapes)[0][:, 0]) * self.prior.radius

    @property
    def angles(self) -> Array:
        return np.degrees(np.angle(self.prior.pose(self.shapes)[0][:, 0]))


def lay_out(data: TrainingSet, mirrored: bool, largest_radius: float) -> Layout:
    shapes = to_complex(data.shapes)
    flipped = mirrored_examples(shapes)
    shapes = np.where(flipped[:, None], shapes.conj(), shapes)
    image_size = 0.0 if shapes.shape[1] > 1 else float(np.sqrt(np.prod(data.examples[0].prepared().shape)))
    mean, radius = reference_shape(shapes, image_size, largest_radius)
    frame = ObjectFrame.around(mean, radius, mirrored or bool(flipped.any()))
    return Layout(shapes, flipped, learn_prior(data.template, shapes, mean, radius), frame)


@dataclass(frozen=True, eq=False)
class TrainingViews:
    """Views of the object, views of whole images, and each image's size (the root of its area) by example."""

    close: list[LabelledView]
    wide: list[LabelledView]
    image_sizes: dict[int, float]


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
    chosen = np.unique(np.linspace(0, len(data) - 1, MAX_IMAGES).round().astype(int)).tolist()
    n_copies, prior = -(-n_views // len(chosen)), layout.prior

    def views(number: int) -> tuple[list[LabelledView], list[LabelledView], float]:
        example = chosen[number]
        image, shape = data.examples[example].prepared(), layout.shapes[example]
        flip = MIRROR if layout.flipped[example] else np.eye(3)
        rng, framed = np.random.default_rng([seed, example]), on_black(image)

        def copies(matrix: Array, size: tuple[int, int], radius: float) -> list[LabelledView]:
            amounts = [ORIGINAL_VARIATION] + [1.0] * (n_copies - 1)
            made = (
                varied_view(
                    framed if rng.random() < 0.3 else image, data.shapes[example], flip @ matrix, size, radius, a, rng
                )
                for a in amounts
            )
            return [LabelledView(scene, z, data.visible[example], number) for scene, z in made]

        near = copies(layout.frame.matrix(shape, image), layout.frame.size, prior.radius) if close else []
        if wide_radius is None:
            return near, [], 0.0
        factor, centre = placement(to_complex(prior.mean), prior.radius, shape, image)
        step = factor * prior.radius / wide_radius
        corners = to_complex(image.corners)
        corners = from_complex(((corners.conj() if layout.flipped[example] else corners) - centre) / step)
        reach, own = MAX_OVERVIEW_RADII * wide_radius / 2, from_complex((shape - centre) / step)
        low = np.minimum(np.maximum(corners.min(axis=0), -reach), own.min(axis=0))
        high = np.maximum(np.minimum(corners.max(axis=0), reach), own.max(axis=0))
        rows, cols = np.maximum(high - low, 8).astype(int).tolist()
        wide = copies(affine(step, centre + step * complex(*low)), (rows, cols), wide_radius)
        return near, wide, float(np.sqrt(np.prod(image.shape)))

    made = []
    for result in map_threads(views, range(len(chosen))):
        made.append(result)
        progress("Reading the images", len(made) / len(chosen))
    near, wide, sizes = zip(*made, strict=True)
    close_views, wide_views = (list(chain(*zip(*kind, strict=True))) for kind in (near, wide))
    return TrainingViews(close_views, wide_views, dict(zip(chosen, sizes, strict=True)))


def with_maps(truths: Sequence[LabelledView], maps: Sequence[InsideMap]) -> list[LabelledView]:
    """The views with an inside map each, from the classifier that did not see their example."""

    def mapped(truth: LabelledView) -> LabelledView:
        return replace(
            truth, scene=make_scene(truth.scene.pixels, truth.scene.corners, maps[truth.example % len(maps)])
        )

    return list(map_threads(mapped, truths))
