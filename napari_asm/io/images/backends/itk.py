"""NIfTI, NRRD and MetaImage, and what the DICOM reader shares with them."""

import gzip
import math
import re
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.io.images.info import ImageInfo, Opened, calibration

IMAGE_IOS = {".nii": "NiftiImageIO", ".gz": "NiftiImageIO", ".nrrd": "NrrdImageIO", ".nhdr": "NrrdImageIO"}
TEXT_HEADERS = {"NrrdImageIO": re.compile(rb"#|[^:]{1,200}:="), "MetaImageIO": re.compile(rb"(?!Element).{1,200}=")}
"""By format, the lines that hold free text and may be long."""
LONGEST_FIELD = 500

sitk.ProcessObject.SetGlobalWarningDisplay(False)


def read_header(path: Path, image_io: str = "") -> Any:
    """A SimpleITK reader that has read the header."""
    if image_io in TEXT_HEADERS:
        _check_text_header(path, TEXT_HEADERS[image_io])
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def _check_text_header(path: Path, free_text: re.Pattern[bytes]) -> None:
    """ITK's parsers overrun their buffers on a long damaged line, which ends the whole process."""
    with path.open("rb") as file:
        while (line := file.readline(2**20)).strip():
            if b"\0" in line or (len(line) > LONGEST_FIELD and not free_text.match(line)):
                raise InputError("its header is damaged")
            if line.startswith(b"ElementDataFile"):
                break


def field(reader: Any, key: str) -> str:
    return reader.GetMetaData(key).strip(" \0") if reader.HasMetaDataKey(key) else ""


def layout(reader: Any) -> tuple[tuple[int, int], tuple[int, ...], bool]:
    """The planes' shape, the stack's without its axes of length 1, and whether the pixels are colours."""
    if reader.GetNumberOfComponents() not in (1, 3, 4):
        raise InputError(f"has {reader.GetNumberOfComponents()} values a pixel; only grey and colour can be read")
    *stack, rows, cols = reader.GetSize()[::-1]
    return (rows, cols), tuple(length for length in stack if length > 1), reader.GetNumberOfComponents() > 1


def open_image(path: Path, indices: bool) -> Opened:
    reader = read_header(path, IMAGE_IOS.get(path.suffix.lower(), "MetaImageIO"))
    geometry = Geometry.of_itk(reader)
    scale = (None, None) if geometry.is_default else calibration(geometry.spacing[1], geometry.spacing[0], "mm")
    info = ImageInfo(
        *layout(reader), *scale, path=path, placement=geometry, oriented=True, slice_spacing=float(geometry.spacing[2])
    )

    def load() -> Array:
        if reader.GetImageIO() == "NiftiImageIO":
            _check_nifti_is_whole(path, reader)
        return sitk.GetArrayFromImage(reader.Execute())

    return info, load


def _check_nifti_is_whole(path: Path, reader: Any) -> None:
    """ITK fills the rest of a truncated NIfTI with zeros."""
    n_bytes = math.prod(reader.GetSize()) * int(field(reader, "bitpix")) // 8
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        file.seek(int(float(field(reader, "vox_offset"))) + n_bytes - 1)
        if not file.read(1):
            raise InputError("the file is cut short")


def picture_geometry(path: Path) -> Geometry:
    """The geometry that ITK gives a PNG, JPEG or TIFF; the default for a file that it cannot open."""
    try:
        return Geometry.of_itk(read_header(path))
    except RuntimeError:
        return Geometry()
