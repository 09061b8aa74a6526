"""What the controllers need from a screen, and the plain values that they hand it.

Positions are the open image's own indices: (row, col) on a plane, (z, y, x) in a volume.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.imaging.units import search_size
from napari_asm.core.progress import Progress

Pen = Literal["polygon", "lasso", "path"]
Window = tuple[float, float]
ContourKey = tuple[str, int]
"""A part's name, and in a volume the number of one of its sections."""


@dataclass(frozen=True, eq=False)
class OpenImage:
    """A plane or a volume to outline, with any channels on a last axis.

    `pixels` may be lazy. If it is `stack[index]`, the view shows the whole stack, whose planes are `slice_spacing`
    apart along its last axis; only then may `direction` begin with that axis's letter.
    `path` is the file that it may have come from.
    """

    name: str
    pixels: Any
    pixel_size: PixelSize | None = None
    unit: str | None = None
    direction: str | None = None
    is_volume: bool = False
    stack: Any = None
    index: tuple[int, ...] = ()
    slice_spacing: float | None = None
    path: Path | None = None

    @property
    def ndim(self) -> int:
        return 3 if self.is_volume else 2

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.pixels.shape[: self.ndim])

    @property
    def whole(self) -> Any:
        """The stack, or else the pixels."""
        return self.pixels if self.stack is None else self.stack

    @property
    def n_channels(self) -> int:
        return self.pixels.shape[-1] if self.pixels.ndim > self.ndim else 1

    @property
    def search_size(self) -> PixelSize | None:
        """The pixel size to give a model, which for a volume is in millimetres whatever `unit` is."""
        return search_size(self.pixel_size, self.unit)

    @property
    def spacing(self) -> Array:
        """The pixel size, or ones."""
        return np.ones(self.ndim) * (self.pixel_size or 1.0)


class Slice(NamedTuple):
    """The slice of a volume at `position` along `axis`."""

    axis: int
    position: int


class Stroke(NamedTuple):
    """A line through (n, ndim) points. The view's own tools may edit one that has a `key`."""

    points: Array
    closed: bool
    colour: str
    key: ContourKey | None = None


class Mark(NamedTuple):
    """A dot of `size` screen pixels."""

    position: Array
    size: float
    colour: str


class Caption(NamedTuple):
    """Text centred on a position."""

    position: Array
    text: str
    colour: str


class Mesh(NamedTuple):
    """A surface for a 3-D display."""

    vertices: Array
    faces: Array
    colour: str


@dataclass(eq=False)
class Scene:
    """Everything drawn over the image. `segments` are (n, 2 ends, ndim) lines by colour, and `blurred` covers it."""

    strokes: list[Stroke] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    captions: list[Caption] = field(default_factory=list)
    meshes: list[Mesh] = field(default_factory=list)
    segments: dict[str, Array] = field(default_factory=dict)
    blurred: Array | None = None


@dataclass(frozen=True)
class Gesture:
    """What a press of the mouse leads to. Without `move`, a drag is the view's own. `end` is always called."""

    click: Callable[[Array], object] | None = None
    move: Callable[[Array], object] | None = None
    drop: Callable[[Array], object] | None = None
    end: Callable[[], object] = bool


class View(Protocol):
    """A screen. Its host reports the mouse to `Outliner.grab`, contours to `Drawing` and keys to `Front.press`.

    After anything else that the user does to the view, such as zooming, it calls `Jobs.touch`.
    """

    window: Window | None
    """The grey levels shown as black and as white, if the user has chosen them."""

    @property
    def screen_pixel(self) -> Array | float:
        """The extent of a screen pixel in the image's pixels, along each axis."""

    @property
    def slice(self) -> Slice | None:
        """The slice of a volume that is in view: None for a plane, and in a 3-D display."""

    @property
    def pen(self) -> str:
        """The `Pen` in the user's hand, the name of another tool of the view's own, or nothing."""

    @property
    def problem(self) -> str:
        """Why an edit now might not land on what the user is looking at, or nothing."""

    def warm_up(self, progress: Progress) -> None:
        """On a job's thread, do once what would otherwise hold up the first image."""

    def show_image(self, image: OpenImage) -> Sequence[Callable[[], object]]:
        """Show an image, and return the slow steps that remain before a scene can be shown on it."""

    def show(self, scene: Scene) -> None:
        """Show the scene at rest."""

    def show_moving(self, scene: Scene) -> None:
        """Show one frame of a drag or an animation, cheaply, until the next `show`."""

    def show_labels(self, labels: Array, name: str, *, whole_stack: bool = False, keep: bool = True) -> None:
        """Hand the user a label image of the open image, or of the whole stack: to `keep`, or for a look."""

    def set_pen(self, pen: Pen | None) -> None:
        """Take up a pen or put it down. That ends a contour which is being drawn."""

    def look_at(self, where: Slice | None) -> None:
        """Turn to a slice of the volume, or with None to a 3-D display."""

    def clear(self, *, keep: bool = False) -> None:
        """Let go of the image. With `keep`, what is drawn stays as the user's own."""


class NullView:
    """A view with no screen, which keeps what it was given: for a host that draws by itself, and for tests."""

    def __init__(self) -> None:
        self.window: Window | None = None
        self.screen_pixel: Array | float = 0.25
        self.slice: Slice | None = None
        self.pen, self.problem = "", ""
        self.image: OpenImage | None = None
        self.scene, self.is_moving = Scene(), False
        self.labels: Array | None = None

    def warm_up(self, progress: Progress) -> None:
        pass

    def show_image(self, image: OpenImage) -> Sequence[Callable[[], object]]:
        self.image = image
        return ()

    def show(self, scene: Scene) -> None:
        self.scene, self.is_moving = scene, False

    def show_moving(self, scene: Scene) -> None:
        self.scene, self.is_moving = scene, True

    def show_labels(self, labels: Array, name: str, *, whole_stack: bool = False, keep: bool = True) -> None:
        self.labels = labels

    def set_pen(self, pen: Pen | None) -> None:
        self.pen = pen or ""

    def look_at(self, where: Slice | None) -> None:
        self.slice = where

    def clear(self, *, keep: bool = False) -> None:
        self.image, self.scene = None, Scene()
