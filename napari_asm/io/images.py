"""Reading images."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.io.files import PathLike, explained

IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp")


@dataclass(frozen=True, eq=False)
class ImageFile:
    """An image or stack as (..., rows, cols), with one more axis if `rgb`. `pixel_size` is in `unit`, if known."""

    pixels: Array
    rgb: bool = False
    pixel_size: PixelSize | None = None
    unit: str | None = None

    @property
    def stack_shape(self) -> tuple[int, ...]:
        """The axes before the plane's; empty for a single image."""
        return self.pixels.shape[: -3 if self.rgb else -2]

    def planes(self) -> list[tuple[int, ...]]:
        return list(np.ndindex(self.stack_shape))

    def plane(self, index: tuple[int, ...] = ()) -> Array:
        return self.pixels[index]


def read_image(path: PathLike) -> ImageFile:
    """Read one image file."""
    with explained(Path(path), "read"), Image.open(path) as image:
        pixels = np.asarray(image)
    return ImageFile(pixels, rgb=pixels.ndim == 3)


def find_images(paths: list[Path]) -> list[Path]:
    """The given files and the images in the given folders, at any depth, in a stable order."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        found += sorted(p for p in path.rglob("*") if p.suffix.lower() in IMAGE_SUFFIXES) if path.is_dir() else [path]
    return found
