"""The vocabulary of a search: where it starts, what a stage is, and what it yields."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.imaging.prepared_image import PreparedImage
from napari_asm.core.shape_model import ShapeModel
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.rasterise import label_image
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import Pose

REVIEW_BELOW = 0.5


@dataclass(frozen=True)
class Click:
    """A start: the object is about here, at (row, col)."""

    position: tuple[float, ...]


@dataclass(frozen=True)
class Box:
    """A start: the object about fills the box with these two opposite (row, col) corners."""

    corner: tuple[float, ...]
    opposite: tuple[float, ...]


Start = Click | Box | Pose | Array
"""A click, a box, a pose of the mean shape, or a whole shape, in the input image's pixels."""


@dataclass(frozen=True, eq=False)
class State:
    """What one stage hands to the next. Coordinates are those of `image`, which a stage may swap for a view of it.

    `source` stays the whole prepared image. `start` is what the user gave, already applied to `shape`. `pins` are
    in the input's pixels. If `refitting`, `shape` is a finished fit that only needs to follow its pins.
    `targets` (n, 2), `lines` (n, 2 ends, 2) and `blur` (a sigma) describe the last move, for display.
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


class Stage(Protocol):
    """One level of a search: a frozen dataclass of arrays and plain values, so that a model file can hold it."""

    @property
    def name(self) -> str:
        """What the user sees while it runs."""

    def run(self, state: State) -> Iterator[State]:
        """Yield the state after each iteration, or nothing if there is nothing to do."""


@dataclass(frozen=True, eq=False)
class Step:
    """One iteration of a search, in the input image's pixels. `level` counts the stages from 0, the coarsest."""

    stage: str
    level: int
    iteration: int
    shape: Array
    targets: Array | None
    lines: Array | None
    blur: float


@dataclass(frozen=True, eq=False)
class Fit:
    """The result of a search, in the input image's pixels. `errors` is each landmark's expected error."""

    landmarks: Array
    confidence: float
    errors: Array
    pixel_size: PixelSize | None
    state: State = field(repr=False)
    model: object = field(repr=False)

    @property
    def template(self) -> Template:
        return self.state.template

    @property
    def pins(self) -> tuple[Pin, ...]:
        return self.state.pins

    @property
    def image_shape(self) -> tuple[int, ...]:
        return self.state.source.input_shape

    @property
    def status(self) -> str:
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
            part.name: (self.landmarks[span], np.array(part.faces)) for part, span in self.template.spans("surface")
        }

    def labels(self) -> Array:
        """A label image of the input's size, with part i as label i + 1."""
        return label_image(self.template, self.landmarks, self.image_shape)
