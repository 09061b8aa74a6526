"""Copies of the images that 3D Slicer would show at another size than their cases have."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_asm.io.annotations.marks import mark_of
from napari_asm.io.annotations.records import OutlinedImage
from napari_asm.io.files import atomic_path
from napari_asm.io.images.backends.nrrd import write_image
from napari_asm.io.images.read import read_image
from napari_asm.io.names import output_path

CALIBRATED_IMAGES = "calibrated-images"


def is_rescaled(image: OutlinedImage) -> bool:
    """Whether the cases' pixel size is one that Slicer does not take from the image's file."""
    info = image.info
    if info.placement is None and info.voxel_size:  # a TIFF stack, whose own calibration Slicer ignores
        return True
    return not np.allclose(image.calibrated.geometry.matrix, info.geometry.matrix, rtol=1e-6, atol=1e-9)


def write_rescaled(folder: Path, images: Sequence[OutlinedImage]) -> list[Path]:
    """A NRRD copy, in the cases' geometry, of each image that needs one."""
    paths = []
    for image in filter(is_rescaled, images):
        info = image.calibrated
        if info.path is not None:
            pixels = read_image(info.path).sliced(info.slice_axis).pixels
            paths.append(output_path(folder / CALIBRATED_IMAGES, image.name, ".nrrd"))
            with atomic_path(paths[-1], durable=False) as temporary:
                write_image(temporary, pixels, replace(info, mark=mark_of(None, holds="image")))
    return paths
