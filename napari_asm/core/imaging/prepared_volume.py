"""A volume made ready for a search, and what has been computed from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import to_standard
from napari_asm.core.imaging.prepared_image import PreparedImage, as_pixel_size

SMALLEST_SIDE = 2


@dataclass(frozen=True, eq=False)
class PreparedVolume(PreparedImage):
    """A grey volume in the standard direction. Its coordinates are physical: an index of `raw` times `spacing`.

    `raw` is a view of the user's array. `to_input` is 4 x 4.
    """

    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)


def prepare_volume(
    volume: ArrayLike | PreparedImage, pixel_size: float | Sequence[float] | None = None, direction: str | None = None
) -> PreparedVolume:
    """The (z, y, x) volume turned to the standard direction, without a copy."""
    if isinstance(volume, PreparedVolume):
        return volume
    array = np.asarray(volume)
    if array.dtype.kind not in "buif" or array.ndim != 3 or min(array.shape) < SMALLEST_SIDE:
        raise InputError(f"expected a (z, y, x) volume, got an array of {array.dtype}, shape {array.shape}")
    turn = to_standard(direction, 3)
    spacing = turn.of_sizes(as_pixel_size(pixel_size, 3) or (1.0, 1.0, 1.0))
    to_input = turn.to_source(array.shape) @ np.diag([*(1 / np.array(spacing)), 1.0])
    return PreparedVolume(turn.of_pixels(array), to_input, array.shape, spacing=spacing)
