"""Bringing a project of format 1 to the way that images are read now.

Format 1 took a photograph as it is stored, made planes of a TIFF's channels, ordered a DICOM series' moments by their
instance numbers, called every spacing millimetres, and kept no direction. What that means for a case is found from its
image's header. A case whose image is away waits in `unmigrated`, with its points as they were.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import scaling, transform
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.io.files import file_stamp
from napari_asm.io.images.discovery import backend_of, files_of
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.io.images.read import decoding, read_info
from napari_asm.io.names import case_name
from napari_asm.io.project.case import Case, CaseInfo
from napari_asm.io.project.image_ref import ImageRef, hash_files
from napari_asm.io.project.records import VERSION, Affine, ProjectRecord


def migrate(record: ProjectRecord, index: Path) -> bool:
    """Update the record of the file `index` in place, as far as its images are there; say whether it changed."""
    if is_old := record.version == 1:
        record.version, record.cases = VERSION, _with_names(record.cases)
        record.unmigrated = [case.id for case in record.cases]
    waiting = set(record.unmigrated)
    by_image: dict[ImageRef, list[CaseInfo]] = {}
    for case in record.cases if waiting else ():
        if case.id in waiting:
            by_image.setdefault(case.image, []).append(case)
    done: dict[str, CaseInfo] = {}
    for ref, cases in by_image.items():
        with suppress(InputError):
            path = _original(ref, index)
            info = read_info(path).sliced(0)
            with decoding(path):
                reading = _OldReading(info)
                migrated = {case.id: reading.migrated(case) for case in cases}
            if format1_fingerprint(path):
                ref = replace(ref, fingerprint=hash_files(files_of(path)))
            done |= {case_id: replace(case, image=ref) for case_id, case in migrated.items()}
            if not np.array_equal(reading.move, np.eye(3)):
                record.moves.update(dict.fromkeys(migrated, (tuple(reading.move[0]), tuple(reading.move[1]))))
            if info.turn.mirrors and record.template:
                parts = [replace(part, clockwise=None) for part in record.template.parts]
                record.template = record.template.with_parts(parts)
    if waiting:
        record.cases = [done.get(case.id, case) for case in record.cases]
        record.unmigrated = [case.id for case in record.cases if case.id in waiting and case.id not in done]
    return is_old or bool(done)


def move_case(case: Case, move: Affine) -> Case:
    """The case with every point of every observer taken through an affine map."""
    matrix = np.array([*move, (0, 0, 1)])

    def moved_outline(outline: Outline) -> Outline:
        landmarks = None if outline.landmarks is None else transform(matrix, outline.landmarks)
        return Outline(transform(matrix, outline.contour), transform(matrix, outline.fixed), landmarks)

    def moved(annotation: Annotation) -> Annotation:
        outlines = {name: moved_outline(outline) for name, outline in annotation.outlines.items()}
        pins = tuple(replace(pin, position=tuple(transform(matrix, np.array(pin.position)))) for pin in annotation.pins)
        return replace(annotation, outlines=outlines, pins=pins)

    return replace(case, annotations={observer: moved(one) for observer, one in case.annotations.items()})


def format1_fingerprint(path: Path) -> str | None:
    """The fingerprint that format 1 gave an image if it differs from today's: it guessed a header's data file."""
    if path.is_dir():
        return None
    files = [path]
    if path.suffix.lower() in (".mhd", ".nhdr"):
        files += filter(Path.exists, map(path.with_suffix, (".raw", ".zraw", ".raw.gz")))
    return None if files == files_of(path) else hash_files(files)


def _with_names(cases: list[CaseInfo]) -> list[CaseInfo]:
    """The cases with their image's name and their specimen's number, which were only in their ids and their order."""
    names: dict[str, str] = {}
    counts: dict[object, int] = {}
    named = []
    for case in cases:
        name = names.setdefault(case.image.relative, case.id.removesuffix(case_name("", case.plane)))
        counts[case.place] = counts.get(case.place, -1) + 1
        named.append(replace(case, image_name=name, specimen=counts[case.place]))
    return named


def _original(ref: ImageRef, index: Path) -> Path:
    """The image that a case was made on. One that is older than the index is not hashed, as all would be."""
    for path in ref.places(index.parent):
        is_older = path.is_file() and file_stamp(path)[:1] < file_stamp(index)[:1] and files_of(path) == [path]
        if is_older or ref.fingerprint == (format1_fingerprint(path) or hash_files(files_of(path))):
            return path
    raise InputError(f"{ref.absolute}: is missing or has changed")


def _dicom_plane_numbers(info: ImageInfo) -> Array:
    """Today's number of each plane of format 1, which kept a file's order, and sorted only the slices of a series."""
    n_sorted = info.volume_shape[0] if info.plane_names else 1
    moments = np.argsort(np.array(info.frame_numbers, int).reshape(-1, n_sorted), axis=0)
    return (moments * n_sorted + np.arange(n_sorted)).ravel()


class _OldReading:
    """How format 1 read an image that is now read as `info`. `move` takes its points to today's."""

    def __init__(self, info: ImageInfo) -> None:
        self.info = info
        self.shape = (info.source or info).shape
        self.axes = ""
        self.numbers = _dicom_plane_numbers(info)
        if info.path and backend_of(info.path) == "tiff":
            self._read_tiff_axes(info.path)
        stored = info.source or info
        to_stored = np.linalg.inv(scaling(*np.divide(self.shape, stored.shape)))
        self.move: Array = np.linalg.inv(info.turn.to_source(stored.volume_shape))[1:, 1:] @ to_stored

    def _read_tiff_axes(self, path: Path) -> None:
        """Take the stack's axes and the planes' size from the first series, even if that is a preview."""
        import tifffile

        with tifffile.TiffFile(path) as tiff:
            series, page = tiff.series[0], tiff.pages.first
            self.axes = series.axes.replace("YX", "").replace("S", "" if page.samplesperpixel in (3, 4) else "C")
            if page.imagewidth != self.info.n_channels:
                self.shape = page.imagelength, page.imagewidth

    def migrated(self, case: CaseInfo) -> CaseInfo:
        """The case with today's plane, channel, direction and calibration."""
        plane, channel = self._plane(case.plane)
        size, unit = case.pixel_size, case.unit
        if size and self.info.turn.axes[1] == 2:
            size = size[::-1]
        own = self.info.pixel_size
        if size is None or (own and unit == "mm" and np.allclose(size, own, rtol=1e-6, atol=0)):
            size, unit = own, self.info.unit
        return replace(case, plane=plane, channel=channel, pixel_size=size, unit=unit, direction=self.info.direction)

    def _plane(self, old: Plane) -> tuple[Plane, int | None]:
        info = self.info
        if info.frame_numbers:
            n_slices = info.volume_shape[0]
            return info.plane_at(int(self.numbers[old[0] * n_slices + old[1] if len(old) == 2 else sum(old)])), None
        letters = self.axes.rjust(len(old), "Q")
        kept = sorted(zip(letters, old, strict=False), key=lambda pair: pair[0] == "Z")
        channels = [index for letter, index in kept if letter == "C"]
        plane = [index for letter, index in kept if letter != "C"]
        padded = (0,) * len(info.stack_shape) + tuple(plane)
        channel = min(channels[0], info.n_channels - 1) if channels and info.n_channels > 1 else None
        return padded[len(padded) - len(info.stack_shape) :], channel
