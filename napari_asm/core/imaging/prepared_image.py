"""An image made ready for a search, and what has been computed from it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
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
    pixels: Array, matrix: Array, shape: tuple[int, int], bend: Array | None = None, cubic: bool = False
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
    """A grey image on square pixels. `to_input` takes its coordinates to those of the image that the user gave."""

    raw: Array
    to_input: Array
    input_shape: tuple[int, ...]
    _cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.raw.shape[0], self.raw.shape[1]

    @cached_property
    def from_input(self) -> Array:
        return np.linalg.inv(self.to_input)

    @property
    def corners(self) -> Array:
        """The input image's four corners, in order round it, in these coordinates."""
        return transform(self.from_input, np.array([[0, 0], [0, 1], [1, 1], [1, 0]]) * self.input_shape - 0.5)

    @property
    def pixel_width(self) -> float:
        """The width of one of these pixels in the input's pixels."""
        return float(abs(np.linalg.det(self.to_input)) ** (1 / len(self.input_shape)))

    @cached_property
    def is_flat(self) -> bool:
        return bool(self.raw.flat[0] == self.raw.flat[self.raw.size // 2] and self.raw.min() == self.raw.max())

    @cached_property
    def pixels(self) -> Array:
        """float32, stretched so that the 0.5th and 99.5th percentiles are 0 and 1: bit depth does not matter."""
        stride = max(1, int(np.sqrt(self.raw.size) / 128))
        sample = np.sort(self.raw[::stride, ::stride].astype(np.float32), axis=None)
        low, high = sample[len(sample) // 200], sample[-1 - len(sample) // 200]
        if high <= low:
            low, high = np.float32(self.raw.min()), np.float32(self.raw.max())
        return (self.raw.astype(np.float32) - low) / (high - low if high > low else np.float32(1))

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, run only the first time that `key` is asked for."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    def halved(self, times: int) -> Array:
        """Level `times` of a pyramid of 2 x 2 means, in the raw type; see `scaling` for its coordinates."""
        if times == 0:
            return self.raw

        def compute() -> Array:
            finer = self.halved(times - 1)
            if min(finer.shape) < 2:
                return finer
            return cv2.resize(finer, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

        return self.cached(("halved", times), compute)

    def view(self, matrix: Array, shape: tuple[int, int], bend: Array | None = None) -> "PreparedImage":
        """This image through `warp_pixels`, without aliasing. It knows its way back to the input, but for `bend`."""
        step = np.sqrt(abs(np.linalg.det(matrix[:2, :2])))
        times = int(np.clip(np.floor(np.log2(step) + 0.35), 0, np.log2(min(self.shape))))
        source = self.cached(("float", times), lambda: np.asarray(self.halved(times), np.float32))
        pixels = warp_pixels(source, np.linalg.solve(scaling(2**times, 2**times), matrix), shape, bend, cubic=True)
        return PreparedImage(pixels, self.to_input @ matrix, self.input_shape)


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


def to_grey(image: ArrayLike) -> Array:
    """One plane, grey or colour (last axis), as a finite 2-D array of a type that OpenCV takes."""
    array = np.asarray(image)
    if array.ndim == 0:
        raise InputError(f"expected an array, such as read_image(path).pixels, not {type(image).__name__}")
    if array.dtype.kind not in "buif" or not (array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4)):
        raise InputError(f"expected one 2-D grey or colour image, got an array of {array.dtype}, shape {array.shape}")
    if min(array.shape[:2]) < SMALLEST_SIDE or array.shape[0] * array.shape[1] > MAX_PLANE_PIXELS:
        raise InputError(
            f"the image is {array.shape[1]} x {array.shape[0]} pixels; it needs {SMALLEST_SIDE} a side "
            f"and at most {MAX_PLANE_PIXELS:,} in all"
        )
    if array.ndim == 3 and array.shape[2] < 3:
        array = array[..., 0]
    if array.dtype not in (np.uint8, np.uint16):
        with np.errstate(over="ignore"):
            array = array.astype(np.float32)
    array = np.ascontiguousarray(array)
    if array.ndim == 3:
        array = cv2.cvtColor(array, cv2.COLOR_RGB2GRAY if array.shape[2] == 3 else cv2.COLOR_RGBA2GRAY)
    if array.dtype == np.float32 and not (finite := np.isfinite(array)).all():
        array = np.where(finite, array, array[finite].min() if finite.any() else np.float32(0))
    return array


def squaring(pixel_size: PixelSize | None) -> Array:
    """The matrix from square pixels, as fine as the finer axis, to pixels of this size."""
    rows, cols = pixel_size or (1.0, 1.0)
    return scaling(min(rows, cols) / rows, min(rows, cols) / cols)


def prepare(
    image: ArrayLike | PreparedImage, pixel_size: float | PixelSize | None = None, direction: str | None = None
) -> PreparedImage:
    """The image in grey, in its standard direction, on square pixels: stretched along its coarser axis if need be."""
    if isinstance(image, PreparedImage):
        return image
    given, turn = to_grey(image), to_standard(direction)
    grey = np.ascontiguousarray(turn.of_pixels(given))
    matrix = squaring(turn.of_sizes(as_pixel_size(pixel_size) or (1.0, 1.0)))
    if not np.array_equal(matrix, np.eye(3)):
        grey = cv2.resize(grey.astype(np.float32), None, fx=1 / matrix[1, 1], fy=1 / matrix[0, 0])
    return PreparedImage(grey, turn.to_source(given.shape) @ matrix, given.shape)
