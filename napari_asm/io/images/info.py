"""What an image file's header says."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.imaging.prepared_image import as_pixel_size

Plane = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class ImageInfo:
    """An image without its pixels: planes of `shape` (rows, cols), stacked along the axes of `stack_shape`.

    `pixel_size` is in `unit`, and is only ever a calibration, never a print resolution. `placement` is the
    position in space that a medical format records. `orientation` is the EXIF tag, which reading does not apply.
    `plane_names` are the file names of a DICOM series.
    """

    shape: tuple[int, int]
    stack_shape: tuple[int, ...] = ()
    rgb: bool = False
    pixel_size: PixelSize | None = None
    unit: str | None = None
    path: Path | None = None
    placement: Geometry | None = None
    orientation: int = 1
    palette: bool = False
    plane_names: tuple[str, ...] = ()

    @cached_property
    def geometry(self) -> Geometry:
        """Where 3D Slicer puts this image, which for JPEG and TIFF depends on their print resolution."""
        if self.placement is not None or self.path is None:
            return self.placement or Geometry()
        from napari_asm.io.images.backends.itk import picture_geometry

        return picture_geometry(self.path)

    @property
    def n_planes(self) -> int:
        return math.prod(self.stack_shape)

    def planes(self) -> list[Plane]:
        return list(np.ndindex(self.stack_shape))

    def plane_at(self, number: int) -> Plane:
        """The plane that comes `number`th, from 0, in the order of `planes`."""
        if not 0 <= number < self.n_planes:
            raise InputError(f"it is on slice {number + 1}, but the image has {self.n_planes}")
        return tuple(map(int, np.unravel_index(number, self.stack_shape))) if self.stack_shape else ()

    def number_of(self, plane: Plane) -> int:
        """The inverse of `plane_at`."""
        return int(np.ravel_multi_index(plane, self.stack_shape)) if plane else 0


Opened = tuple[ImageInfo, Callable[[], Array]]
"""What a reader returns: the header, and a function that decodes the pixels."""


def calibration(rows: float, cols: float, unit: str) -> tuple[PixelSize | None, str | None]:
    """A header's pixel size and unit, or neither if the size is impossible."""
    try:
        return as_pixel_size((rows, cols)), unit
    except InputError:
        return None, None
