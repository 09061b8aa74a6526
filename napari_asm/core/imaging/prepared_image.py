"""An image made ready for a search, and what has been computed from it."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import to_standard
from napari_asm.core.limits import MAX_PLANE_PIXELS

T = TypeVar("T")
SMALLEST_SIDE = 8
MAX_CHANNELS = 64
"""A longer last axis is taken for a mistake: a stack of planes given as one image."""
LUMINANCE = (0.299, 0.587, 0.114)
"""The weights of red, green and blue in grey (ITU-R BT.601)."""
NO_DATA = 1e30
"""Values beyond this stand for missing ones, as the lowest float32 does in geographic rasters."""
FARTHEST_GREY = 1e4
"""Stretched intensities are cut off here, so that their squares stay finite."""
CORNERS = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])
Mix = tuple[float, ...]
"""A weight for each channel. The weighted sum is the one grey image that a method searches."""


def transform(matrix: Array, points: Array) -> Array:
    """(..., n) points through an (n + 1) x (n + 1) affine matrix."""
    return points @ matrix[:-1, :-1].T + matrix[:-1, -1]


def affine(factor: complex, shift: complex) -> Array:
    """The matrix of the similarity `factor z + shift`."""
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]])


def scaling(row_step: float, col_step: float) -> Array:
    """The matrix from a resized image, whose pixels are the given steps apart, to its source."""
    return np.array([[row_step, 0, (row_step - 1) / 2], [0, col_step, (col_step - 1) / 2], [0, 0, 1]])


def warp_pixels(
    pixels: Array, matrix: Array, shape: tuple[int, ...], bend: Array | None = None, cubic: bool = False
) -> Array:
    """The image of `shape` whose pixel p is `pixels` at `matrix (p + bend[p])`, with its edges continued."""
    in_x_y, how = matrix[[1, 0]][:, [1, 0, 2]], cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
    if bend is None:
        how |= cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(pixels, in_x_y, shape[::-1], flags=how, borderMode=cv2.BORDER_REPLICATE)
    rows, cols = np.indices(shape, np.float32, sparse=True)
    places = cv2.transform(cv2.merge([bend[1] + cols, bend[0] + rows]), in_x_y)
    return cv2.remap(pixels, places, None, how, borderMode=cv2.BORDER_REPLICATE)


@dataclass(frozen=True, eq=False)
class PreparedImage:
    """An image on square pixels. `to_input` takes its coordinates to those of the image that the user gave.

    `raw` has a last axis of channels if there is a `mix`. They are summed only where the image is looked at.
    """

    raw: Array
    to_input: Array
    input_shape: tuple[int, ...]
    mix: Mix = ()
    _cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    _halves: dict[int, Array] = field(default_factory=dict, repr=False)

    @property
    def n_channels(self) -> int:
        return len(self.mix) or 1

    def mixed(self, mix: Mix) -> "PreparedImage":
        """The same image with its channels weighed by `mix`. A grey image takes one weight, whose sign counts."""
        if mix == self.mix or (not self.mix and mix[0] > 0):
            return self
        if not self.mix:
            return replace(self, raw=self.raw[..., None], mix=mix, _cache={}, _halves={})
        return replace(self, mix=mix, _cache={})

    @property
    def shape(self) -> tuple[int, int]:
        return self.raw.shape[0], self.raw.shape[1]

    @cached_property
    def from_input(self) -> Array:
        return np.linalg.inv(self.to_input)

    @property
    def corners(self) -> Array:
        """The input image's four corners, in order round it, in these coordinates."""
        return transform(self.from_input, CORNERS * self.input_shape - 0.5)

    @cached_property
    def pixel_width(self) -> float:
        """The width of one of these pixels in the input's pixels."""
        return float(abs(np.linalg.det(self.to_input)) ** (1 / len(self.input_shape)))

    @cached_property
    def is_flat(self) -> bool:
        """Whether every pixel is the same."""
        axes = tuple(range(self.raw.ndim - bool(self.mix)))
        first, middle = (self.raw[tuple(self.raw.shape[axis] // 2 * n for axis in axes)] for n in (0, 1))
        return bool(np.all(first == middle) and np.all(self.raw[::16] == first) and np.all(self.raw == first))

    @cached_property
    def pixels(self) -> Array:
        """float32 grey, stretched so that the 0.5th and 99.5th percentiles are 0 and 1: bit depth does not matter."""
        grey = _summed(self.raw, self.mix)
        stride = max(1, int(np.sqrt(grey.size) / 128))
        sample = np.sort(grey[::stride, ::stride], axis=None)
        low, high = sample[len(sample) // 200], sample[-1 - len(sample) // 200]
        if high <= low:
            low, high = grey.min(), grey.max()
        span = high - low if high > low else np.float32(1)
        return np.clip(grey - low, -FARTHEST_GREY * span, FARTHEST_GREY * span) / span

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, run only the first time that `key` is asked for."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    def halved(self, times: int) -> Array:
        """Level `times` of a pyramid of 2 x 2 means, in the raw type; see `scaling` for its coordinates."""
        if times == 0:
            return self.raw
        if times not in self._halves:
            finer = self.halved(times - 1)
            self._halves[times] = finer if min(finer.shape[:2]) < 2 else _resized(finer, 0.5, 0.5, cv2.INTER_AREA)
        return self._halves[times]

    def _level(self, step: float) -> int:
        """The level of the pyramid that can be sampled `step` apart without aliasing."""
        return min(max(math.floor(math.log2(step + 1e-12) + 0.35), 0), int(math.log2(min(self.shape))))

    def sample(self, points: Array, step: float) -> Array:
        """The raw grey at (..., 2) points that lie about `step` apart, as float32. Edges continue."""
        from scipy.ndimage import map_coordinates  # slow to import, and only large objects need it

        times = self._level(step)
        places = np.moveaxis(transform(scaling(0.5**times, 0.5**times), points), -1, 0)
        planes = zip(np.moveaxis(np.atleast_3d(self.halved(times)), -1, 0), self.mix or (1.0,), strict=True)
        values = [
            weight * map_coordinates(plane, places, np.float32, order=1, mode="nearest") for plane, weight in planes
        ]
        return np.sum(values, axis=0)

    def view(self, matrix: Array, shape: tuple[int, int], bend: Array | None = None) -> "PreparedImage":
        """This image in grey through `warp_pixels`, without aliasing. It knows its way back, but for `bend`."""
        step = np.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]))
        times = self._level(step)
        source, to_level = self.halved(times), scaling(0.5**times, 0.5**times) @ matrix
        rim = 0.0 if bend is None else float(np.abs(bend).max())
        corners = transform(to_level, CORNERS * (np.array(shape) + 2 * rim) - rim)
        last = np.array(source.shape[:2]) - 1
        top, left = np.clip(corners.min(axis=0) - 3, 0, last).astype(int)
        bottom, right = np.clip(corners.max(axis=0) + 4, 0, last).astype(int) + 1
        to_level[:2, 2] -= top, left
        pixels = warp_pixels(_summed(source[top:bottom, left:right], self.mix), to_level, shape, bend, cubic=True)
        return PreparedImage(pixels, self.to_input @ matrix, self.input_shape)


def _summed(pixels: Array, mix: Mix) -> Array:
    """The channels' weighted sum as float32."""
    values = np.asarray(pixels, np.float32)
    return cv2.transform(values, np.array([mix], np.float32)) if mix else values


def _resized(pixels: Array, rows: float, cols: float, how: int) -> Array:
    """The image with each side multiplied by its factor. OpenCV takes four channels at a time."""
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        return np.dstack([_resized(pixels[..., n : n + 4], rows, cols, how) for n in range(0, pixels.shape[2], 4)])
    resized = cv2.resize(pixels, None, fx=cols, fy=rows, interpolation=how)
    return resized.reshape(resized.shape[:2] + pixels.shape[2:])


def as_pixel_size(pixel_size: float | Sequence[float] | None, ndim: int = 2) -> PixelSize | None:
    """One number, or one for each of `ndim` axes, as a checked tuple."""
    if pixel_size is None:
        return None
    try:
        sizes = np.ravel(np.asarray(pixel_size, float))
    except (TypeError, ValueError):
        sizes = np.empty(0)
    if len(sizes) not in (1, ndim) or not (np.isfinite(sizes) & (sizes > 0)).all() or sizes.max() > 50 * sizes.min():
        count = "two" if ndim == 2 else "three (z, y, x)"
        raise InputError(f"the pixel size must be one positive number or {count} of similar size, not {pixel_size!r}")
    return tuple(np.broadcast_to(sizes, ndim).tolist())


def plain_mix(n_channels: int) -> Mix:
    """How channels make grey where nothing has been learned: colour as the eye sees it, others alike."""
    return {3: LUMINANCE, 4: (*LUMINANCE, 1 / 3)}.get(n_channels, (1 / n_channels,) * n_channels)


def as_plane(image: ArrayLike) -> Array:
    """One plane, with any channels on a last axis, as a finite array of a type that OpenCV takes."""
    array = np.asarray(image)
    if array.ndim == 0:
        raise InputError(f"expected an array, such as read_image(path).pixels, not {type(image).__name__}")
    has_channels = array.ndim == 3 and 1 <= array.shape[2] <= min(MAX_CHANNELS, max(min(array.shape[:2]) - 1, 4))
    if array.dtype.kind not in "buif" or not (array.ndim == 2 or has_channels):
        raise InputError(
            f"expected one 2-D image with up to {MAX_CHANNELS} channels on its last axis, "
            f"got an array of {array.dtype}, shape {array.shape}"
        )
    if min(array.shape[:2]) < SMALLEST_SIDE or array.shape[0] * array.shape[1] > MAX_PLANE_PIXELS:
        raise InputError(
            f"the image is {array.shape[1]} x {array.shape[0]} pixels; it needs {SMALLEST_SIDE} a side "
            f"and at most {MAX_PLANE_PIXELS:,} in all"
        )
    if array.shape[2:] == (1,):
        array = array[..., 0]
    if array.dtype not in (np.uint8, np.uint16):
        with np.errstate(over="ignore"):
            array = array.astype(np.float32)
        if not (known := np.abs(array) < NO_DATA).all():
            array[~known] = array[known].min() if known.any() else 0
    return np.ascontiguousarray(array)


def squaring(pixel_size: PixelSize | None) -> Array:
    """The matrix from square pixels, as fine as the finer axis, to pixels of this size."""
    rows, cols = pixel_size or (1.0, 1.0)
    return scaling(min(rows, cols) / rows, min(rows, cols) / cols)


def prepare(
    image: ArrayLike | PreparedImage, pixel_size: float | PixelSize | None = None, direction: str | None = None
) -> PreparedImage:
    """The image in its standard direction, on square pixels: stretched along its coarser axis if need be."""
    if isinstance(image, PreparedImage):
        return image
    given, turn = as_plane(image), to_standard(direction)
    pixels = np.ascontiguousarray(turn.of_pixels(given))
    matrix = squaring(turn.of_sizes(as_pixel_size(pixel_size) or (1.0, 1.0)))
    if not np.array_equal(matrix, np.eye(3)):
        pixels = _resized(pixels.astype(np.float32), 1 / matrix[0, 0], 1 / matrix[1, 1], cv2.INTER_LINEAR)
    mix = plain_mix(pixels.shape[2]) if pixels.ndim == 3 else ()
    return PreparedImage(pixels, turn.to_source(given.shape[:2]) @ matrix, given.shape[:2], mix)
