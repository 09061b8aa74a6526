"""Which way an image's axes run in the patient, and how to turn it to the way that viewers show it.

A direction has one letter for each array axis: that of Left, Right, Posterior, Anterior, Superior or Inferior toward
which the index grows. An axial DICOM slice is "PL", and a stack of them "SPL".
"""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError

_BODY_AXIS = {"S": 0, "I": 0, "P": 1, "A": 1, "L": 2, "R": 2}


def standard_direction(direction: str) -> str:
    """The direction in which radiologists see that plane ("PL", "IL" or "IP"), or "SPL" for a volume."""
    axes = {_BODY_AXIS.get(letter, -1) for letter in direction} if isinstance(direction, str) else {-1}
    if -1 in axes or len(axes) != len(direction) or len(axes) < 2:
        raise InputError(f'the direction needs a letter of LPS or RAI for each axis, such as "PL", not {direction!r}')
    return "SPL" if len(axes) == 3 else "".join("IPL"[axis] for axis in sorted(axes))


@dataclass(frozen=True)
class Reorientation:
    """A permutation and flips of an array's first axes: new axis i is old axis `axes[i]`, reversed if `flips[i]`."""

    axes: tuple[int, ...]
    flips: tuple[bool, ...]

    @property
    def is_identity(self) -> bool:
        """Whether it changes nothing."""
        return self.axes == tuple(sorted(self.axes)) and not any(self.flips)

    @property
    def mirrors(self) -> bool:
        """Whether it turns a clockwise contour anticlockwise."""
        return bool(np.linalg.det(self.linear) < 0)

    @property
    def linear(self) -> Array:
        """The matrix that turns row vectors: `points @ linear`. Enough where position does not matter."""
        return np.eye(len(self.axes))[:, self.axes] * np.where(self.flips, -1, 1)

    def of_pixels(self, pixels: Array) -> Array:
        """A view of the turned array. Further axes, such as channels, stay last."""
        turned = pixels.transpose(*self.axes, *range(len(self.axes), pixels.ndim))
        return turned[tuple(slice(None, None, -1 if flip else 1) for flip in self.flips)]

    def of_sizes(self, sizes: tuple[float, ...]) -> tuple[float, ...]:
        """A value per axis, such as the pixel size, in the new order."""
        return tuple(sizes[axis] for axis in self.axes)

    def to_source(self, source_shape: tuple[int, ...]) -> Array:
        """The affine matrix from the turned array's indices to those of the source."""
        matrix = np.eye(len(self.axes) + 1)
        matrix[:-1, :-1] = self.linear
        matrix[:-1, -1] = np.where(self.linear.sum(axis=1) < 0, np.array(source_shape[: len(self.axes)]) - 1, 0)
        return matrix


def reorientation(source: str, target: str) -> Reorientation:
    """How to turn an image stored in one direction to another on the same body axes."""
    if standard_direction(source) != standard_direction(target):
        raise InputError(f"the directions {source} and {target} are not of the same plane")
    body_axes = [_BODY_AXIS[letter] for letter in source]
    axes = tuple(body_axes.index(_BODY_AXIS[letter]) for letter in target)
    return Reorientation(axes, tuple(source[axis] != letter for axis, letter in zip(axes, target, strict=True)))


def to_standard(direction: str | None, ndim: int = 2) -> Reorientation:
    """How to turn an image to its `standard_direction`. One that states no direction is left as it is."""
    if direction is None:
        return Reorientation(tuple(range(ndim)), (False,) * ndim)
    standard = standard_direction(direction)
    if len(standard) != ndim:
        raise InputError(f"the direction {direction} has {len(direction)} axes, but the image has {ndim}")
    return reorientation(direction, standard)
