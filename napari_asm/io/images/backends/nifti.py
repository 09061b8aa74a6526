"""NIfTI-1 and NIfTI-2."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.openers import ImageOpener

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.io.images.info import ImageInfo, Opened
from napari_asm.io.images.layout import Layout, own_mark, placed, read_values, without_alpha

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
MILLIMETRES = {1: 1000.0, 3: 0.001}
"""The length of the unit by its code, for metres and micrometres."""
SPACE_UNIT_BITS = 0b111
SCANNER_FORM = 1


def open_image(path: Path, indices: bool) -> Opened:
    """The header of a NIfTI file, and its decoder."""
    image: Any = nibabel.load(path, mmap=False)
    header, layout = image.header, _layout(image.header)
    geometry = _geometry(header)
    n_colours = len(header.get_data_dtype().names or ())
    info = layout.info(mark=own_mark(header["descrip"].item().decode("ascii", "replace")))
    info = replace(info, rgb=n_colours > 0 or (info.n_channels == 3 and header.get_data_dtype() == np.uint8))
    is_calibrated = header["xyzt_units"] & SPACE_UNIT_BITS or not geometry.is_default
    is_oriented = bool(header["sform_code"] or header["qform_code"])

    def load() -> Array:
        pixels = layout.arrange(_stored_values(path, image.dataobj))
        if n_colours:
            pixels = np.ascontiguousarray(pixels)[..., None].view(np.uint8)
            return without_alpha(pixels, indices) if n_colours == 4 else pixels
        if (image.dataobj.slope, image.dataobj.inter) != (1, 0):
            pixels = pixels.astype(np.float32)
            pixels *= np.float32(image.dataobj.slope)
            pixels += np.float32(image.dataobj.inter)
        return pixels

    return placed(info, path, geometry, "mm" if is_calibrated else None, is_oriented), load


def _layout(header: Any) -> Layout:
    sizes = tuple(map(int, header.get_data_shape()))
    return Layout("XYZTCQQ"[: len(sizes)][::-1], sizes[::-1])


def _geometry(header: Any) -> Geometry:
    """The header's position in LPS millimetres. Of its two forms, it takes the one that ITK and 3D Slicer take."""
    if header["sform_code"] == SCANNER_FORM or (header["sform_code"] and not header["qform_code"]):
        matrix = RAS_TO_LPS @ header.get_sform()
    elif header["qform_code"]:
        matrix = RAS_TO_LPS @ header.get_qform()
    else:
        matrix = np.diag([*header["pixdim"][1:4], 1.0])
    matrix = matrix[:3] * _unit_length(header)
    return Geometry.of_steps(matrix[:, :3].T, matrix[:, 3])


def _unit_length(header: Any) -> float:
    return MILLIMETRES.get(int(header["xyzt_units"]) & SPACE_UNIT_BITS, 1.0)


def _stored_values(path: Path, proxy: Any) -> Array:
    with ImageOpener(str(path)) as file:
        file.seek(proxy.offset)
        return read_values(file, math.prod(proxy.shape), proxy.dtype)


def write_image(path: Path, labels: Array, info: ImageInfo) -> None:
    """Write labels under the header of the NIfTI file that `info` was read from, so that every program aligns them."""
    source: Any = nibabel.load(info.path, mmap=False)  # type: ignore[arg-type]
    header = source.header.copy()
    header.extensions.clear()
    header.set_intent("none")
    header["descrip"], header["aux_file"] = info.mark, ""
    header["cal_min"] = header["cal_max"] = 0
    if not np.allclose(info.geometry.matrix, _geometry(header).matrix, rtol=1e-6, atol=0):
        affine = RAS_TO_LPS @ info.geometry.matrix
        affine[:3] /= _unit_length(header)
        header.set_qform(affine, SCANNER_FORM)
        header.set_sform(affine, SCANNER_FORM)
    values = _layout(header).restore(labels).T
    if info.n_channels > 1 and values.ndim == 5:
        values = values[..., 0] if values.shape[3] > 1 else values[..., 0, 0]
    header.set_data_dtype(labels.dtype)
    type(source)(values, None, header).to_filename(path)
