"""The vocabulary of a search: where it starts, what a stage is, and what it yields."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.imaging.prepared_image import PreparedImage
from napari_asm.core.shape_model import ShapeModel
from napari_asm.core.shapes.labels import label_image
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import Pose

REVIEW_BELOW = 0.5


@dataclass(frozen=True)
class Click:
    """A start: the object is about here.

    Parameters
    ----------
    position : tuple of float
        (row, col), or (z, y, x) in a volume.
    """

    position: tuple[float, ...]


@dataclass(frozen=True)
class Box:
    """A start: the object about fills a box, and the fit stays about inside it.

    Parameters
    ----------
    corner, opposite : tuple of float
        Two opposite corners, as (row, col) or (z, y, x).
    """

    corner: tuple[float, ...]
    opposite: tuple[float, ...]


Start = Click | Box | Pose | Array
"""A click, a box, a pose of the mean shape, or a whole shape, in the input image's pixels."""


@dataclass(frozen=True, eq=False)
class State:
    """What one stage hands to the next. Coordinates are those of `image`, which a stage may swap for a view of it.

    `source` stays the whole prepared image. `start` is what the user gave, already applied to `shape`. `pins` are
    in the input's pixels. If `refitting`, `shape` is a finished fit that only needs to follow its pins.
    `targets` (n, 2), `lines` (n, 2 ends, 2) and `blur` (a sigma) describe the last move, for display. `box` is the
    two corners of a start box, in the input's pixels. `border_uncertainty` is how unsure the border search was of each
    landmark.
    """

    template: Template
    shape_model: ShapeModel
    source: PreparedImage
    image: PreparedImage
    shape: Array
    start: Start | None = None
    pins: tuple[Pin, ...] = ()
    refitting: bool = False
    targets: Array | None = None
    lines: Array | None = None
    blur: float = 0.0
    confidence: float = 0.0
    errors: Array | None = None
    reasons: tuple[str, ...] = ()
    surprise: float = 0.0
    """The log-odds against this place, for its size and position, when it is compared with others."""
    sweeps: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    """What the locator has searched, so that no drag pays for it again. The states of one fit share it."""
    box: Array | None = None
    border_uncertainty: Array | None = None
    presence: float = 1.0
    """From 0 to 1: whether the object is there at all, however well it was outlined."""


class Stage(Protocol):
    """One level of a search: a frozen dataclass of arrays and plain values, so that a model file can hold it."""

    @property
    def name(self) -> str:
        """What the user sees while it runs."""

    def run(self, state: State) -> Iterator[State]:
        """Yield the state after each iteration, or nothing if there is nothing to do."""


@runtime_checkable
class Finder(Protocol):
    """A first stage that can offer several places for the object. The later stages decide among them."""

    def candidates(self, state: State) -> Iterator[list[State]]:
        """Yield what `run` would, as a list, and then the same for each place that is worth trying after it."""

    def every(self, state: State) -> Iterator[State]:
        """Yield a state for each place that may hold an object."""


@runtime_checkable
class HasPrior(Protocol):
    """A stage that holds shapes to a prior of its own, instead of the model's `shape_model`."""

    def as_shape_model(self, plain: ShapeModel) -> ShapeModel:
        """That prior's modes, at the size and place of `plain`."""


@dataclass(frozen=True, eq=False)
class Step:
    """One iteration of a search, in the input image's pixels. `level` counts the stages from 0, the coarsest.

    Attributes
    ----------
    stage : str
        The stage's name.
    level, iteration : int
        Which stage it is, and which of its iterations.
    shape : (n_landmarks, ndim) array
        The outline so far.
    targets : (n_landmarks, ndim) array or None
        Where the image would have the landmarks, before the shape model had its say.
    lines : (n_landmarks, 2, ndim) array or None
        The two ends of each line that was searched.
    blur : float
        The sigma at which the stage saw the image.
    """

    stage: str
    level: int
    iteration: int
    shape: Array
    targets: Array | None
    lines: Array | None
    blur: float


@dataclass(frozen=True, eq=False)
class Fit:
    """The result of a search, in the input image's pixels.

    Attributes
    ----------
    landmarks : (n_landmarks, ndim) array
        The outline, as (row, col) or (z, y, x).
    confidence : float
        From 0 to 1. Under 0.5 the `status` is `review`, and `reasons` says why.
    errors : (n_landmarks,) array
        Each landmark's expected error in pixels. The largest are where to drag.
    pixel_size : tuple of float or None
        As it was given.
    state, model
        What `Model.refit` goes on from. They are not for other use.
    """

    landmarks: Array
    confidence: float
    errors: Array
    pixel_size: PixelSize | None
    state: State = field(repr=False)
    model: object = field(repr=False)

    @property
    def template(self) -> Template:
        """The parts and landmarks that `landmarks` follows."""
        return self.state.template

    @property
    def pins(self) -> tuple[Pin, ...]:
        """The pins that the outline passes through."""
        return self.state.pins

    @property
    def image_shape(self) -> tuple[int, ...]:
        """The size of the input, without its channels."""
        return self.state.source.input_shape

    @property
    def status(self) -> Literal["ok", "review"]:
        """`ok`, or `review` if a person should look at it."""
        return "ok" if self.confidence >= REVIEW_BELOW else "review"

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why a person should look at it; none if it is `ok`."""
        return () if self.status == "ok" else self.state.reasons or ("it is unlike the examples",)

    @property
    def surfaces(self) -> dict[str, tuple[Array, Array]]:
        """Each surface's (n, 3) vertices in (z, y, x) and (m, 3) faces, by its part's name."""
        return {
            part.name: (self.landmarks[span], np.array(part.faces))
            for part, span in self.template.spans()
            if part.is_surface
        }

    def labels(self) -> Array:
        """A label image of the input's size, with part i as label i + 1.

        Returns
        -------
        array of unsigned int
            Of size `image_shape`, 0 for the background.
        """
        return label_image(self.template, self.landmarks, self.image_shape)
