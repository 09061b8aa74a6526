"""What a method learns from."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, PixelSize, as_points, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import to_standard
from napari_asm.core.imaging.prepared_image import PreparedImage, prepare, squaring, transform
from napari_asm.core.imaging.prepared_volume import prepare_volume
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.imputation import complete_shapes

T = TypeVar("T")


def prepare_for(
    ndim: int, image: ArrayLike | PreparedImage, pixel_size: float | PixelSize | None, direction: str | None
) -> PreparedImage:
    """A plane, or with `ndim` 3 a volume, made ready for a search."""
    return (prepare_volume if ndim == 3 else prepare)(image, pixel_size, direction)


@dataclass(frozen=True, eq=False)
class Unlabelled:
    """One image with no outline, loaded on demand."""

    name: str
    load: Callable[[], ArrayLike | PreparedImage]
    pixel_size: PixelSize | None = None
    direction: str | None = None

    def prepared(self, ndim: int = 2) -> PreparedImage:
        """The image made ready for a search. Raises `InputError` if it cannot be."""
        loaded = self.load()
        try:
            return prepare_for(ndim, loaded, self.pixel_size, self.direction)
        except InputError as error:
            raise error.about(self.name) from None


def readable(images: Iterable[Unlabelled]) -> Iterator[PreparedImage]:
    """The planes that can be read and are not blank. Training can do without the others; fitting names them."""
    for image in images:
        with suppress(InputError):
            if not (prepared := image.prepared()).is_flat:
                yield prepared


def evenly(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of the items, spread over all of them."""
    return [items[n] for n in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


@dataclass(frozen=True, eq=False)
class Example:
    """One annotated image or volume, loaded on demand so that a large set is never in memory whole.

    `shape` is in the loaded image's pixels, as are the shapes of its other specimens, `siblings`, and each surface's
    true mask in `voxels`. `load` may return a `PreparedImage` that the caller keeps. A method may leave small
    results in `cache`, to be found again when the same example is in another fold.
    """

    name: str
    load: Callable[[], ArrayLike | PreparedImage]
    shape: Array
    pixel_size: PixelSize | None = None
    direction: str | None = None
    siblings: Sequence[Array] = ()
    voxels: Mapping[str, Any] | None = None
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def prepared(self) -> PreparedImage:
        """The image made ready for a search. Raises `InputError` if nothing can be learned from it."""
        image = Unlabelled(self.name, self.load, self.pixel_size, self.direction).prepared(self.shape.shape[1])
        if image.is_flat:
            raise InputError(f"{self.name}: the image is flat, so there is nothing to learn from it")
        if not ((self.shape > -1) & (self.shape < image.input_shape)).all(axis=1).any():
            raise InputError(f"{self.name}: all landmarks lie outside the image")
        return image

    @property
    def from_input(self) -> Array:
        """`prepared().from_input`, which loads the image only if it has to be turned, and then only once."""
        ndim = self.shape.shape[1]
        if to_standard(self.direction, ndim).is_identity:
            sizes = self.pixel_size or (1.0,) * ndim
            return np.diag([*sizes, 1.0]) if ndim == 3 else np.linalg.inv(squaring(sizes))
        if (key := ("from input", self.pixel_size, self.direction)) not in self.cache:
            self.cache[key] = self.prepared().from_input
        return self.cache[key]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Examples that have been checked against their template, images with no outline, and those without the object."""

    template: Template
    examples: Sequence[Example]
    unlabelled: Sequence[Unlabelled] = ()
    absent: Sequence[Unlabelled] = ()
    n_fitted: int = 0
    """How many of the examples, at the end, are a model's own fits of unlabelled images."""

    def __post_init__(self) -> None:
        if not self.examples:
            raise InputError("there is no accepted case to train on; outline or import at least one")
        for example in self.examples:
            shape = as_points(example.shape, example.name, self.ndim)
            if len(shape) != self.template.n_landmarks:
                raise InputError(
                    f"{example.name}: {len(shape)} landmarks, but the template has {self.template.n_landmarks}"
                )
            if not present(shape).any():
                raise InputError(f"{example.name}: every landmark is missing")
            if present(shape).sum() > 1 and not np.ptp(shape[present(shape)], axis=0).any():
                raise InputError(f"{example.name}: all landmarks are at one point")

    def __len__(self) -> int:
        return len(self.examples)

    @cached_property
    def visible(self) -> Array:
        """(n_examples, n_landmarks): which landmarks were given."""
        return present(np.stack([example.shape for example in self.examples]))

    @property
    def ndim(self) -> int:
        """2 for planes, 3 for volumes."""
        return 3 if np.shape(self.examples[0].shape)[-1] == 3 else 2

    @property
    def direction(self) -> str | None:
        """The direction in which most examples are stored."""
        return Counter(example.direction for example in self.examples).most_common(1)[0][0]

    @property
    def voxel_size(self) -> PixelSize | None:
        """The median size of the voxels of volumes that are stored in that direction and have one."""
        sizes = [e.pixel_size for e in self.examples if e.pixel_size and e.direction == self.direction]
        return tuple(np.median(sizes, axis=0).tolist()) if sizes and self.ndim == 3 else None

    @cached_property
    def shapes(self) -> Array:
        """(n_examples, n_landmarks, ndim) in the prepared images' coordinates, with missing landmarks estimated."""
        return complete_shapes(self.template, np.stack([transform(e.from_input, e.shape) for e in self.examples]))
