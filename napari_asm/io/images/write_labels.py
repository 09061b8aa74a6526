"""Writing label images and volumes, and images that have no file of their own."""

import hashlib
import importlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.io.files import atomic_path, safe_name, write_atomic
from napari_asm.io.images.discovery import backend_of
from napari_asm.io.images.info import ImageInfo

SUFFIXES = {"nifti": ".nii.gz", "nrrd": ".nrrd", "itk": ".mha", "tiff": ".tif"}
"""The suffix under which each backend writes."""


def write_labels(
    stem: Path,
    labels: Array,
    info: ImageInfo,
    pixel_size: PixelSize | None = None,
    unit: str | None = None,
    mark: str = "",
) -> Path:
    """Write labels that are laid out as `info` says to `stem` plus a suffix, and return that path.

    One plane becomes a PNG. A stack gets its file's axis order, geometry and format, or NRRD if that is DICOM, with
    `pixel_size` if the user set one. `mark` is a comment that begins with "napari-asm ", read back as `info.mark`.
    """
    path = stem.with_name(stem.name + label_suffix(info))
    if not info.stack_shape:
        from napari_asm.io.images.backends.pillow import png_bytes

        write_atomic(path, png_bytes(labels, mark), durable=False)
        return path
    name = _backend_for(info)
    backend = importlib.import_module(f"napari_asm.io.images.backends.{name}")
    write = backend.write_like_source if name == _source_backend(info) == "nrrd" else backend.write_image
    stored = info.with_pixel_size(pixel_size, unit).stored()
    with atomic_path(path, durable=False) as temporary:
        if name == "tiff":
            stored = replace(stored, n_channels=1, rgb=False)
        write(temporary, info.to_stored(labels), replace(stored, mark=mark))
    return path


def label_suffix(info: ImageInfo) -> str:
    """The suffix that `write_labels` gives the labels of an image."""
    return SUFFIXES[_backend_for(info)] if info.stack_shape else ".png"


def store_pixels(folder: Path, name: str, pixels: Array, info: ImageInfo) -> Path:
    """Write an image into `folder`, unless it is there: as NRRD if it has a position in space, else as TIFF."""
    if info.rgb:
        pixels = pixels[..., :3]
    pixels = np.ascontiguousarray(pixels)
    place = None if info.placement is None else info.placement.matrix.tolist()
    digest = hashlib.sha256(repr((pixels.shape, pixels.dtype, info.axes, info.voxel_size, place)).encode())
    digest.update(pixels.reshape(-1).view(np.uint8).data)
    backend = "tiff" if info.placement is None else "nrrd"
    path = folder / f"{safe_name(name)[:80]}-{digest.hexdigest()[:12]}{SUFFIXES[backend]}"
    if not path.exists():
        with atomic_path(path) as temporary:
            importlib.import_module(f"napari_asm.io.images.backends.{backend}").write_image(temporary, pixels, info)
    return path


def _source_backend(info: ImageInfo) -> str | None:
    return backend_of(info.path) if info.path and info.path.is_file() else None


def _backend_for(info: ImageInfo) -> str:
    source = _source_backend(info)
    return source if source in SUFFIXES else "tiff" if info.placement is None or source == "pillow" else "nrrd"
