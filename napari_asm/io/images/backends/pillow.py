"""PNG, JPEG, BMP, GIF and WebP."""

import struct
import zlib
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import BmpImagePlugin, ExifTags, GifImagePlugin, Image, ImageSequence, JpegImagePlugin, PngImagePlugin

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.io.images.info import ImageInfo, Opened
from napari_asm.io.images.layout import as_shown, own_mark, without_alpha

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF")
DECODERS: dict[bytes, Callable[[Path], Image.Image]] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"GIF8": GifImagePlugin.GifImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}
"""By a file's first bytes. `Image.open` has a size limit below ours, which can only be raised for the whole process."""
GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F")
PNG_DEPTH_BYTE = 24
PNG_HEADER_BYTES = 33


def open_image(path: Path, indices: bool) -> Opened:
    """The header of a picture, and its decoder. The frames of an animation are a stack in time."""
    with path.open("rb") as file:
        start = file.read(PNG_HEADER_BYTES)
    if start.startswith((b"II", b"MM")):
        from napari_asm.io.images.backends import tiff

        return tiff.open_image(path, indices)
    if start[4:8] == b"ftyp":
        raise InputError("holds HEIC or AVIF, which is not read; save it as JPEG or PNG")
    decoder = next((kind for magic, kind in DECODERS.items() if start.startswith(magic)), None)

    def opened() -> Image.Image:
        return decoder(path) if decoder else Image.open(path, formats=["WEBP"])

    with opened() as image:
        n_frames = getattr(image, "n_frames", 1)
        palette = image.mode == "P" and n_frames == 1
        rgb = image.mode not in GREY_MODES and not (palette and indices)
        has_exif = "exif" in image.info  # asking a PNG without one would decode it
        orientation = image.getexif().get(ExifTags.Base.Orientation) if has_exif else None
        deep_colour = rgb and image.format == "PNG" and start[PNG_DEPTH_BYTE] == 16 and n_frames == 1
        stack = (n_frames,) if n_frames > 1 else ()
        mark = own_mark(image.info.get("Comment"))
        info = ImageInfo(image.size[::-1], stack, rgb, path=path, axes="T" * len(stack), palette=palette, mark=mark)

    def load() -> Array:
        if deep_colour:  # Pillow would cut it to 8 bits
            pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            return without_alpha(pixels[..., [2, 1, 0, 3]], indices) if pixels.shape[-1] == 4 else pixels[..., ::-1]
        with opened() as image:
            frames = [_pixels(frame, rgb, indices) for frame in ImageSequence.Iterator(image)]
        return np.stack(frames) if stack else frames[0]

    return as_shown(info, orientation), load


def _pixels(image: Image.Image, rgb: bool, is_mask: bool) -> Array:
    if image.mode == "LA":
        return without_alpha(np.asarray(image), is_mask)
    if not rgb:
        return np.asarray(image.convert("L") if image.mode == "1" else image)
    if image.has_transparency_data:
        return without_alpha(np.asarray(image.convert("RGBA")), is_mask)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def png_bytes(labels: Array, mark: str) -> bytes:
    """A plane as a PNG file with `mark` as its comment. OpenCV encodes it several times faster than Pillow."""
    content = cv2.imencode(".png", labels)[1].tobytes()
    text = b"tEXtComment\0" + mark.encode()
    chunk = struct.pack(">I", len(text) - 4) + text + struct.pack(">I", zlib.crc32(text)) if mark else b""
    return content[:PNG_HEADER_BYTES] + chunk + content[PNG_HEADER_BYTES:]
