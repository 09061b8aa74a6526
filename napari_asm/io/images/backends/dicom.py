"""DICOM files, and folders that hold one series. Only pixels and geometry leave this module, never a tag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.io.images.backends.itk import field, layout, read_header
from napari_asm.io.images.info import ImageInfo, Opened, calibration

PIXEL_SPACING, IMAGER_PIXEL_SPACING, MODALITY = "0028|0030", "0018|1164", "0008|0060"
PATIENT, SERIES, INSTANCE_NUMBER, POSITION = "0010|0020", "0020|000e", "0020|0013", "0020|0032"
AT_DETECTOR = "mm at detector"
"""The unit of a radiograph that is not corrected for magnification, and so overstates the anatomy."""
SLICE_TOLERANCE = 0.02


def open_image(path: Path, indices: bool) -> Opened:
    if path.is_dir():
        from napari_asm.io.images.discovery import files_of

        if (opened := open_series(path, files_of(path))) is None:
            raise InputError("is a folder, but not one DICOM series of evenly spaced slices")
        return opened
    reader = read_header(path, "GDCMImageIO")
    return _info(path, reader), lambda: sitk.GetArrayFromImage(reader.Execute())


def open_series(folder: Path, files: Sequence[Path]) -> Opened | None:
    """The files as one stack of (slice) or (time, slice), if they are one series of evenly spaced slices."""
    slices = _read_slices(files)
    if slices is None:
        return None
    first = slices[0].info.geometry.matrix
    normal = np.cross(first[:3, 0], first[:3, 1])
    normal /= np.linalg.norm(normal)
    slices.sort(key=lambda one: one.origin @ normal)
    starts = np.flatnonzero(np.diff([one.origin @ normal for one in slices]) > 0.01) + 1
    places = [sorted(slices[a:b], key=lambda s: s.number) for a, b in zip([0, *starts], [*starts, None], strict=True)]
    if len({len(place) for place in places}) > 1:
        return None
    matrix = places[0][0].info.geometry.matrix.copy()
    if len(places) > 1:
        matrix[:3, 2] = (places[-1][0].origin - matrix[:3, 3]) / (len(places) - 1)
    geometry = Geometry(matrix)
    for index, place in enumerate(places):
        if np.abs(geometry.to_index(np.array([one.origin for one in place])) - (index, 0, 0)).max() > SLICE_TOLERANCE:
            return None
    ordered = [one.path for moment in zip(*places, strict=True) for one in moment]
    stack_shape = tuple(length for length in (len(places[0]), len(places)) if length > 1)
    names = tuple(path.name for path in ordered)
    info = replace(
        slices[0].info,
        stack_shape=stack_shape,
        path=folder,
        placement=geometry,
        plane_names=names,
        oriented=True,
        slice_spacing=float(geometry.spacing[2]),
    )
    return info, lambda: np.stack([open_image(path, False)[1]() for path in ordered])


@dataclass(frozen=True, eq=False)
class _Slice:
    path: Path
    info: ImageInfo
    number: float

    @property
    def origin(self) -> Array:
        return self.info.geometry.matrix[:3, 3]


def _read_slices(files: Sequence[Path]) -> list[_Slice] | None:
    """None as soon as a file is not a slice like the first, so that a folder of radiographs costs one header."""
    slices: list[_Slice] = []
    kinds = set()
    for path in files:
        try:
            reader = read_header(path, "GDCMImageIO")
            info = _info(path, reader)
        except (RuntimeError, InputError):
            return None
        kinds.add((field(reader, PATIENT), field(reader, SERIES), info.shape, info.rgb))
        slices.append(_Slice(path, info, (_numbers(field(reader, INSTANCE_NUMBER)) or [0])[0]))
        parallel = np.allclose(info.geometry.matrix[:, :2], slices[0].info.geometry.matrix[:, :2], atol=1e-4)
        if len(kinds) > 1 or info.stack_shape or not parallel or not field(reader, POSITION):
            return None
    return slices if len(slices) > 1 else None


def _info(path: Path, reader: Any) -> ImageInfo:
    return ImageInfo(*layout(reader), *_calibration(reader), path=path, placement=Geometry.of_itk(reader))


def _calibration(reader: Any) -> tuple[PixelSize | None, str | None]:
    """From the tags themselves, as ITK ignores a radiograph's calibrated spacing in favour of the detector's."""
    for tag, unit in (PIXEL_SPACING, "mm"), (IMAGER_PIXEL_SPACING, AT_DETECTOR):
        if len(sizes := _numbers(field(reader, tag))) == 2 and min(sizes) > 0:
            return calibration(sizes[0], sizes[1], unit)
    across, down = reader.GetSpacing()[:2]
    if field(reader, MODALITY) in ("MR", "CT", "PT") and (across, down) != (1, 1):  # enhanced multi-frame
        return calibration(down, across, "mm")
    return None, None


def _numbers(text: str) -> list[float]:
    try:
        return [float(value) for value in text.split("\\")]
    except ValueError:
        return []
