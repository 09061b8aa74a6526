"""The frame in which the papers' methods work. Their steps are in pixels, so all images need one scale."""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, affine, transform
from napari_asm.core.search.stage import State
from napari_asm.core.shape_model import ShapeModel
from napari_asm.core.stats.alignment import best_pose, rms_radius, similarity

LARGEST_RADIUS = 160
"""Larger objects are reduced, for the papers' steps suit objects of their own size: 50 to 100 pixels."""
SIZE_SLACK, ANGLE_SLACK = 1.3, 25.0
"""How far a start's size (a ratio) and angle (degrees) may lie past those of training before the image follows it."""


@dataclass(frozen=True)
class CommonCanvas:
    """An image of `shape` with `reduction` training pixels to each of its own. Images are centred on it.

    If `follows_size`, a larger image is taken to show the same scene in more pixels, and else more of the scene.
    """

    shape: tuple[int, int]
    reduction: float
    follows_size: bool

    def step(self, image_shape: tuple[int, int]) -> float:
        """An image's pixels per canvas pixel."""
        ratio = float(np.sqrt(np.prod(image_shape) / np.prod(self.shape)))
        return ratio if self.follows_size and abs(ratio / self.reduction - 1) > 0.01 else self.reduction

    def matrix(self, image_shape: tuple[int, int]) -> Array:
        """From the canvas to an image."""
        step = self.step(image_shape)
        shift = (np.array(image_shape) - 1) / 2 - step * (np.array(self.shape) - 1) / 2
        return affine(complex(step), complex(*(np.round(shift) if step == 1 else shift)))

    def view(self, image: PreparedImage, matrix: Array) -> PreparedImage:
        if image.shape == self.shape and np.array_equal(matrix, np.eye(3)):
            return image
        return image.view(matrix, self.shape)


def choose_canvas(image_shapes: Array, shapes: Array, reduction: float | None) -> CommonCanvas:
    """The canvas for images of the (n, 2) sizes. Its measures are coarse, so that the folds of a set share them."""
    sides, radii = np.sqrt(image_shapes.prod(axis=1)), np.maximum(rms_radius(shapes), 1e-9)
    follows_size = bool(np.log(radii / sides).std() <= np.log(radii).std() + 1e-9)
    if not np.ptp(image_shapes, axis=0).any():
        size = image_shapes[0]
    elif follows_size:
        size = 2 ** (np.round(4 * np.log2(np.median(image_shapes, axis=0))) / 4)
    else:
        size = 64 * np.ceil(image_shapes.max(axis=0) / 64)
    radius = np.median(radii * (np.sqrt(size.prod()) / sides if follows_size else 1))
    reduction = reduction or float(2 ** max(np.ceil(np.log2(radius / LARGEST_RADIUS)), 0))
    rows, cols = np.maximum(np.round(size / reduction), 8).astype(int).tolist()
    return CommonCanvas((rows, cols), reduction, follows_size)


@dataclass(frozen=True, eq=False)
class PlaceOnCanvas:
    """The first stage: it puts the image on the canvas, with the shape model that was learned there.

    Without a start the search begins at the mean shape. A start is kept; where its size, angle or (for a model
    without alignment) position is unlike any in training, the image is resampled to make it the mean's.
    """

    canvas: CommonCanvas
    shape_model: ShapeModel
    size_range: tuple[float, float]
    largest_angle: float
    largest_shift: float

    @classmethod
    def around(cls, canvas: CommonCanvas, shape_model: ShapeModel, shapes: Array) -> "PlaceOnCanvas":
        """The frame that knows the poses of the training shapes, given on the canvas."""
        mean = to_complex(shape_model.placed_mean)
        factors = similarity(mean, to_complex(shapes))[0]
        sizes, shifts = np.abs(factors), np.abs(to_complex(shapes).mean(axis=1) - mean.mean())
        angle = float(np.degrees(np.abs(np.angle(factors)).max()))
        return cls(canvas, shape_model, (float(sizes.min()), float(sizes.max())), angle, float(shifts.max()))

    @property
    def name(self) -> str:
        return "Start"

    def run(self, state: State) -> Iterator[State]:
        if state.shape_model is self.shape_model:
            return
        if state.start is None and not state.refitting:
            matrix, shape = self.canvas.matrix(state.image.shape), self.shape_model.placed_mean
        else:
            matrix = self._matrix_for_start(state)
            shape = transform(np.linalg.inv(matrix), state.shape)
        yield replace(state, image=self.canvas.view(state.image, matrix), shape=shape, shape_model=self.shape_model)

    def _matrix_for_start(self, state: State) -> Array:
        mean, image_shape = self.shape_model.placed_mean, state.image.shape
        pose = best_pose(mean, state.shape)
        usual = self.canvas.step(image_shape) if state.image is state.source else self.canvas.reduction
        known_size = self.size_range[0] / SIZE_SLACK <= pose.scale / usual <= self.size_range[1] * SIZE_SLACK
        known_angle = abs(pose.angle) <= self.largest_angle + ANGLE_SLACK
        factor = cmath.rect(usual if known_size else pose.scale, 0 if known_angle else np.radians(pose.angle))
        shift = complex(*state.shape.mean(axis=0)) - factor * complex(*mean.mean(axis=0))
        if factor == 1:
            known_place = self.shape_model.aligned or abs(shift) <= self.largest_shift
            shift = 0j if known_place and image_shape == self.canvas.shape else complex(np.round(shift))
        return affine(factor, shift)
