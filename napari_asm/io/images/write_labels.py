"""Writing label images and volumes."""

from pathlib import Path

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.io.files import atomic_path, safe_name, write_atomic
from napari_asm.io.images.info import ImageInfo


def write_labels(
    stem: Path,
    labels: Array,
    like: ImageInfo,
    pixel_size: tuple[float, ...] | None = None,
    unit: str | None = None,
    mark: str = "",
) -> Path:
    """Write labels of the shape of `like` to `stem` plus a suffix, and return that path.

    One plane becomes a PNG. A stack keeps its geometry, in its own format, or NRRD if that is DICOM.
    """
    path = stem.with_name(stem.name + label_suffix(like))
    if like.placement is not None:
        like = like.with_pixel_size(pixel_size, unit)
    if not like.stack_shape:
        write_atomic(path, cv2.imencode(".png", labels)[1].tobytes(), durable=False)
    else:
        with atomic_path(path, durable=False) as temporary:
            (_write_tiff if like.placement is None else _write_volume)(temporary, labels, like)
    return path


def label_suffix(like: ImageInfo) -> str:
    if not like.stack_shape:
        return ".png"
    if like.placement is None:
        return ".tif"
    suffix = like.path.suffix.lower() if like.path else ""
    return {".nii": ".nii.gz", ".gz": ".nii.gz", ".mha": ".mha", ".mhd": ".mha"}.get(suffix, ".nrrd")


def _write_tiff(path: Path, labels: Array, like: ImageInfo) -> None:
    import tifffile

    options = {}
    if like.pixel_size and labels.ndim <= 5:
        axes = {3: "ZYX", 4: "TZYX", 5: "TZCYX"}[labels.ndim]
        resolution = 1 / like.pixel_size[1], 1 / like.pixel_size[0]
        options = {"imagej": True, "resolution": resolution, "metadata": {"axes": axes, "unit": like.unit}}
    tifffile.imwrite(path, labels, photometric="minisblack", compression="zlib", **options)


def _write_volume(path: Path, labels: Array, like: ImageInfo) -> None:
    import SimpleITK as sitk

    image, matrix, spacing = sitk.GetImageFromArray(labels, isVector=False), like.geometry.matrix, like.geometry.spacing
    extra = labels.ndim - 3
    direction = np.eye(labels.ndim)
    direction[:3, :3] = matrix[:3, :3] / spacing
    image.SetOrigin([*matrix[:3, 3], *[0.0] * extra])
    image.SetSpacing([*spacing, *[1.0] * extra])
    image.SetDirection(direction.ravel().tolist())
    try:
        sitk.WriteImage(image, str(path), useCompression=True)
    except RuntimeError as error:
        raise InputError(f"{path.parent}: cannot write a label volume: {str(error).splitlines()[-1]}") from error


def store_pixels(folder: Path, name: str, pixels: Array, info: ImageInfo) -> Path:
    import hashlib

    import tifffile

    pixels = np.ascontiguousarray(pixels)
    digest = hashlib.sha256(pixels.tobytes() + repr((pixels.shape, pixels.dtype)).encode()).hexdigest()[:8]
    path = folder / f"{safe_name(name)[:80]}-{digest}.tif"
    if not path.exists():
        with atomic_path(path) as temporary:
            tifffile.imwrite(temporary, pixels, photometric="rgb" if info.rgb else "minisblack", compression="zlib")
    return path
