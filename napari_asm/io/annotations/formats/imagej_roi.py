"""ImageJ's `.roi` and RoiSet.zip. Integers are pixel centres in points and lines, but corners in areas."""

import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, NonNegativeInt
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.limits import MAX_TEXT_BYTES
from napari_asm.core.shapes.contours import signed_area
from napari_asm.core.shapes.template import Kind, Part, Template
from napari_asm.io.annotations.records import Outlined, OutlinedImage, ReadOptions, Record, ellipse, point_part
from napari_asm.io.files import atomic_path, read_limited, safe_name
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.io.images.read import decoding
from napari_asm.io.names import output_path

TYPES: dict[Kind, ROI_TYPE] = {"closed": ROI_TYPE.POLYGON, "open": ROI_TYPE.POLYLINE, "points": ROI_TYPE.POINT}
LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE)
DENSE = (ROI_TYPE.FREEHAND, ROI_TYPE.FREELINE, ROI_TYPE.TRACED, ROI_TYPE.OVAL)
PROPERTY = "napari-asm: "
_AUTOMATIC_NAME = re.compile(r"\d{4,6}(-\d{4,6}){1,2}(-\d+)?")


class _Ours(BaseModel):
    """What a ROI has no place for, kept in its properties."""

    case: str = ""
    part: str | None = None
    fixed: tuple[NonNegativeInt, ...] = ()
    names: tuple[str, ...] = ()
    missing: tuple[NonNegativeInt, ...] = ()


def recognises(path: Path, start: str) -> bool:
    return path.suffix.lower() == ".roi" or ".roi" in start.lower()


def read(path: Path, options: ReadOptions) -> list[Record]:
    with decoding(path, "ImageJ ROIs"):
        rois = [
            (roi, ours := _ours(roi), *_traces(roi, ours, path)) for roi in map(ImagejRoi.frombytes, _contents(path))
        ]

    def place(image: ImageInfo) -> list[Specimen]:
        found: dict[tuple[Plane | None, str], Specimen] = {}
        for roi, ours, traces, notes in rois:
            plane = _plane(roi, image)
            so_far = found.get((plane, ours.case), Specimen((), plane))
            found[plane, ours.case] = Specimen((*so_far.traces, *traces), plane, notes=(*so_far.notes, *notes))
        return [replace(specimen, traces=_joined_points(specimen.traces)) for specimen in found.values()]

    return [Record(place)]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """One set an image, for the ROI Manager."""
    paths = []
    for image in images:
        rois = [
            _roi(part, case.shape[span], case, image)
            for case in image.cases
            for part, span in template.spans()
            if present(case.shape[span]).any()
        ]
        paths.append(output_path(folder, image.name, ".zip"))
        with atomic_path(paths[-1], durable=False) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            for number, roi in enumerate(rois, 1):
                archive.writestr(f"{number:04}-{safe_name(roi.name)[:80]}.roi", roi.tobytes())
    return paths


def _contents(path: Path) -> Iterator[bytes]:
    if path.suffix.lower() != ".zip":
        yield read_limited(path)
        return
    with zipfile.ZipFile(path) as archive:
        members = [one for one in archive.infolist() if re.search(r"(^|/)[^./][^/]*\.roi$", one.filename.lower())]
        if sum(member.file_size for member in members) > MAX_TEXT_BYTES:
            raise InputError(f"unpacks to more than the limit of {MAX_TEXT_BYTES // 2**20} MB")
        yield from map(archive.read, members)


def _ours(roi: ImagejRoi) -> _Ours:
    lines = [line for line in roi.props.split("\n") if line.startswith(PROPERTY)]
    return _Ours.model_validate_json(lines[0].removeprefix(PROPERTY)) if lines else _Ours()


