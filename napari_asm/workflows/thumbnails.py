"""Small pictures of outlines on their image, and sheets of them."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageColor

from napari_asm.core.arrays import Array, PixelSize, present
from napari_asm.core.shapes.meshes import section
from napari_asm.core.shapes.template import Template

SIDE = 160
PART_COLOURS = ("#00a6ff", "#22c55e", "#b06bff", "#ff4d4d", "#00c2b2", "#d9a400")
"""They read on white bone and on black. Orange and pink are left for doubt and pins."""
FIELD = 1.4
"""The picture's side over the outlines' extent: enough to see what lies around them."""
SHEET_COLUMNS = 8
_CAPTION = 32
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """A square of 8-bit RGB `pixels`, and the `shapes` (n_shapes, n, ndim) in its coordinates.

    Of a volume it is one slice, at 0 along the shapes' first axis.
    """

    template: Template
    pixels: Array
    shapes: Array

    def drawn(self, shape_colours: Sequence[str] = ()) -> Array:
        """The pixels with the outlines on them, in a colour for each part, or in those given for the shapes."""
        picture = self.pixels.copy()
        for number, shape in enumerate(self.shapes):
            for part, line in _lines(self.template, shape):
                colour = ImageColor.getrgb(
                    shape_colours[number] if shape_colours else PART_COLOURS[part % len(PART_COLOURS)]
                )
                path = (line[:, ::-1] * 2**_SUBPIXEL_BITS).clip(-(2**24), 2**24).astype(np.int32)
                path, width = (path, 1) if len(path) > 1 else (path[[0, 0]], 3)
                for ink, thickness in (((0, 0, 0), width + 1), (colour, width)):
                    cv2.polylines(picture, [path], False, ink, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        return picture


def thumbnail(
    image: Array,
    template: Template,
    shapes: Sequence[Array],
    pixel_size: PixelSize | None = None,
    side: int = SIDE,
    *,
    whole: bool = False,
) -> Thumbnail:
    """The square around the shapes, on square pixels; the image whole if `whole` or if there is no landmark.

    `image` is a plane, or for a 3-D template a volume, which is cut through the shapes' middle.
    """
    points = np.array(shapes, float).reshape(-1, template.n_landmarks, template.ndim)
    seen = points[present(points)]
    if template.ndim == 3:
        middle = int(np.clip(round(np.median(seen[:, 0])), 0, len(image) - 1)) if len(seen) else len(image) // 2
        image = image[middle]
        points[..., 0] -= middle
    size, aspect = np.array(image.shape[:2]), np.array((pixel_size or (1.0, 1.0))[-2:])
    centre, extent = (size - 1) / 2, (size * aspect).max()
    if len(seen) and not whole:
        centre = (seen[:, -2:].min(axis=0) + seen[:, -2:].max(axis=0)) / 2
        extent = max(FIELD * (np.ptp(seen[:, -2:], axis=0) * aspect).max(), 24 * aspect.max())
    step = extent / aspect / side
    corner = centre - step * (side - 1) / 2
    points[..., -2:] = (points[..., -2:] - corner) / step
    return Thumbnail(template, _crop(image, corner, step, side), points)


def jpeg(pixels: Array | Image.Image) -> bytes:
    """An RGB picture as the bytes of a JPEG file that keeps thin coloured lines."""
    buffer = io.BytesIO()
    picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    picture.save(buffer, "JPEG", quality=85, subsampling=0)
    return buffer.getvalue()


def sheet(title: str, tiles: Sequence[tuple[Array, str, str, bool]]) -> bytes:
    """A JPEG of thumbnails of one size in rows. Each comes with a name, a remark, and whether that is a warning."""
    from PIL import ImageDraw, ImageFont

    side, font = len(tiles[0][0]), ImageFont.load_default(12)
    n_columns = max(min(len(tiles), SHEET_COLUMNS), 3)
    page = Image.new("RGB", (n_columns * (side + 2), math.ceil(len(tiles) / n_columns) * (side + _CAPTION) + _CAPTION))
    draw = ImageDraw.Draw(page)
    draw.text((4, 8), title, "white", font)
    for number, (pixels, name, remark, warns) in enumerate(tiles):
        left, top = number % n_columns * (side + 2), number // n_columns * (side + _CAPTION) + _CAPTION
        page.paste(Image.fromarray(pixels), (left, top))
        draw.text((left + 2, top + side + 1), " ".join(name.split())[-(side // 7) :], "white", font)
        draw.text((left + 2, top + side + 15), remark[: side // 6], "#ff7a66" if warns else "#aab4c0", font)
    return jpeg(page)


def _crop(image: Array, corner: Array, step: Array, side: int) -> Array:
    """The square whose pixel p is the image at `corner + step p`, stretched to 8 bits, and black beyond the image."""
    low = np.clip(np.floor(corner - step), 0, np.array(image.shape[:2]) - 1).astype(int)
    high = np.maximum(np.ceil(corner + step * side) + 1, low + 1).astype(int)
    stride = np.maximum(step // 2, 1).astype(int)  # a large image is thinned first, and then averaged
    part = image[low[0] : high[0] : stride[0], low[1] : high[1] : stride[1]].astype(np.float32)
    if part.ndim == 3 and part.shape[2] != 3:
        part = part.mean(axis=2)
    part = np.nan_to_num(part, posinf=0, neginf=0)
    sample = np.sort(part[::4, ::4], axis=None)
    dark, bright = float(sample[len(sample) // 200]), float(sample[-1 - len(sample) // 200])
    part = cv2.convertScaleAbs(part.clip(dark, bright) - dark, alpha=255 / (bright - dark or 1))
    scale, shift = step / stride, (corner - low) / stride
    if scale.min() > 1.5:
        part = cv2.blur(part, (3, 3))
    matrix = np.array([[scale[1], 0, shift[1]], [0, scale[0], shift[0]]])
    square = cv2.warpAffine(part, matrix, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return square if square.ndim == 3 else cv2.cvtColor(square, cv2.COLOR_GRAY2RGB)


def _lines(template: Template, shape: Array) -> Iterator[tuple[int, Array]]:
    """Each part's number with its polylines (m, 2), broken where landmarks are missing. A loose point is one."""
    for number, (part, span) in enumerate(template.spans()):
        points = shape[span]
        if part.is_surface:
            cuts = section(points, part.triangles, 0, 0.0) if present(points).all() else []
            lines = [np.concatenate([cut, cut[:1]]) for cut in cuts]
        elif part.is_contour:
            points = np.concatenate([points, points[:1]]) if part.is_closed else points
            lines = np.split(points, np.flatnonzero(~present(points)))
        else:
            lines = list(points[:, None])
        yield from ((number, line[present(line), -2:]) for line in lines if present(line).any())
