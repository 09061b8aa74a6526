"""TIFF, with ImageJ's and OME's calibration."""

import io
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from PIL import Image, ImageSequence

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.io.images.info import ImageInfo, Opened, calibration

MICROMETRE = "um"
UNITS = {
    **dict.fromkeys(("um", "micron", "microns", "micrometer", "\u00b5m", "\u03bcm", "\\u00b5m"), MICROMETRE),
    **{unit: unit for unit in ("nm", "mm", "cm", "m")},
}
"""ImageJ also writes inches, but only ever takes them from a print resolution."""


def open_image(path: Path, indices: bool) -> Opened:
    with tifffile.TiffFile(path) as tiff:
        series, page = tiff.series[0], tiff.pages.first
        axes, shape = series.axes, series.shape
        appended = len(tiff.series) > 1 and all(one.shape == page.shape for one in tiff.series)
        if appended:  # pages that were written one by one
            axes, shape = f"Q{axes}", (len(tiff.series), *shape)
        palette = page.photometric == tifffile.PHOTOMETRIC.PALETTE
        colours = None if indices or not palette or tiff.is_imagej else page.colormap  # ImageJ's is only a display
        samples = axes.index("S") if "S" in axes and page.samplesperpixel in (3, 4) else None
        others = [axis for axis in range(len(axes)) if axes[axis] not in "YX" and axis != samples]
        order = [*others, axes.index("Y"), axes.index("X"), *([] if samples is None else [samples])]
        decodable = page.compression in tifffile.TIFF.DECOMPRESSORS and page.predictor in tifffile.TIFF.UNPREDICTORS
        decodable &= page.bitspersample == 1 or page.bitspersample % 8 == 0
        info = ImageInfo(
            (shape[axes.index("Y")], shape[axes.index("X")]),
            tuple(shape[axis] for axis in others),
            samples is not None or colours is not None,
            *_calibration(tiff),
            path=path,
            palette=palette and not tiff.is_imagej,
        )

    def load() -> Array:
        if decodable:
            pixels = tifffile.imread(path, key=slice(None) if appended else None).reshape(shape).transpose(order)
        else:
            pixels = _decode_with_libtiff(path).reshape([shape[axis] for axis in order])
        return (pixels if samples is None else pixels[..., :3]) if colours is None else colours.T[pixels]

    return info, load


def _decode_with_libtiff(path: Path) -> Array:
    """The pages of a file whose compression tifffile cannot undo alone, such as LZW, with their stored values."""
    content = io.BytesIO(path.read_bytes())
    with tifffile.TiffFile(content) as tiff:
        first = tiff.pages.first
        deep_colour = first.samplesperpixel > 1 and first.bitspersample > 8
        for page in tiff.pages:  # libtiff's users would turn and invert by these tags
            tags = page.aspage().tags
            if "Orientation" in tags:
                tags["Orientation"].overwrite(1)
            if first.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
                tags["PhotometricInterpretation"].overwrite(1)
    if deep_colour:  # Pillow would cut it to 8 bits
        pages = cv2.imdecodemulti(np.frombuffer(content.getvalue(), np.uint8), cv2.IMREAD_UNCHANGED)[1]
        return np.stack([page for page in pages if page.shape == pages[0].shape])[
            ..., [2, 1, 0, 3][: first.samplesperpixel]
        ]
    with Image.open(content, formats=["TIFF"]) as image:
        size = image.size
        return np.stack([np.asarray(page) for page in ImageSequence.Iterator(image) if page.size == size])


def _calibration(tiff: Any) -> tuple[PixelSize | None, str | None]:
    if tiff.is_ome:
        found = dict(reversed(re.findall(r'\bPhysicalSize([XY](?:Unit)?)="([^"]{1,40})"', tiff.ome_metadata)))
        unit = UNITS.get(found.get("XUnit", MICROMETRE))
        if unit and "X" in found and "Y" in found and UNITS.get(found.get("YUnit", MICROMETRE)) == unit:
            return calibration(float(found["Y"]), float(found["X"]), unit)
    elif tiff.is_imagej:
        unit = UNITS.get(str(tiff.imagej_metadata.get("unit")).lower())
        across, down = (tiff.pages.first.tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution"))
        if unit and across[0] and down[0]:
            return calibration(down[1] / down[0], across[1] / across[0], unit)
    return None, None
