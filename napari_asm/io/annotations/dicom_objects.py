"""What DICOM segmentations and structure sets share: opening them, and knowing the series that they were drawn on."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.io.annotations.records import Record
from napari_asm.io.images.discovery import backend_of, files_of
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import decoding

_SERIES, _FRAMES = "SeriesInstanceUID", ("FrameOfReferenceUID", "ReferencedFrameOfReferenceUID")


@dataclass(frozen=True)
class _Identity:
    """The series that a file is or refers to, and its frames of reference. They are compared, never stored."""

    series: frozenset[str] = frozenset()
    frames: frozenset[str] = frozenset()


@contextmanager
def opened(path: Path, what: str, **options: Any) -> Iterator[Any]:
    """A file's data set. pydicom parses on use, so whatever goes wrong in the block is the file's damage."""
    import pydicom

    with decoding(path, what), warnings.catch_warnings(action="ignore"):
        yield pydicom.dcmread(path, force=True, **options)


def modality_of(path: Path) -> str:
    """The modality of a DICOM file; empty for any other file."""
    try:
        with opened(path, "DICOM", stop_before_pixels=True, specific_tags=["Modality"]) as header:
            return str(header.get("Modality", ""))
    except InputError:
        return ""


def dicom_record(data: Any, place: Callable[[ImageInfo], list[Specimen]]) -> Record:
    """A record that pairs with the series that the data set refers to, and refuses an image of another study."""
    references = [
        item for key in ("ReferencedSeriesSequence", "ReferencedFrameOfReferenceSequence") for item in data.get(key, ())
    ]
    elements = [element for item in references for element in item.iterall()]
    own = _Identity(
        frozenset(str(element.value) for element in elements if element.keyword == _SERIES),
        frozenset(str(element.value) for element in (*elements, *data) if element.keyword in _FRAMES),
    )

    def checked(image: ImageInfo) -> list[Specimen]:
        other = _identity(image)
        if own.frames and other.frames and own.frames.isdisjoint(other.frames) and own.series.isdisjoint(other.series):
            raise InputError("was drawn on another DICOM series, in another frame of reference")
        if image.placement is None:
            raise InputError("is placed in the patient's space, but the image has no position there")
        return place(image)

    return Record(checked, refers_to=lambda image: not own.series.isdisjoint(_identity(image).series))


def _identity(image: ImageInfo) -> _Identity:
    if image.path is None or not (image.path.is_dir() or backend_of(image.path) == "dicom"):
        return _Identity()
    return _identity_at(image.path, image.path.stat().st_mtime_ns)


@lru_cache(maxsize=4096)
def _identity_at(path: Path, _changed: int) -> _Identity:
    with opened(files_of(path)[0], "DICOM", stop_before_pixels=True) as header:
        series, frame = (frozenset(filter(None, [str(header.get(key, ""))])) for key in (_SERIES, _FRAMES[0]))
        return _Identity(series, frame)
