"""TIFF, with ImageJ's and OME's axes and calibration."""

import io
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import SMALLEST_SIDE
from napari_asm.core.imaging.units import canonical_unit, convert_length
from napari_asm.io.images.info import ImageInfo, Opened, calibration
from napari_asm.io.images.layout import Layout, as_shown, own_mark, without_alpha

COLOUR_SAMPLES = {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.SEPARATED: 4}
THUMBNAIL_SHARE = 0.25
"""A first page with at most this share of the largest page's pixels is a preview."""
OWN_STEPS = "napari_asm_steps"
Lengths = tuple[tuple[float, str | None], ...]
"""A step and its unit for each of x, y and z."""


def open_image(path: Path, indices: bool) -> Opened:
    """The header of a TIFF file, and its decoder. Series like the main one are stacked; `notes` names any others."""
    with tifffile.TiffFile(path) as tiff:
        numbers, notes = _chosen_series(tiff)
        series = tiff.series[numbers[0]]
        page = series.keyframe
        layout = _layout(series, len(numbers))
        has_palette = page.photometric == PHOTOMETRIC.PALETTE and not tiff.is_imagej  # ImageJ's is only a display
        palette = page.colormap if has_palette and not indices else None
        info = layout.info(keep_single=True, path=path, palette=has_palette, notes=notes, mark=own_mark(page.software))
        n_samples = info.n_channels - _has_alpha(page)
        is_colour = palette is not None or n_samples == COLOUR_SAMPLES.get(page.photometric)
        info = _calibrated(replace(info, rgb=is_colour, n_channels=n_samples), tiff, numbers)
        orientation = None if info.stack_shape or tiff.is_imagej else page.tags.valueof("Orientation")

    def load() -> Array:
        pixels = layout.arrange(_decode(path, numbers, page)).reshape(*info.stack_shape, *info.shape, -1)
        if page.photometric == PHOTOMETRIC.MINISWHITE and not indices:
            pixels[..., :n_samples] = _inverted(pixels[..., :n_samples], page.bitspersample)
        if _has_alpha(page):
            pixels = without_alpha(pixels, indices)
        if palette is not None:
            return palette.T[pixels[..., 0].astype(np.intp)]
        return _as_rgb(pixels, page) if is_colour else pixels

    return as_shown(info, orientation), load


def _chosen_series(tiff: Any) -> tuple[list[int], tuple[str, ...]]:
    """The numbers of the main series and of those like it, and a note of any others that are not previews."""
    full = {number: one for number, one in enumerate(tiff.series) if not one.keyframe.is_reduced}
    full = full or {0: tiff.series[0]}
    areas = {number: one.keyframe.imagelength * one.keyframe.imagewidth for number, one in full.items()}
    kinds = {number: (one.shape, one.dtype, one.keyframe.photometric) for number, one in full.items()}
    least = THUMBNAIL_SHARE * max(areas.values())
    main = next((number for number in full if areas[number] > least), 0)
    others = [one for number, one in full.items() if kinds[number] != kinds[main]]
    sizes = ", ".join(dict.fromkeys(" x ".join(map(str, one.shape[::-1])) for one in others[:5]))
    note = f"{sum(map(len, others))} of its pages differ from the rest ({sizes}) and are not read; save them apart"
    return [number for number in full if kinds[number] == kinds[main]], (note,) if others else ()


def _layout(series: Any, n_series: int) -> Layout:
    letters = "".join(letter if letter in "TZCYX" else "C" if letter == "S" else "Q" for letter in series.axes)
    if letters.endswith("QYX") and 1 < series.shape[-1] < SMALLEST_SIDE <= min(series.shape[-3:-1]):
        letters = letters[:-3] + "YXC"  # an array with its channels last, which tifffile cuts into narrow pages
    return Layout(letters, series.shape) if n_series == 1 else Layout("Q" + letters, (n_series, *series.shape))


def _has_alpha(page: Any) -> bool:
    return len(page.extrasamples) == 1 and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED


def _inverted(pixels: Array, bits: int) -> Array:
    if pixels.dtype.kind == "f":
        return np.nanmax(pixels) - pixels
    return (2**bits - 1) - pixels if pixels.dtype.kind == "u" and bits > 8 else ~pixels


def _as_rgb(pixels: Array, page: Any) -> Array:
    if page.photometric == PHOTOMETRIC.SEPARATED:
        light = _inverted(pixels, page.bitspersample).astype(np.float32)
        return (light[..., :3] * light[..., 3:] / (2**page.bitspersample - 1)).round().astype(pixels.dtype)
    if page.photometric == PHOTOMETRIC.YCBCR and _is_decodable(page):
        rows = pixels[..., [0, 2, 1]].reshape(-1, *pixels.shape[-2:])
        return cv2.cvtColor(np.ascontiguousarray(rows), cv2.COLOR_YCrCb2RGB)
    return pixels


def _is_decodable(page: Any) -> bool:
    """Whether tifffile gives the stored values, which for LZW and others it cannot without imagecodecs."""
    if page.photometric == PHOTOMETRIC.YCBCR and (page.compression == COMPRESSION.JPEG or page.is_subsampled):
        return False
    has_codecs = page.compression in tifffile.TIFF.DECOMPRESSORS and page.predictor in tifffile.TIFF.UNPREDICTORS
    return has_codecs and (page.bitspersample == 1 or page.bitspersample % 8 == 0)


