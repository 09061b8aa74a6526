"""Handing files to ITK, and asking it where 3D Slicer puts a picture."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.io.images.detached import DATA_FIELD, data_files, read_text_header

NEEDS_ASCII = sys.platform == "win32"
"""On Windows, ITK opens a file of any format but DICOM only if its whole path is ASCII."""
_warnings_lock = threading.Lock()


def picture_geometry(path: Path, image_io: str = "") -> Geometry:
    """The geometry that ITK gives a PNG, JPEG, TIFF or DICOM file; the default for one that it cannot open."""
    try:
        if image_io:
            return Geometry.of_itk(read_itk_header(path, image_io))
        with ascii_copy(path) as readable:
            return Geometry.of_itk(read_itk_header(readable, ""))
    except (RuntimeError, OSError, InputError):
        return Geometry()


def read_itk_header(path: Path, image_io: str) -> Any:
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
def ascii_folder() -> Iterator[Path]:
    """A private temporary folder that ITK can use, also where the user's own name is not ASCII."""
    is_usable = tempfile.gettempdir().isascii() or not NEEDS_ASCII
    with tempfile.TemporaryDirectory(dir=None if is_usable else os.environ.get("PROGRAMDATA")) as folder:
        yield Path(folder)


@contextmanager
def ascii_copy(path: Path, with_pixels: bool = True) -> Iterator[Path]:
    """The path, or where ITK could not open it, that of a temporary copy with any data files."""
    sources = data_files(path)
    if not NEEDS_ASCII or all(str(file.absolute()).isascii() for file in (path, *sources)):
        yield path
        return
    with ascii_folder() as folder:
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
