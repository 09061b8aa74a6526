"""MetaImage, and what else is asked of ITK: the pixels of compressed DICOM."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import SimpleITK as sitk

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.io.images.detached import read_text_header
from napari_asm.io.images.info import ImageInfo, Opened
from napari_asm.io.images.itk_files import ascii_copy, ascii_folder, read_itk_header
from napari_asm.io.images.layout import Layout, own_mark, placed

FREE_TEXT = re.compile(rb"(?!Element).{1,200}=")
"""The lines of a MetaImage header that may be long."""
LONGEST_FIELD = 500
MARK_FIELD = "NapariAsm"


def open_image(path: Path, indices: bool) -> Opened:
    """The header of a MetaImage file, and its decoder."""
    for line in read_text_header(path).splitlines():  # ITK overruns a buffer on a damaged line, and ends the process
        if b"\0" in line or (len(line) > LONGEST_FIELD and not FREE_TEXT.match(line)):
            raise InputError("its header is damaged")
    with ascii_copy(path, with_pixels=False) as readable:
        reader = read_itk_header(readable, "MetaImageIO")
    sizes = reader.GetSize()
    layout = Layout("XYZTQ"[: len(sizes)][::-1] + "C", (*sizes[::-1], reader.GetNumberOfComponents()))
    info = layout.info(mark=own_mark(reader.GetMetaData(MARK_FIELD)) if reader.HasMetaDataKey(MARK_FIELD) else "")
    info = replace(info, rgb=info.n_channels == 3 and reader.GetPixelID() == sitk.sitkVectorUInt8)

    def load() -> Array:
        with ascii_copy(path) as readable:
            return read_pixels(readable, "MetaImageIO")

    return placed(info, path, Geometry.of_itk(reader), "mm", oriented=True), load


def read_pixels(path: Path, image_io: str) -> Array:
    """The pixels as ITK decodes them, in an array that keeps ITK's buffer in place of a copy."""
    image = sitk.ReadImage(str(path), imageIO=image_io)
    view = sitk.GetArrayViewFromImage(image)
    writable = {**view.__array_interface__, "data": (view.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=writable, owners=(image, view)))


def write_image(path: Path, labels: Array, info: ImageInfo) -> None:
    """Write labels as MetaImage, with the geometry of `info`."""
    labels = labels.reshape(*info.frames_shape, *info.volume_shape)
    image, matrix, spacing = sitk.GetImageFromArray(labels, isVector=False), info.geometry.matrix, info.geometry.spacing
    extra = labels.ndim - 3
    direction = np.eye(labels.ndim)
    direction[:3, :3] = matrix[:3, :3] / spacing
    time_steps = [1.0] * extra
    if extra and info.path:
        with ascii_copy(info.path, with_pixels=False) as readable:
            time_steps = list(read_itk_header(readable, "MetaImageIO").GetSpacing()[-extra:])
    image.SetOrigin([*matrix[:3, 3], *[0.0] * extra])
    image.SetSpacing([*spacing, *time_steps])
    image.SetDirection(direction.ravel().tolist())
    if info.mark:
        image.SetMetaData(MARK_FIELD, info.mark)
    with ascii_folder() as folder:
        try:
            sitk.WriteImage(image, str(folder / "labels.mha"), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise InputError(f"{path.parent}: cannot write a label volume: {str(error).splitlines()[-1]}") from error
        shutil.copyfile(folder / "labels.mha", path)
