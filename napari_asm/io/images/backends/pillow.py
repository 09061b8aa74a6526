"""PNG, JPEG, BMP, GIF and WebP."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from napari_asm.core.arrays import Array
from napari_asm.core.limits import MAX_PLANE_PIXELS
from napari_asm.io.images.info import ImageInfo, Opened

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF")
GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F")

if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below ours, which `io.images` checks before decoding
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PLANE_PIXELS)


def open_image(path: Path, indices: bool) -> Opened:
    with Image.open(path, formats=FORMATS) as image:
        palette = image.mode == "P"
        rgb = image.mode not in GREY_MODES and not (palette and indices)
        has_exif = "exif" in image.info  # asking a PNG without one would decode it
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1
        deep_colour = rgb and image.format == "PNG" and ";16" in str(image.tile[0].args)
        info = ImageInfo((image.height, image.width), rgb=rgb, path=path, orientation=orientation, palette=palette)

    def load() -> Array:
        if deep_colour:  # Pillow would cut it to 8 bits
            return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)[..., 2::-1]
        with Image.open(path, formats=FORMATS) as image:
            if rgb:
                return np.asarray(image.convert("RGBA") if palette else image.convert("RGB"))[..., :3]
            return np.asarray(image.convert("L") if image.mode in ("1", "LA") else image)

    return info, load
