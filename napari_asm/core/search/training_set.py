"""What a method learns from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, PixelSize, as_points, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import PreparedImage, prepare
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.imputation import complete_shapes


@dataclass(frozen=True, eq=False)
class Example:
    """One annotated image, loaded on demand so that a large set is never in memory whole.

    `shape` is in the loaded image's pixels. `load` may return a `PreparedImage` that the caller keeps. A method
    may leave small results in `cache`, to be found again when the same example is in another fold.
    """

    name: str
    load: Callable[[], ArrayLike | PreparedImage]
    shape: Array
    pixel_size: PixelSize | None = None
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def prepared(self) -> PreparedImage:
        loaded = self.load()
        try:
            image = prepare(loaded, self.pixel_size)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        if image.is_flat:
            raise InputError(f"{self.name}: the image is flat, so there is nothing to learn from it")
        if not ((self.shape > -1) & (self.shape < image.input_shape)).all(axis=1).any():
            raise InputError(f"{self.name}: all landmarks lie outside the image")
        return image


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Examples that have been checked against their template."""

    template: Template
    examples: Sequence[Example]

    def __post_init__(self) -> None:
        if not self.examples:
            raise InputError("there is no accepted case to train on; outline or import at least one")
        for example in self.examples:
            shape = as_points(example.shape, example.name)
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

    @cached_property
    def shapes(self) -> Array:
        """(n_examples, n_landmarks, 2) on the prepared images' square pixels, with missing landmarks estimated."""
        sizes = np.array([example.pixel_size or (1.0, 1.0) for example in self.examples])
        stretch = (sizes / sizes.min(axis=1, keepdims=True))[:, None]
        given = np.stack([example.shape for example in self.examples])
        return complete_shapes(self.template, (given + 0.5) * stretch - 0.5)
