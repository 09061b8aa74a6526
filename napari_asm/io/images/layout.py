"""What the backends share: bringing a file's axes into one order, spacing, alpha and values."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import Reorientation
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.io.images.info import ImageInfo, calibration

EXIF_TURNS = {
    tag: Reorientation((0, 2, 1) if tag > 4 else (0, 1, 2), (False, tag in (3, 4, 7, 8), tag in (2, 3, 6, 7)))
    for tag in range(1, 9)
}
"""How viewers turn a photograph, by its orientation tag."""
PRINT_RESOLUTIONS = np.array([72, 96, 150, 180, 240, 300, 350, 600, 1200])
"""Dots an inch that cameras and editors write. 100 and 200 are left out, as detectors have such pixels."""
CHUNK_BYTES = 2**20
MARK_START = "napari-asm "


@dataclass(frozen=True)
class Layout:
    """The axes of an array as a file stores it, slowest first.

    A letter is Z, Y or X for space, T for time, C for channels and Q for anything else.
    """

    letters: str
    sizes: tuple[int, ...]

    @property
    def order(self) -> list[int]:
        """The stored axes in the order of `ImageInfo`: time and the rest, slices, rows, columns, channels."""
        return sorted(range(len(self.letters)), key=lambda axis: "ZYXC".find(self.letters[axis]))

    def info(self, keep_single: bool = False, **facts: Any) -> ImageInfo:
        """The info of such an array, with the given facts. Stack axes of length 1 are dropped unless `keep_single`."""
        lengths = dict(zip(self.letters, self.sizes, strict=True))
        stack = [axis for axis in self.order if self.letters[axis] not in "YXC"]
        stack = [axis for axis in stack if keep_single or self.sizes[axis] > 1]
        return ImageInfo(
            (lengths.get("Y", 1), lengths["X"]),
            tuple(self.sizes[axis] for axis in stack),
            axes="".join(self.letters[axis] for axis in stack),
            n_channels=math.prod(size for letter, size in zip(self.letters, self.sizes, strict=True) if letter == "C"),
            **facts,
        )

    def arrange(self, stored: Array) -> Array:
        """A view of the stored values with their axes in `order`."""
        return stored.reshape(self.sizes).transpose(self.order)

    def restore(self, labels: Array) -> Array:
        """The inverse of `arrange` for an array without channels, which get the length 1."""
        sizes = [1 if self.letters[axis] == "C" else self.sizes[axis] for axis in self.order]
        return labels.reshape(sizes).transpose(np.argsort(self.order))


def placed(info: ImageInfo, path: Path, geometry: Geometry, unit: str | None, oriented: bool) -> ImageInfo:
    """The info of a NIfTI, NRRD or MetaImage file, calibrated by its geometry if that is in a known `unit`.

    A single picture with unit steps, or those of a print resolution, was converted from one that had no calibration.
    """
    info = replace(info, path=path, placement=geometry, oriented=oriented)
    width, height, _ = geometry.spacing.tolist()
    depth = geometry.slice_distance
    if unit is None or (geometry.is_default and unit == "mm" and min(info.volume_shape) == 1):
        return info
    is_picture = not info.is_volume and unit == "mm" and width == height and not geometry.matrix[:3, 3].any()
    if is_picture and np.isclose(25.4 / width, PRINT_RESOLUTIONS, rtol=1e-5).any():
        return replace(
            info,
            notes=(
                *info.notes,
                f"its spacing is a print resolution of {25.4 / width:.0f} DPI, and is not used",
            ),
        )
    size, unit = ((height, width), unit) if 1 in info.shape else calibration(height, width, unit)
    return replace(info, pixel_size=size, unit=unit, slice_spacing=depth)


def as_shown(info: ImageInfo, orientation: object) -> ImageInfo:
    """The info of a photograph after its EXIF or TIFF orientation tag has turned it."""
    if not isinstance(orientation, int) or orientation not in EXIF_TURNS:
        return info
    return info.turned(EXIF_TURNS[orientation])


def without_alpha(pixels: Array, is_mask: bool) -> Array:
    """(..., channels + 1) pixels without the last channel, alpha, unless the picture is drawn in it alone.

    In a mask, what is transparent becomes 0.
    """
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    if alpha.min() == alpha.max():
        return colour
    is_plain = (colour == colour[(0,) * (colour.ndim - 1)]).all()
    if is_mask and alpha.min() == 0:
        colour = colour * (alpha > alpha.max() / 2)
    return np.broadcast_to(alpha, colour.shape) if is_plain or not colour.any() else colour


def read_values(file: Any, count: int, dtype: np.dtype[Any]) -> Array:
    """The next `count` values of an open file. nibabel and pynrrd would hold a compressed volume two or three times."""
    values = np.empty(count, dtype)
    content = values.view(np.uint8)
    for start in range(0, len(content), CHUNK_BYTES):
        chunk = content[start : start + CHUNK_BYTES]
        if file.readinto(chunk) != len(chunk):
            raise InputError("the file is cut short")
    file.read(1)  # makes gzip test its checksum
    return values


def own_mark(text: object) -> str:
    """A header's comment if `write_labels` put it there, else nothing: other comments may name a patient."""
    return text if isinstance(text, str) and text.startswith(MARK_START) else ""