def _decode(path: Path, numbers: list[int], first: Any) -> Array:
    if _is_decodable(first):
        with tifffile.TiffFile(path) as tiff:
            parts = [tiff.series[number].asarray() for number in numbers]
        return parts[0] if len(parts) == 1 else np.stack(parts)
    content = io.BytesIO(path.read_bytes())
    with tifffile.TiffFile(content) as tiff:
        pages = [page.aspage() for number in numbers for page in tiff.series[number].pages]
        for page in pages:  # libtiff's users would turn and invert by these tags
            if "Orientation" in page.tags:
                page.tags["Orientation"].overwrite(1)
            if first.photometric == PHOTOMETRIC.MINISWHITE:
                page.tags["PhotometricInterpretation"].overwrite(1)
    pixels = np.stack(_decode_with_libtiff(content, [page.index for page in pages], first))
    return np.moveaxis(pixels, -1, 1) if first.axes.startswith("S") else pixels


def _decode_with_libtiff(content: io.BytesIO, page_numbers: list[int], first: Any) -> list[Array]:
    """Some pages through Pillow, or through OpenCV where Pillow would cut their depth or refuse their size."""
    is_deep_colour = first.samplesperpixel > 1 and first.bitspersample > 8
    is_large = first.imagelength * first.imagewidth > (Image.MAX_IMAGE_PIXELS or math.inf)
    if is_deep_colour or is_large or first.photometric == PHOTOMETRIC.YCBCR:
        pages = cv2.imdecodemulti(np.frombuffer(content.getbuffer(), np.uint8), cv2.IMREAD_UNCHANGED)[1]
        order = [2, 1, 0, 3][: first.samplesperpixel] if first.samplesperpixel > 1 else slice(None)
        return [pages[number][..., order] for number in page_numbers]
    planes = []
    with Image.open(content, formats=["TIFF"]) as image:
        for number in page_numbers:
            image.seek(number)
            planes.append(np.asarray(image))
    return planes


def _calibrated(info: ImageInfo, tiff: Any, numbers: list[int]) -> ImageInfo:
    stated = {_imagej_lengths(tiff) if tiff.is_imagej else _own_lengths(tiff)}
    if tiff.is_ome:
        stated = _ome_lengths(tiff, numbers)
    if len(stated) > 1:
        return replace(info, notes=(*info.notes, "its series differ in pixel size, so none is used; save them apart"))
    if not stated or (unit := (lengths := stated.pop())[0][1]) in (None, "in"):  # inches are a print resolution
        return info
    width, height, depth = (convert_length(step, own, unit) if own else 0.0 for step, own in lengths)
    size, unit = calibration(height, width, unit)
    return replace(info, pixel_size=size, unit=unit, slice_spacing=depth if 0 < depth < math.inf else None)


def _ome_lengths(tiff: Any, numbers: list[int]) -> set[Lengths]:
    images = tifffile.xml2dict(tiff.ome_metadata)["OME"].get("Image", [])
    images = images if isinstance(images, list) else [images]
    keys = [f"PhysicalSize{axis}" for axis in "XYZ"]
    return {
        tuple((float(pixels.get(key, 0)), canonical_unit(pixels.get(f"{key}Unit", "um"))) for key in keys)
        for pixels in (images[number]["Pixels"] for number in numbers if number < len(images))
    }


def _imagej_lengths(tiff: Any) -> Lengths:
    stated, tags = tiff.imagej_metadata, tiff.pages.first.tags
    resolutions = (tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution"))
    steps = [*(length / count if count else 0.0 for count, length in resolutions), abs(float(stated.get("spacing", 0)))]
    units = (canonical_unit(str(stated.get(key, stated.get("unit")))) for key in ("unit", "yunit", "zunit"))
    return tuple(zip(steps, units, strict=True))


def _own_lengths(tiff: Any) -> Lengths:
    stated = tiff.shaped_metadata[0] if tiff.shaped_metadata else {}
    return tuple((float(step), canonical_unit(stated.get("unit"))) for step in stated.get(OWN_STEPS, (0, 0, 0)))


def write_image(path: Path, pixels: Array, info: ImageInfo) -> None:
    """Write pixels with the axes and calibration of `info`, in ImageJ's way where that can hold them."""
    size = info.pixel_size
    stated: dict[str, Any] = {"axes": info.axes + ("YXS" if info.rgb else "CYX" if info.n_channels > 1 else "YX")}
    options: dict[str, Any] = {"photometric": "rgb" if info.rgb else "minisblack", "software": info.mark or None}
    is_simple = pixels.dtype in (np.uint8, np.uint16) and info.n_channels == 1 and 1 not in pixels.shape
    if size and is_simple and len(info.frames_shape) < 2:
        stated = {"axes": "T" * len(info.frames_shape) + ("ZYX" if info.is_volume else "YX"), "unit": info.unit}
        stated |= {"spacing": info.slice_spacing} if info.slice_spacing else {}
        options |= {"imagej": True, "resolution": (1 / size[1], 1 / size[0])}
    elif size:
        stated |= {OWN_STEPS: (size[1], size[0], info.slice_spacing or 0), "unit": info.unit}
    if info.n_channels > 1 and not info.rgb:
        pixels = np.moveaxis(pixels, -1, -3)
    tifffile.imwrite(path, pixels, compression="zlib", compressionargs={"level": 1}, metadata=stated, **options)
