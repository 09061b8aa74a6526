"""Finding and reading images of every kind. A reader's library is imported when a file needs it."""

import importlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_FILE_PIXELS, MAX_PLANE_PIXELS, MAX_PLANES
from napari_asm.io.files import PathLike, explained
from napari_asm.io.images.info import ImageInfo, Opened
from napari_asm.io.names import expand, image_stem, walk

READERS = {
    "pillow": (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp"),
    "tiff": (".tif", ".tiff"),
    "itk": (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"),
    "dicom": (".dcm", ".dicom", ".ima"),
}
IMAGE_SUFFIXES = tuple(suffix for suffixes in READERS.values() for suffix in suffixes)
CONTACT_SHEET = "import-overlays.jpg"
"""What an import leaves in a project, and a search for images passes over."""


@dataclass(frozen=True, eq=False)
class ImageFile:
    """An image or stack as (..., rows, cols), with one more axis if `info.rgb`."""

    pixels: Array
    info: ImageInfo

    @property
    def rgb(self) -> bool:
        return self.info.rgb

    @property
    def pixel_size(self) -> PixelSize | None:
        """A pixel's (height, width) in `unit`, if the file is calibrated."""
        return self.info.pixel_size

    @property
    def unit(self) -> str | None:
        return self.info.unit

    @property
    def stack_shape(self) -> tuple[int, ...]:
        """The axes before the plane's; empty for a single image."""
        return self.info.stack_shape

    def planes(self) -> list[tuple[int, ...]]:
        return self.info.planes()

    def plane(self, index: tuple[int, ...] = ()) -> Array:
        return self.pixels[index]


def read_image(path: PathLike, *, indices: bool = False) -> ImageFile:
    """Read an image file or a DICOM series folder, in its stored order. `indices` leaves a palette unapplied."""
    with decoding(Path(path)):
        info, load = _open(Path(path), indices)
        pixels = load().reshape(*info.stack_shape, *info.shape, *([-1] if info.rgb else []))
        return ImageFile(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("=")), info)


def read_info(path: PathLike) -> ImageInfo:
    """Read the header alone."""
    with decoding(Path(path)):
        return _open(Path(path), False)[0]


def find_images(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    """The given files and the images in the given folders, at any depth, in a stable order.

    A folder whose DICOM files are one series stands for them all.
    """
    found: list[Path] = []
    for path in expand(paths):
        if not path.is_dir():
            found.append(path)
        for folder, files in walk(path):
            readers = {file: reader for file in files if (reader := _reader_of(file)) and _is_wanted(file)}
            if _series(folder, [file for file in readers if readers[file] == "dicom"]):
                found += [folder, *(file for file in readers if readers[file] != "dicom")]
            else:
                found += readers
    return list(dict.fromkeys(found))


def files_of(path: Path) -> list[Path]:
    """The files that make up one image: a series' slices, or a header and the raw data beside it."""
    if path.is_dir():
        return [file for file in next(walk(path), (path, []))[1] if _reader_of(file) == "dicom"]
    if path.suffix.lower() in (".mhd", ".nhdr"):
        return [path, *filter(Path.exists, map(path.with_suffix, (".raw", ".zraw", ".raw.gz")))]
    return [path]


def check_size(shape: tuple[int, int], stack_shape: tuple[int, ...]) -> None:
    """Refuse a header that promises too much, before anything is decoded."""
    n_pixels, n_planes = math.prod(shape), math.prod(stack_shape)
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
        raise InputError(f"{path}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or (str(error).strip() or type(error).__name__).splitlines()[-1]
        raise InputError(f"{path}: cannot be read as {what}: {cause}") from error


def _open(path: Path, indices: bool) -> Opened:
    if path.is_dir():
        opened = _series(path, files_of(path))
        if opened is None:
            raise InputError("is a folder, but not one DICOM series of evenly spaced slices")
    else:
        reader = importlib.import_module(f"napari_asm.io.images.backends.{_reader_of(path) or 'pillow'}")
        opened = reader.open_image(path, indices)
    assert opened is not None
    check_size(opened[0].shape, opened[0].stack_shape)
    return opened


def _series(folder: Path, files: Sequence[Path]) -> Opened | None:
    if len(files) < 2:
        return None
    from napari_asm.io.images.backends.dicom import open_series

    return open_series(folder, files)


def _reader_of(path: Path) -> str | None:
    name = path.name.lower()
    for reader, suffixes in READERS.items():
        if name.endswith(suffixes):
            return reader
    return "dicom" if name != "dicomdir" and path.is_file() and _starts_like_dicom(path) else None


def _starts_like_dicom(path: Path) -> bool:
    """With the standard's preamble, or, in a file without a suffix, straight into group 2 or 8."""
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError:
        return False
    return start[128:] == b"DICM" or (image_stem(path) == path.name and start[:2] in (b"\2\0", b"\10\0"))


def _is_wanted(path: Path) -> bool:
    return path.name != CONTACT_SHEET and not path.name.lower().endswith(".seg.nrrd")
