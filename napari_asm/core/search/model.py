"""A trained model, and the one loop that runs its stages."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, PixelSize, as_points, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import PreparedImage, as_pixel_size, transform
from napari_asm.core.search.stage import Box, Click, Fit, Stage, Start, State, Step
from napari_asm.core.search.training_set import prepare_for
from napari_asm.core.shape_model import ShapeModel
from napari_asm.core.shapes.pins import Pin, anchor_pins, released
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import Pose
from napari_asm.core.stats.imputation import complete_shapes
from napari_asm.core.threads import serial_blas

Image = ArrayLike | PreparedImage


@dataclass(frozen=True, eq=False)
class Model:
    """A template, its shape model and the stages of its search, with the method and settings that made them."""

    template: Template
    shape_model: ShapeModel = field(repr=False)
    stages: tuple[Stage, ...] = field(repr=False)
    method: str
    settings: Mapping[str, Any]
    n_cases: int
    direction: str | None = None
    """That of the examples, which an image is taken to have if it comes with none."""
    reorients: bool = True
    """Whether images are turned to their standard direction. Models of format 1 learned from them as stored."""
    several: bool = False
    """Whether a training image held several specimens."""

    @property
    def ndim(self) -> int:
        """2 if it fits planes, 3 if volumes."""
        return self.shape_model.mean.shape[1]

    def prepare(
        self, image: Image, pixel_size: float | PixelSize | None = None, direction: str | None = None
    ) -> PreparedImage:
        """The image as this model sees it. Searches that are given the result share what is computed from it."""
        return prepare_for(self.ndim, image, pixel_size, (direction or self.direction) if self.reorients else None)

    def search(
        self,
        image: Image,
        pixel_size: float | PixelSize | None = None,
        *,
        start: Start | None = None,
        direction: str | None = None,
    ) -> Generator[Step, None, Fit]:
        """Yield every iteration, coarse to fine. The generator returns the `Fit`."""
        state = self._begin(self.prepare(image, pixel_size, direction), start)
        for level, iteration, state in self._run(state):  # noqa: B020
            matrix = state.image.to_input
            shape = transform(matrix, state.shape)
            targets, lines = (None if p is None else transform(matrix, p) for p in (state.targets, state.lines))
            blur = state.blur * state.image.pixel_width
            yield Step(self.stages[level].name, level, iteration, shape, targets, lines, blur)
        return _result(self, state, as_pixel_size(pixel_size, self.ndim))

    def fit(
        self,
        image: Image,
        pixel_size: float | PixelSize | None = None,
        *,
        start: Start | None = None,
        direction: str | None = None,
    ) -> Fit:
        """Outline the object in one 2-D image, grey or colour. `pixel_size` is one number or (row, col)."""
        return self._finish(
            self._begin(self.prepare(image, pixel_size, direction), start), as_pixel_size(pixel_size, self.ndim)
        )

    def fit_all(
        self, image: Image, pixel_size: float | PixelSize | None = None, *, direction: str | None = None
    ) -> list[Fit]:
        """Outline every object in the image, most confident first."""
        return [self.fit(image, pixel_size, direction=direction)]

    def refit(self, fit: Fit, pins: Sequence[Pin] = ()) -> Fit:
        """A fit that passes exactly through `pins` and follows the image around them.

        `pins` is the whole list, old and new. The image's features are reused, so this can follow the mouse.
        """
        if not isinstance(pins, Sequence) or not all(isinstance(pin, Pin) for pin in pins):
            raise InputError("pins: expected a list such as [Pin((row, col))]")
        if any(len(pin.position) != self.ndim for pin in pins):
            raise InputError(f"pins: each position needs {self.ndim} coordinates")
        if fit.model is not self:
            fit = self.resume(fit.state.source, fit.landmarks, fit.pixel_size)
        shape = transform(fit.state.image.from_input, fit.landmarks)
        return self._finish(replace(fit.state, shape=shape, pins=tuple(pins), refitting=True), fit.pixel_size)

    def resume(
        self,
        image: Image,
        landmarks: Array,
        pixel_size: float | PixelSize | None = None,
        *,
        direction: str | None = None,
    ) -> Fit:
        """A fit with the given landmarks, such as a saved proposal's, that `refit` can go on from."""
        state = replace(self._begin(self.prepare(image, pixel_size, direction), landmarks), refitting=True)
        return self._finish(state, as_pixel_size(pixel_size, self.ndim))

    def _run(self, state: State) -> Iterator[tuple[int, int, State]]:
        for level, stage in enumerate(self.stages):
            with serial_blas:
                states = list(stage.run(replace(state, targets=None, lines=None, blur=0.0)))
            for iteration, state in enumerate(states):
                yield level, iteration, state

    def _finish(self, state: State, pixel_size: PixelSize | None) -> Fit:
        with serial_blas:
            for *_, state in self._run(state):  # noqa: B007, B020
                pass
        return _result(self, state, pixel_size)

    def _begin(self, prepared: PreparedImage, start: Start | None) -> State:
        return State(self.template, self.shape_model, prepared, prepared, self._place(prepared, start), start)

    def _place(self, image: PreparedImage, start: Start | None) -> Array:
        mean = self.shape_model.placed_mean
        if start is None:
            return mean

        def given(points: ArrayLike) -> Array:
            return transform(image.from_input, as_points(points, "start", self.ndim))

        middle = (mean.min(axis=0) + mean.max(axis=0)) / 2
        if isinstance(start, Click):
            shape = mean - middle + given([start.position])
        elif isinstance(start, Pose):
            shape = replace(start, centre=(0,) * self.ndim).apply(mean - mean.mean(axis=0)) + given([start.centre])
        elif isinstance(start, Box):
            corners = given([start.corner, start.opposite])
            scale = math.hypot(*np.ptp(corners, axis=0)) / max(math.hypot(*np.ptp(mean, axis=0)), 1e-9)
            shape = (mean - middle) * scale + corners.mean(axis=0)
        else:
            shape = given(start)
            if len(shape) != len(mean):
                raise InputError(f"start: {len(shape)} landmarks, but the model has {len(mean)}")
            if present(shape).any():
                shape = complete_shapes(self.template, np.stack([mean, shape]))[1]
        if not present(shape).all() or (len(mean) > 1 and np.ptp(shape, axis=0).max() < 1):
            raise InputError("start: it has no position or no size")
        placed = transform(image.to_input, shape)
        outside = (placed.max(axis=0) < 0) | (placed.min(axis=0) > image.input_shape)
        if not isinstance(start, np.ndarray) and outside.any():
            raise InputError("start: it lies wholly outside the image")
        return shape


def _result(model: Model, state: State, pixel_size: PixelSize | None) -> Fit:
    landmarks = transform(state.image.to_input, state.shape)
    errors = np.full(len(landmarks), np.nan) if state.errors is None else state.errors * state.image.pixel_width
    if state.pins:
        anchors = anchor_pins(state.template, landmarks, state.pins, np.array([pin.position for pin in state.pins]))
        landmarks[anchors.indices], errors[anchors.indices] = anchors.positions, 0.0
        state = replace(state, pins=released(state.pins))
    return Fit(landmarks, 0.0 if state.source.is_flat else state.confidence, errors, pixel_size, state, model)
