"""Reading images of every kind. A backend's library is imported when a file needs it."""

import hashlib
import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_FILE_PIXELS, MAX_PLANE_PIXELS, MAX_PLANES
from napari_asm.io.files import PathLike, explained
from napari_asm.io.images.discovery import backend_of, dicom_files_in, unread_kind
from napari_asm.io.images.info import ImageInfo, Opened, Plane


@dataclass(frozen=True, eq=False)
class ImageFile:
    """An image or stack with its header.

    Attributes
    ----------
    pixels : ndarray, shape (..., rows, cols) or (..., rows, cols, n_channels)
        The values, after any axes of the stack.
    info : ImageInfo
        The axes, calibration and position in space.
    """

    pixels: Array
    info: ImageInfo

    @property
    def rgb(self) -> bool:
        """Whether the last axis holds red, green and blue."""
        return self.info.rgb

    @property
    def pixel_size(self) -> PixelSize | None:
        """A pixel's (height, width) in `unit`, if the file is calibrated."""
        return self.info.pixel_size

    @property
    def voxel_size(self) -> PixelSize | None:
        """A voxel's (z, y, x) extent in `unit`, if the file is a calibrated volume."""
        return self.info.voxel_size

    @property
    def unit(self) -> str | None:
        """The unit of the sizes, such as "mm"."""
        return self.info.unit

    @property
    def stack_shape(self) -> tuple[int, ...]:
        """The axes before the plane's; empty for a single image."""
        return self.info.stack_shape

    def planes(self) -> list[Plane]:
        """The index of every plane; `[()]` for a single image."""
        return self.info.planes()

    def plane(self, index: Plane = ()) -> Array:
        """One plane.

        Parameters
        ----------
        index : tuple of int
            One of `planes()`.

        Returns
        -------
        ndarray, shape (rows, cols) or (rows, cols, n_channels)
        """
        return self.pixels[index]

    def volume(self, index: Plane = ()) -> Array:
        """One volume.

        Parameters
        ----------
        index : tuple of int
            One of `info.volumes()`: the frame of a time series.

        Returns
        -------
        ndarray, shape (z, y, x) or (z, y, x, n_channels)

        Raises
        ------
        InputError
            If the image is no volume.
        """
        self.info.require_volume()
        return self.pixels[index]

    def sliced(self, axis: int) -> "ImageFile":
        """The same pixels, not copied, as planes across another axis.

        Parameters
        ----------
        axis : int
            0, 1 or 2 for the file's z, y or x. `info.for_planes().slice_axis` is the one that it was scanned along.

        Returns
        -------
        ImageFile
        """
        info = self.info.sliced(axis)
        return self if info is self.info else ImageFile(info.from_stored(self.info.to_stored(self.pixels)), info)


def read_image(path: PathLike, *, indices: bool = False) -> ImageFile:
    """Read an image file or a DICOM series: a photograph as viewers show it, and a volume in its stored order.

    Parameters
    ----------
    path : path
        A file, or the folder of a series.
    indices : bool
        Leave a palette unapplied and make what is transparent 0, as for a mask.

    Returns
    -------
    ImageFile

    Raises
    ------
    InputError
        If the file is missing, damaged, too large or of a kind that is not read.
    """
    with decoding(Path(path)):
        info, load = _open(Path(path), indices)
        pixels = info.from_stored(load().reshape((info.source or info).array_shape))
        if pixels.dtype.kind not in "buif":
            raise InputError(f"its values are {pixels.dtype.name}; save their magnitude")
        return ImageFile(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("=")), info)


def pixel_digest(pixels: Array) -> str:
    """A digest that is equal for copies of one picture, whatever their type of number, and in grey or grey RGB."""
    if pixels.ndim > 2 and pixels.shape[-1] == 3 and (pixels == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    low, high = float(np.nanmin(pixels)), float(np.nanmax(pixels))
    digest = hashlib.sha256(repr(pixels.shape).encode())
    for part in np.array_split(pixels, min(len(pixels), 1 + pixels.size // 2**20)):
        with np.errstate(all="ignore"):
            digest.update(np.rint((part.astype(float) - low) / ((high - low) or 1) * 255).astype(np.uint8).tobytes())
    return digest.hexdigest()[:32]


def read_info(path: PathLike) -> ImageInfo:
    """Read the header alone."""
    with decoding(Path(path)):
        return _open(Path(path), False)[0]


def check_size(shape: tuple[int, int], stack_shape: tuple[int, ...], n_channels: int = 1) -> None:
    """Refuse a header that promises too much, before anything is decoded."""
    n_pixels, n_planes = math.prod(shape), math.prod(stack_shape) * n_channels
    if not (0 < n_pixels <= MAX_PLANE_PIXELS and 0 < n_planes <= min(MAX_PLANES, MAX_FILE_PIXELS // n_pixels)):
        raise InputError(
            f"has {n_planes:,} planes of {shape[1]:,} x {shape[0]:,} pixels; the limits are "
            f"{MAX_PLANE_PIXELS:,} pixels a plane, {MAX_PLANES:,} planes and {MAX_FILE_PIXELS:,} pixels a file"
        )


@contextmanager
def decoding(path: Path, what: str = "an image") -> Iterator[None]:
    """Name the file in a refusal. The decoders have no common exception for a damaged file."""
    with explained(path, "read"):
        if not (path.stat().st_size or path.is_dir()):
            raise InputError(f"{path}: the file is empty")
    try:
        yield
    except InputError as error:
        raise error.about(path) from None
    except MemoryError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or (str(error).strip() or type(error).__name__).splitlines()[-1]
        raise InputError(f"{path}: cannot be read as {what}: {cause}") from error


def _open(path: Path, indices: bool) -> Opened:
    if cause := unread_kind(path):
        raise InputError(cause)
    name = "dicom" if path.is_dir() else backend_of(path) or "pillow"
    backend = importlib.import_module(f"napari_asm.io.images.backends.{name}")
    info, load = backend.open_series(path, dicom_files_in(path)) if path.is_dir() else backend.open_image(path, indices)
    check_size(info.shape, info.stack_shape, 1 if info.rgb else info.n_channels)
    if info.is_volume and 1 in info.shape:  # a single sagittal or coronal slice
        info = info.sliced(1 + info.shape.index(1))
    return info, load
