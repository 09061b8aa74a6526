"""What one DICOM file's header says of its pixels. No tag that names a patient leaves this module."""

import hashlib
import re
import time
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from napari_asm.core.errors import InputError
from napari_asm.core.imaging.units import AT_DETECTOR
from napari_asm.io.files import Stamp, file_stamp
from napari_asm.io.images.info import ImageInfo, calibration

ANNOTATION_KINDS = {"SEG": "a DICOM segmentation", "RTSTRUCT": "a DICOM RT structure set"}
DETECTOR_SPACINGS = ("ImagerPixelSpacing", "ImagePlanePixelSpacing", "NominalScannedPixelSpacing")
TIME_TAGS = ("TemporalPositionIndex", "TemporalPositionIdentifier", "NominalCardiacTriggerDelayTime", "TriggerTime")
CENTIMETRES = 3
"""The code of that unit in an ultrasound region."""
NOBODY = re.compile(rb"(anon(ymous|ymi[sz]ed)?|unknown|none|removed|patient|[0^ ])*", re.IGNORECASE)
"""What anonymisers write for every patient alike."""
SETTLED_SECONDS = 2
"""A file younger than this could change again without a new modification time, so its header is not kept."""


class NotAnImage(InputError):
    """A DICOM object without an image. `is_annotation` says that it holds outlines."""

    is_annotation = False


@dataclass(frozen=True)
class Frame:
    """One plane of a file: its first pixel's position, the cosines along a row and a column, and when it was taken."""

    path: Path
    index: int
    number: float
    position: tuple[float, ...]
    cosines: tuple[float, ...]
    time: tuple[float, ...]
    echo: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Header:
    """A file's planes. `info` describes one of them, and `series` is a digest that its series' files share."""

    info: ImageInfo
    frames: tuple[Frame, ...]
    series: str
    is_film: bool
    slice_spacing: float | None
    thickness: float


def read_header(path: Path) -> Header:
    """A file's header. Finding, hashing and reading a series all need it, so recent ones are kept."""
    stamp = file_stamp(path)
    is_settled = stamp and time.time() - stamp[0] / 1e9 > SETTLED_SECONDS
    return (_read_header if is_settled else _read_header.__wrapped__)(path, stamp)


@lru_cache(maxsize=4096)
def _read_header(path: Path, stamp: Stamp) -> Header:
    data = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    modality = str(data.get("Modality", ""))
    if modality in ANNOTATION_KINDS or (modality and "Rows" not in data and not _is_image_class(data)):
        error = NotAnImage(f"is {ANNOTATION_KINDS.get(modality, f'a DICOM object of kind {modality}')}, not an image")
        error.is_annotation = modality in ANNOTATION_KINDS
        raise error
    if "Rows" not in data or "Columns" not in data:
        raise InputError("is not a DICOM image, or its header is damaged")
    n_frames = int(data.get("NumberOfFrames") or 1)
    scopes = frame_scopes(data)
    is_colour = data.get("SamplesPerPixel", 1) > 1 or data.get("PhotometricInterpretation") == "PALETTE COLOR"
    info = ImageInfo((data.Rows, data.Columns), (n_frames,), is_colour, path=path, subject_key=_subject_key(data))
    number = (numbers(scopes[0], "InstanceNumber") or (0,))[0]
    frames = tuple(_frame(path, index, number, scope) for index, scope in enumerate(scopes))
    spacing = numbers(scopes[0], "SpacingBetweenSlices") or np.diff(numbers(scopes[0], "GridFrameOffsetVector"))
    slice_spacing = abs(float(spacing[0])) or None if len(spacing) else None
    return Header(
        _calibrated(info, data, scopes),
        frames,
        _digest(_raw(data, "PatientID"), _raw(data, "SeriesInstanceUID")),
        "FrameTime" in data or "FrameTimeVector" in data or modality in ("US", "XA", "RF"),
        slice_spacing,
        slice_spacing or abs((numbers(scopes[0], "SliceThickness") or (0,))[0]) or 1.0,
    )


