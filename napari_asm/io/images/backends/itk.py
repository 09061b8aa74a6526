"""MetaImage, and what else is asked of ITK: compressed DICOM, and where 3D Slicer puts a picture."""

import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import SimpleITK as sitk

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.io.images.detached import DATA_FIELD, data_files, read_text_header
from napari_asm.io.images.info import ImageInfo, Opened
from napari_asm.io.images.layout import Layout, own_mark, placed

NEEDS_ASCII = sys.platform == "win32"
"""On Windows, ITK opens a file of any format but DICOM only if its whole path is ASCII."""
FREE_TEXT = re.compile(rb"(?!Element).{1,200}=")
"""The lines of a MetaImage header that may be long."""
LONGEST_FIELD = 500
MARK_FIELD = "NapariAsm"
_warnings_lock = threading.Lock()


def open_image(path: Path, indices: bool) -> Opened:
    """The header of a MetaImage file, and its decoder."""
    for line in read_text_header(path).splitlines():  # ITK overruns a buffer on a damaged line, and ends the process
        if b"\0" in line or (len(line) > LONGEST_FIELD and not FREE_TEXT.match(line)):
            raise InputError("its header is damaged")
    with _ascii_copy(path, with_pixels=False) as readable:
        reader = _read_header(readable, "MetaImageIO")
    sizes = reader.GetSize()
    layout = Layout("XYZTQ"[: len(sizes)][::-1] + "C", (*sizes[::-1], reader.GetNumberOfComponents()))
    info = layout.info(mark=own_mark(reader.GetMetaData(MARK_FIELD)) if reader.HasMetaDataKey(MARK_FIELD) else "")
    info = replace(info, rgb=info.n_channels == 3 and reader.GetPixelID() == sitk.sitkVectorUInt8)

    def load() -> Array:
        with _ascii_copy(path) as readable:
            return read_pixels(readable, "MetaImageIO")

    return placed(info, path, Geometry.of_itk(reader), "mm", oriented=True), load


def read_pixels(path: Path, image_io: str) -> Array:
    """The pixels as ITK decodes them, in an array that keeps ITK's buffer in place of a copy."""
    image = sitk.ReadImage(str(path), imageIO=image_io)
    view = sitk.GetArrayViewFromImage(image)
    writable = {**view.__array_interface__, "data": (view.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=writable, owners=(image, view)))


def picture_geometry(path: Path, image_io: str = "") -> Geometry:
    """The geometry that ITK gives a PNG, JPEG, TIFF or DICOM file; the default for one that it cannot open."""
    try:
        if image_io:
            return Geometry.of_itk(_read_header(path, image_io))
        with _ascii_copy(path) as readable:
            return Geometry.of_itk(_read_header(readable, ""))
    except (RuntimeError, OSError, InputError):
        return Geometry()


def write_image(path: Path, labels: Array, info: ImageInfo) -> None:
    """Write labels as MetaImage, with the geometry of `info`."""
    labels = labels.reshape(*info.frames_shape, *info.volume_shape)
    image, matrix, spacing = sitk.GetImageFromArray(labels, isVector=False), info.geometry.matrix, info.geometry.spacing
    extra = labels.ndim - 3
    direction = np.eye(labels.ndim)
    direction[:3, :3] = matrix[:3, :3] / spacing
    time_steps = [1.0] * extra
    if extra and info.path:
        with _ascii_copy(info.path, with_pixels=False) as readable:
            time_steps = list(_read_header(readable, "MetaImageIO").GetSpacing()[-extra:])
    image.SetOrigin([*matrix[:3, 3], *[0.0] * extra])
    image.SetSpacing([*spacing, *time_steps])
    image.SetDirection(direction.ravel().tolist())
    if info.mark:
        image.SetMetaData(MARK_FIELD, info.mark)
    with _ascii_folder() as folder:
        try:
            sitk.WriteImage(image, str(folder / "labels.mha"), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise InputError(f"{path.parent}: cannot write a label volume: {str(error).splitlines()[-1]}") from error
        shutil.copyfile(folder / "labels.mha", path)


def _read_header(path: Path, image_io: str) -> Any:
    """A reader that has read the header. ITK's warnings about tags are off meanwhile, and then as they were."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    with _warnings_lock:
        were_shown = sitk.ProcessObject.GetGlobalWarningDisplay()
        sitk.ProcessObject.SetGlobalWarningDisplay(False)
        try:
            reader.ReadImageInformation()
        finally:
            sitk.ProcessObject.SetGlobalWarningDisplay(were_shown)
    return reader


@contextmanager
def _ascii_folder() -> Iterator[Path]:
    """A private temporary folder that ITK can use, also where the user's own name is not ASCII."""
    is_usable = tempfile.gettempdir().isascii() or not NEEDS_ASCII
    with tempfile.TemporaryDirectory(dir=None if is_usable else os.environ.get("PROGRAMDATA")) as folder:
        yield Path(folder)


@contextmanager
def _ascii_copy(path: Path, with_pixels: bool = True) -> Iterator[Path]:
    """The path, or where ITK could not open it, that of a temporary copy with any data files."""
    sources = data_files(path)
    if not NEEDS_ASCII or all(str(file.absolute()).isascii() for file in (path, *sources)):
        yield path
        return
    with _ascii_folder() as folder:
        copy = folder / f"image{path.suffix}"
        if sources or not with_pixels:
            names = [f"{number}.raw" for number in range(len(sources))]
            listed = "\n".join(["LIST", *names]) if len(names) > 1 else "".join(names) or "LOCAL"
            copy.write_bytes(DATA_FIELD.split(read_text_header(path))[0] + f"ElementDataFile = {listed}\n".encode())
            for source, name in zip(sources, names if with_pixels else (), strict=False):
                shutil.copyfile(source, folder / name)
        else:
            shutil.copyfile(path, copy)
        yield copy
