"""A trained model, and the ways to ask it for a fit."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import reorientation
from napari_asm.core.imaging.prepared_image import PreparedImage, as_pixel_size, transform
from napari_asm.core.search.channels import mixes_to_try
from napari_asm.core.search.format1 import format1_trace
from napari_asm.core.search.loop import Trace, best_trace, last_state, run_stages
from napari_asm.core.search.objects import distinct_objects
from napari_asm.core.search.stage import Box, Finder, Fit, HasPrior, Stage, Start, State, Step
from napari_asm.core.search.start import place_start
from napari_asm.core.search.training_set import prepare_for
from napari_asm.core.shape_model import ShapeModel
from napari_asm.core.shapes.pins import Pin, anchor_pins, one_per_landmark, released
from napari_asm.core.shapes.template import Template
from napari_asm.core.threads import serial_blas

Image = ArrayLike | PreparedImage


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model: a template and the stages of its search, with the method and settings that made them.

    Attributes
    ----------
    template : Template
        The parts and landmarks that it outlines.
    shape_model : ShapeModel
        The examples' principal components, and where they lay. See `used_shape_model`.
    stages : tuple
        The levels of its search, coarse to fine.
    method : str
        The method's name.
    settings : mapping
        The method's settings.
    n_cases : int
        The number of examples.
    direction : str or None
        That of the examples, which an image is taken to have if it comes with none.
    reorients : bool
        Whether images are turned to their standard direction. Models of format 1 learned from them as stored.
    several : bool
        Whether a training image held several specimens.
    channels : tuple of float
        The weight that it learned for each channel: one for grey examples, and none if it discards colour.
    n_unlabelled : int
        The number of unlabelled images that it also learned from.
    voxel_size : tuple of float or None
        The examples' usual one, if they were volumes with a size. A volume that comes with none is taken to have it.
    """

    template: Template
    shape_model: ShapeModel = field(repr=False)
    stages: tuple[Stage, ...] = field(repr=False)
    method: str
    settings: Mapping[str, Any]
    n_cases: int
    direction: str | None = None
    reorients: bool = True
    several: bool = False
    channels: tuple[float, ...] = (1.0,)
    n_unlabelled: int = 0
    voxel_size: PixelSize | None = None

    @property
    def ndim(self) -> int:
        """2 if it fits planes, 3 if volumes."""
        return self.shape_model.mean.shape[1]

    @cached_property
    def used_shape_model(self) -> ShapeModel:
        """The modes that its fits are really held to: the method's own prior if it has one, else `shape_model`."""
        own = next((stage for stage in self.stages if isinstance(stage, HasPrior)), None)
        return own.as_shape_model(self.shape_model) if own else self.shape_model

    def prepare(
        self, image: Image, pixel_size: float | PixelSize | None = None, direction: str | None = None
    ) -> PreparedImage:
        """Make an image ready, so that several searches of it share the work.

        Parameters
        ----------
        image, pixel_size, direction
            As in `fit`.

        Returns
        -------
        PreparedImage
            To be given as the `image` of any other method.
        """
        direction = (direction or self.direction) if self.reorients else None
        if self.ndim == 3 and (self.voxel_size is None or pixel_size is None):
            pixel_size = self.voxel_size
            if self.voxel_size and self.direction and direction:
                pixel_size = reorientation(self.direction, direction).of_sizes(self.voxel_size)
        return prepare_for(self.ndim, image, pixel_size, direction)

    def fit(
        self,
        image: Image,
        pixel_size: float | PixelSize | None = None,
        *,
        start: Start | None = None,
        direction: str | None = None,
    ) -> Fit:
        """Outline the object in one image or volume.

        Parameters
        ----------
        image : array
            (rows, cols), (rows, cols, channels), or (z, y, x) for a 3-D model; of any numeric type.
        pixel_size : float or tuple of float, optional
            One number, or one for each axis.
        start : Click, Box, Pose or (n_landmarks, ndim) array, optional
            Where the object is. Without it, the whole image is searched, or the mean shape is the start.
        direction : str, optional
            Which way the axes run in the patient, such as "PL". By default, as in the examples.

        Returns
        -------
        Fit
            The likeliest outline, even if the object is not there: look at its `status`.

        Raises
        ------
        InputError
            If the image, pixel size, start or direction is not of that kind.
        """
        states = self._begin(self.prepare(image, pixel_size, direction), start)
        return self._finish(states, as_pixel_size(pixel_size, self.ndim))

    def fit_all(
        self, image: Image, pixel_size: float | PixelSize | None = None, *, direction: str | None = None
    ) -> list[Fit]:
        """Outline every object in the image.

        Parameters
        ----------
        image, pixel_size, direction
            As in `fit`.

        Returns
        -------
        list of Fit
            Most confident first, and empty if there is none. A model that cannot locate gives its one `fit`.

        Raises
        ------
        InputError
            As `fit` does.
        """
        finder, size = self.stages[0], as_pixel_size(pixel_size, self.ndim)
        if not isinstance(finder, Finder):
            return [self.fit(image, pixel_size, direction=direction)]
        found = []
        with serial_blas:
            for state in self._begin(self.prepare(image, pixel_size, direction), None):
                ends = (last_state(run_stages(self.stages, place, 1), place) for place in finder.every(state))
                found.append(distinct_objects([_result(self, end, size) for end in ends]))
        return max(found, key=lambda fits: sum(fit.confidence for fit in fits))

    def search(
        self,
        image: Image,
        pixel_size: float | PixelSize | None = None,
        *,
        start: Start | None = None,
        direction: str | None = None,
    ) -> Generator[Step, None, Fit]:
        """Do what `fit` does, step by step.

        Parameters
        ----------
        image, pixel_size, start, direction
            As in `fit`.

        Yields
        ------
        Step
            Every iteration, coarse to fine. The generator then returns the `Fit`.

        Raises
        ------
        InputError
            As `fit` does.
        """
        states = self._begin(self.prepare(image, pixel_size, direction), start)
        state = states[0]
        for level, iteration, state in self._trace(states):
            matrix = state.image.to_input
            shape = transform(matrix, state.shape)
            targets, lines = (None if p is None else transform(matrix, p) for p in (state.targets, state.lines))
            blur = state.blur * state.image.pixel_width
            yield Step(self.stages[level].name, level, iteration, shape, targets, lines, blur)
        return _result(self, state, as_pixel_size(pixel_size, self.ndim))

    def refit(self, fit: Fit, pins: Sequence[Pin] = ()) -> Fit:
        """Make a fit pass exactly through pins, and follow the image around them.

        The image's features are reused, so this can follow the mouse.

        Parameters
        ----------
        fit : Fit
            Of this model, or of another with the same landmarks.
        pins : sequence of Pin
            The whole list, old and new. Of two on one landmark, the later one holds and the other is dropped.

        Returns
        -------
        Fit
            A new fit, whose `pins` are those that hold.

        Raises
        ------
        InputError
            If a pin names no landmark of the model, or there are more pins than landmarks.
        """
        if not isinstance(pins, Sequence) or not all(isinstance(pin, Pin) for pin in pins):
            raise InputError("pins: expected a list such as [Pin((row, col))]")
        if any(len(pin.position) != self.ndim for pin in pins):
            raise InputError(f"pins: each position needs {self.ndim} coordinates")
        if fit.model is not self:
            fit = self.resume(fit.state.source, fit.landmarks, fit.pixel_size)
        shape, held = transform(fit.state.image.from_input, fit.landmarks), one_per_landmark(self.template, pins)
        return self._finish([replace(fit.state, shape=shape, pins=held, refitting=True, box=None)], fit.pixel_size)

    def resume(
        self,
        image: Image,
        landmarks: Array,
        pixel_size: float | PixelSize | None = None,
        *,
        direction: str | None = None,
    ) -> Fit:
        """Make a fit of given landmarks, such as a saved proposal's, that `refit` can go on from.

        Parameters
        ----------
        image, pixel_size, direction
            As in `fit`.
        landmarks : (n_landmarks, ndim) array
            They stay where they are; missing ones are estimated.

        Returns
        -------
        Fit
            With the confidence and errors of those landmarks.

        Raises
        ------
        InputError
            If the landmarks are not those of the model's template.
        """
        states = self._begin(self.prepare(image, pixel_size, direction), landmarks)
        return self._finish([replace(state, refitting=True) for state in states], as_pixel_size(pixel_size, self.ndim))

    def _begin(self, image: PreparedImage, start: Start | None) -> list[State]:
        """The first state for each way of seeing the image's channels."""
        shape = place_start(self.template, self.shape_model.placed_mean, image, start)
        box = np.sort([start.corner, start.opposite], axis=0).astype(float) if isinstance(start, Box) else None
        views = [image.mixed(mix) for mix in mixes_to_try(self.channels, image)] if self.ndim == 2 else [image]
        return [State(self.template, self.shape_model, view, view, shape, start, box=box) for view in views]

    def _trace(self, states: Sequence[State]) -> Trace:
        return (best_trace if self.reorients else format1_trace)(self.stages, states)

    def _finish(self, states: Sequence[State], pixel_size: PixelSize | None) -> Fit:
        with serial_blas:
            return _result(self, last_state(self._trace(states), states[0]), pixel_size)


def _result(model: Model, state: State, pixel_size: PixelSize | None) -> Fit:
    landmarks = transform(state.image.to_input, state.shape)
    errors = np.full(len(landmarks), np.nan) if state.errors is None else state.errors * state.image.pixel_width
    if state.pins:
        anchors = anchor_pins(state.template, landmarks, state.pins, np.array([pin.position for pin in state.pins]))
        landmarks[anchors.indices], errors[anchors.indices] = anchors.positions, 0.0
        state = replace(state, pins=released(state.pins))
    if state.source.is_flat:
        state = replace(state, confidence=0.0, presence=0.0, reasons=("the image is blank",))
    return Fit(landmarks, state.confidence, errors, pixel_size, state, model)