def frame_scopes(data: Any) -> list[list[Any]]:
    """For each frame that an enhanced file describes, or else once, the data sets in which to look for a tag."""

    def items(groups: Any) -> list[Any]:
        return [one.value[0] for one in groups if one.VR == "SQ" and one.value and not one.is_private]

    shared = [item for groups in data.get("SharedFunctionalGroupsSequence", ()) for item in items(groups)]
    own = [items(groups) for groups in data.get("PerFrameFunctionalGroupsSequence", ())]
    return [[*frame, *shared, data] for frame in own or [[]]]


def numbers(scope: list[Any], keyword: str) -> tuple[float, ...]:
    """The values of a tag in the first data set of `scope` that has it; none if they are no numbers."""
    tag = pydicom.datadict.tag_for_keyword(keyword)
    for data in scope:
        if tag in data:
            try:
                values = np.array(data[tag].value, float).ravel()
            except (TypeError, ValueError):
                return ()
            return tuple(values.tolist()) if np.isfinite(values).all() else ()
    return ()


def _is_image_class(data: Any) -> bool:
    return "Image Storage" in getattr(data.get("SOPClassUID"), "name", "")


def _frame(path: Path, index: int, number: float, scope: list[Any]) -> Frame:
    position, cosines = numbers(scope, "ImagePositionPatient"), numbers(scope, "ImageOrientationPatient")
    return Frame(
        path,
        index,
        number,
        position if len(position) == 3 else (),
        cosines if len(cosines) == 6 and any(cosines[:3]) and any(cosines[3:]) else (),
        tuple(value for keyword in TIME_TAGS for value in numbers(scope, keyword)),
        numbers(scope, "EchoNumbers") or numbers(scope, "EffectiveEchoTime") or numbers(scope, "EchoTime"),
    )


def _calibrated(info: ImageInfo, data: Any, scopes: list[list[Any]]) -> ImageInfo:
    """The info with the best spacing that the file states: in the patient, else at the detector, else a ratio."""
    stated = {_stated_spacing(scope) for scope in scopes} - {None}
    if not stated:
        stated = {
            (round(10 * abs(region.PhysicalDeltaY), 9), round(10 * abs(region.PhysicalDeltaX), 9), "mm")
            for region in data.get("SequenceOfUltrasoundRegions", ())
            if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == CENTIMETRES
        }
    if not stated and len(ratio := numbers([data], "PixelAspectRatio")) == 2 and 0 < ratio[1] != ratio[0]:
        stated = {(ratio[0] / ratio[1], 1.0, "px")}
    sizes = np.array([one[:2] for one in stated if one])
    if len(sizes) and not np.allclose(sizes, sizes[0], rtol=1e-4):
        return replace(info, notes=("its regions or frames differ in pixel size, so none is used",))
    size, unit = calibration(*min(one for one in stated if one)) if stated else (None, None)
    return replace(info, pixel_size=size, unit=unit)


def _stated_spacing(scope: list[Any]) -> tuple[float, float, str] | None:
    in_patient, *at_detector = (
        sizes if len(sizes := numbers(scope, keyword)) == 2 and min(sizes) > 0 else ()
        for keyword in ("PixelSpacing", *DETECTOR_SPACINGS)
    )
    if in_patient and (in_patient not in at_detector or scope[-1].get("PixelSpacingCalibrationType")):
        return in_patient[0], in_patient[1], "mm"
    return next(((sizes[0], sizes[1], AT_DETECTOR) for sizes in at_detector if sizes), None)


def _subject_key(data: Any) -> str | None:
    for keyword in ("PatientID", "PatientName", "StudyInstanceUID", "SeriesInstanceUID"):
        if not NOBODY.fullmatch(value := _raw(data, keyword)):
            return _digest(keyword.encode(), value)
    return None


def _raw(data: Any, keyword: str) -> bytes:
    """A tag's bytes. Decoding them could print them in a warning."""
    element = data.get_item(keyword)
    return (element.value or b"").strip(b" \0") if element is not None and isinstance(element.value, bytes) else b""


def _digest(*values: bytes) -> str:
    return hashlib.sha256(b"\0".join(values)).hexdigest()[:32]