def _traces(roi: ImagejRoi, ours: _Ours, path: Path) -> tuple[list[Trace], list[str]]:
    """A composite gives its outer outlines; the others give one trace."""
    name = "" if _AUTOMATIC_NAME.fullmatch(roi.name) or roi.name == path.stem else roi.name
    name = name if ours.part is None else ours.part
    outlines = [np.asarray(xy, float)[:, ::-1] for xy in _coordinates(roi) if len(xy)]
    kind: Kind = "points" if roi.roitype == ROI_TYPE.POINT else "open" if roi.roitype in LINES else "closed"
    if kind == "closed":
        outlines = [(points[:-1] if _repeats(points, ours) else points) - 0.5 for points in outlines]
    if roi.composite and outlines:
        areas = np.array([signed_area(points) for points in outlines])
        outer = areas * areas[np.abs(areas).argmax()] > 0
        notes = [] if outer.all() else [f"{name or 'a composite ROI'}: holes were filled"]
        return [
            Trace(points, kind, name, dense=True) for points, keep in zip(outlines, outer, strict=True) if keep
        ], notes
    traces = []
    for points in outlines:
        shape = np.full((len(points) + len(ours.missing), 2), np.nan)
        if len(set(ours.missing)) < len(ours.missing) or max((*ours.fixed, *ours.missing, 0)) >= len(shape):
            traces.append(Trace(points, kind, name))  # edited in ImageJ since we wrote it
            continue
        shape[np.setdiff1d(np.arange(len(shape)), ours.missing)] = points
        traces.append(Trace(shape, kind, name, ours.fixed, ours.names, dense=roi.roitype in DENSE))
    return traces, []


def _repeats(points: Array, ours: _Ours) -> bool:
    return ours.part is None and len(points) > 1 and np.array_equal(points[0], points[-1])


def _coordinates(roi: ImagejRoi) -> list[Array]:
    if roi.roitype == ROI_TYPE.OVAL:
        box = (roi.xd, roi.yd, roi.widthd, roi.heightd) if roi.subpixelrect else None
        left, top, width, height = box or (roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top)
        return [ellipse(np.array([left + width / 2, top + height / 2]), *np.diag([width / 2, height / 2]))]
    return list(roi.coordinates(multi=True))


def _joined_points(traces: Sequence[Trace]) -> tuple[Trace, ...]:
    """Points that were added to the ROI Manager one by one are one list."""
    single = [trace for trace in traces if trace.kind == "points" and len(trace.points) == 1 and not trace.fixed]
    if len(single) < 2:
        return tuple(traces)
    joined = point_part([trace.name for trace in single], np.concatenate([trace.points for trace in single]))
    return (*(trace for trace in traces if trace not in set(single)), joined)


def _plane(roi: ImagejRoi, image: ImageInfo) -> Plane | None:
    """Positions count from 1. A hyperstack's axes come as time, depth, channel, without those of length 1."""
    if image.n_planes == 1:
        return None
    if roi.position:
        return image.plane_at(roi.position - 1)
    given = [value for value in (roi.t_position, roi.z_position, roi.c_position) if value]
    while len(given) > len(image.stack_shape) and 1 in given:
        given.remove(1)
    return tuple(value - 1 for value in given) if len(given) == len(image.stack_shape) else None


def _roi(part: Part, points: Array, case: Outlined, image: OutlinedImage) -> ImagejRoi:
    xy = points[present(points), ::-1] + (0.5 if part.kind == "closed" else 0.0)
    if xy.min() < -5000 or xy.max() > 60000 or np.ptp(xy, axis=0).max() > 32000:
        raise InputError(f"{case.name}: {part.name} is beyond the coordinates that an ImageJ ROI can hold")
    name = part.name if len(image.cases) == 1 else f"{case.name} {part.name}"
    roi = ImagejRoi.frompoints(xy, name=name, position=image.info.number_of(case.plane) if case.plane else None)
    roi.roitype, roi.options = TYPES[part.kind], ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    missing = np.flatnonzero(~present(points)).tolist()
    ours = {"case": case.name, "part": part.name, "fixed": part.fixed, "names": part.names, "missing": missing}
    roi.props = f"{PROPERTY}{json.dumps(ours)}\n"
    return roi
