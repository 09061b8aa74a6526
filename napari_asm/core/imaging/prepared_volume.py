"""A volume made ready for a search, and what has been computed from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import to_standard
from napari_asm.core.imaging.prepared_image import FARTHEST_GREY, NO_DATA, PreparedImage, as_pixel_size, plain_mix

if TYPE_CHECKING:
    from napari_asm.core.imaging.volume_grid import Grid

SMALLEST_SIDE = 2
MOST_CHANNELS = 8
"""A longer fourth axis is taken for a mistake: a time series given as one volume."""
LEVELS_PER_OCTAVE = 2
FINER = 0.8
"""A view's voxels, as a share of the distance between the finest samples to be taken from it."""
BLUR = 0.42
"""The Gaussian's sigma before sampling, as a share of the distance between samples."""


@dataclass(frozen=True, eq=False)
class PreparedVolume(PreparedImage):
    """A grey volume in the standard direction. Its coordinates are physical: `origin` plus an index times `spacing`.

    `raw` is a view of the user's array, until `view_of` makes a piece of it ready for sampling. `to_input` is 4 x 4.
    """

    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)

    @cached_property
    def grid(self) -> "Grid":
        """`raw`, in its place."""
        from napari_asm.core.imaging.volume_grid import Grid  # it loads numba

        return Grid(self.raw, np.array(self.origin), np.array(self.spacing))

    def view_of(self, width: float, box: Array | None = None) -> "PreparedVolume":
        """The part between the corners `box` (2, 3), or all, for samples that are at least `width` apart.

        Its values are float32, with the 0.5th and 99.5th percentiles at 0 and 1, and missing ones at 0.
        """
        grid = self.grid if box is None else self.grid.cropped(*box)
        with np.errstate(over="ignore", invalid="ignore"):
            grid = grid.thinned(width / 3).reduced(FINER * width)
        values = grid.values
        known = np.abs(values) < NO_DATA
        some = values[known][:: max(values.size // 30_000, 1) | 1] if known.any() else np.zeros(1)
        least, low, high, most = np.percentile(some, [0, 0.5, 99.5, 100]).tolist()
        span = high - low or most - least or 1.0
        values[~known] = low
        values -= low
        values = np.clip(values, -FARTHEST_GREY * span, FARTHEST_GREY * span, out=values) / np.float32(span)
        return replace(self, raw=values, spacing=tuple(grid.step), origin=tuple(grid.origin), _cache={})

    def level(self, width: float) -> "Grid":
        """A view, blurred for samples about `width` apart."""
        number = round(LEVELS_PER_OCTAVE * np.log2(width / min(self.spacing)))

        def compute() -> "Grid":
            width = min(self.spacing) * 2 ** (number / LEVELS_PER_OCTAVE)
            finer = self.level(width / 2) if number >= 2 * LEVELS_PER_OCTAVE else self.grid
            grid = finer.reduced(width / 2) if number > LEVELS_PER_OCTAVE else finer
            return grid.blurred(BLUR * np.sqrt(np.maximum(width**2 - grid.step**2, 0)))

        return self.cached(("level", number), compute) if number > 0 else self.grid

    def slopes(self, width: float, finer: float) -> "Grid":
        """The gradient's length in `level(finer)`, averaged for samples `width` apart: edges and texture."""

        def compute() -> "Grid":
            grid = self.level(finer)
            squares = sum(slope**2 for slope in np.gradient(grid.values, *(grid.step / finer).tolist()))
            return replace(grid, values=np.sqrt(squares)).reduced(width / 2).blurred(BLUR * width)

        return self.cached(("slopes", width, finer), compute)


def as_volume(image: PreparedImage) -> PreparedVolume:
    """The image of a search in a volume, as what it is."""
    assert isinstance(image, PreparedVolume)
    return image


def prepare_volume(
    volume: ArrayLike | PreparedImage, pixel_size: float | Sequence[float] | None = None, direction: str | None = None
) -> PreparedVolume:
    """The (z, y, x) volume turned to the standard direction, without a copy unless it has channels to mix."""
    if isinstance(volume, PreparedVolume):
        return volume
    array = np.asarray(volume)
    if array.dtype.kind in "buif" and array.ndim == 4 and 0 < array.shape[3] <= MOST_CHANNELS and len(array):
        mix = np.array(plain_mix(array.shape[3]), np.float32)
        array = np.stack([plane.astype(np.float32) @ mix for plane in array])
    if array.dtype.kind not in "buif" or array.ndim != 3 or min(array.shape) < SMALLEST_SIDE:
        raise InputError(f"expected a (z, y, x) volume, got an array of {array.dtype}, shape {array.shape}")
    turn = to_standard(direction, 3)
    spacing = turn.of_sizes(as_pixel_size(pixel_size, 3) or (1.0, 1.0, 1.0))
    to_input = turn.to_source(array.shape) @ np.diag([*(1 / np.array(spacing)), 1.0])
    return PreparedVolume(turn.of_pixels(array), to_input, array.shape, spacing=spacing)
