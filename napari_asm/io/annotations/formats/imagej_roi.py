"""ImageJ's `.roi` and RoiSet.zip. Integers are pixel centres in points and lines, but corners in areas."""

import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped, rows_by
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.limits import MAX_TEXT_BYTES
from napari_asm.core.shapes.contours import signed_area
from napari_asm.core.shapes.template import Kind, Part, Template
from napari_asm.io.annotations.imagej_space import (
    from_imagej,
    hyperstack_plane,
    plane_at_position,
    position_of,
    to_imagej,
)
from napari_asm.io.annotations.marks import (
    KEY,
    Fields,
    joined,
    mark_of,
    names_field,
    part_fields,
    read_mark,
    with_mark,
    with_part_fields,
)
from napari_asm.io.annotations.records import (
    CORNER,
    Outlined,
    OutlinedImage,
    ReadOptions,
    Record,
    ellipse,
    joined_points,
    moved,
)
from napari_asm.io.files import atomic_path, explained, read_limited, safe_name
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.io.images.read import decoding
from napari_asm.io.names import output_path

TYPES: dict[Kind, ROI_TYPE] = {"closed": ROI_TYPE.POLYGON, "open": ROI_TYPE.POLYLINE, "points": ROI_TYPE.POINT}
LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE)
DENSE = (ROI_TYPE.FREEHAND, ROI_TYPE.FREELINE, ROI_TYPE.TRACED, ROI_TYPE.OVAL)
SPLINE_STEPS = 24
"""How many points stand for each stretch of a spline."""
_AUTOMATIC_NAME = re.compile(r"\d{4,6}(-\d{4,6}){1,2}(-\d+)?|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
"""What ImageJ and roifile call a ROI that nobody named."""


def recognises(path: Path, start: str) -> bool:
    with explained(path, "read"), path.open("rb") as file:
        return path.suffix.lower() == ".roi" or b".roi" in file.read(2**16).lower()


def read(path: Path, options: ReadOptions) -> list[Record]:
    with decoding(path, "ImageJ ROIs"):
        rois = [(roi, _fields(roi)) for roi in map(ImagejRoi.frombytes, _contents(path))]
        pieces = [(roi, fields, *piece) for roi, fields in rois for piece in _pieces(roi, fields, path, options)]

    def place(image: ImageInfo) -> list[Specimen]:
        found = []
        for number, (roi, fields, position, specimen) in enumerate(pieces):
            plane, key = _plane(roi, position, image), fields.get("case", number if options.instances else None)
            found.append(((plane, key), replace(specimen, plane=plane)))
        specimens = (joined_points(_joined(own)) for own in grouped(found).values())
        return [moved(one, lambda points: from_imagej(points, image)) for one in specimens]

    return [Record(place)]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write one set an image, for the ROI Manager."""
    paths = []
    for image in images:
        rois = [
            _roi(part, outlined.shape[span], outlined, image)
            for outlined in image.cases
            for part, span in template.spans()
            if present(outlined.shape[span]).any()
        ]
        paths.append(output_path(folder, image.name, ".zip"))
        with atomic_path(paths[-1], durable=False) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            for number, roi in enumerate(rois, 1):  # undated, so that the same outlines give the same file
                archive.writestr(zipfile.ZipInfo(f"{number:04}-{safe_name(roi.name)[:80]}.roi"), roi.tobytes())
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


def _fields(roi: ImagejRoi) -> Fields:
    """What a ROI has no place for, from its properties. Files of format 1 have it as JSON."""
    if found := re.search(rf"^{KEY}: (\{{.*)", roi.props, re.MULTILINE):
        old = json.loads(found[1])
        lists = {key: joined(old[key]) or "" for key in ("fixed", "missing")}
        names = names_field(old["names"])
        return {
            "case": old["case"],
            "part": old["part"],
            "names": names,
            "n": str(roi.n_coordinates + len(old["missing"])),
            **lists,
        }
    return read_mark(roi.props)


def _pieces(roi: ImagejRoi, fields: Fields, path: Path, options: ReadOptions) -> Iterator[tuple[int, Specimen]]:
    """A ROI's traces, with their stack position if it is their own: each point may be on another slice."""
    name = "" if _AUTOMATIC_NAME.fullmatch(roi.name) or roi.name == path.stem else roi.name
    kind: Kind = "points" if roi.roitype == ROI_TYPE.POINT else "open" if roi.roitype in LINES else "closed"
    outlines = [np.asarray(xy, float)[:, ::-1] for xy in _coordinates(roi) if len(xy)]
    if kind == "closed":
        outlines = [(one[:-1] if not fields and np.array_equal(one[0], one[-1]) else one) - CORNER for one in outlines]
    if not outlines or roi.roitype in (ROI_TYPE.NOROI, ROI_TYPE.UNKNOWN):
        yield 0, Specimen((), notes=(f"the ROI {roi.name[:40]!r} is no outline or point, and was left out",))
    elif roi.composite:
        areas = np.array([signed_area(points) for points in outlines])
        outer = areas * areas[np.abs(areas).argmax()] > 0
        traces = tuple(Trace(outlines[index], kind, name, dense=True) for index in np.flatnonzero(outer))
        yield 0, Specimen(traces, notes=() if outer.all() else (f"{name or 'a composite ROI'}: holes were filled",))
    elif kind == "points" and roi.counter_positions is not None and roi.counter_positions.any():
        numbers = [str(number + 1) for number in range(len(outlines[0]))]
        for position, rows in rows_by(roi.counter_positions.tolist()).items():
            names = tuple(numbers[row] for row in rows) if options.volumes else ()
            yield position, Specimen((Trace(outlines[0][rows], kind, name, names=names),))
    elif roi.options & ROI_OPTIONS.SPLINE_FIT and kind != "points" and len(outlines[0]) > 2:
        curve = Trace(_spline(outlines[0], kind == "closed"), kind, fields.get("part", name), dense=True)
        yield 0, with_mark(Specimen((curve,)), {**fields, "origin": "corrected"} if fields else {})
    else:
        trace = Trace(outlines[0], kind, name, dense=roi.roitype in DENSE or bool(roi.rounded_rect_arc_size))
        is_edited = "origin" in fields and fields.get("sum") != _checksum(roi)
        fields = {**fields, "origin": "corrected"} if is_edited else fields
        yield 0, with_mark(Specimen((with_part_fields(trace, fields),)), fields)


def _joined(pieces: Sequence[Specimen]) -> Specimen:
    is_edited = any(piece.origin == "corrected" for piece in pieces)
    return replace(Specimen.joined(pieces), origin="corrected" if is_edited else pieces[0].origin)


def _checksum(roi: ImagejRoi) -> str:
    """Tells whether a ROI has been edited: ImageJ keeps its properties all the same."""
    return f"{np.asarray(roi.coordinates(), np.float32).astype(float).sum():.1f}"


def _coordinates(roi: ImagejRoi) -> list[Array]:
    box = (roi.xd, roi.yd, roi.widthd, roi.heightd) if roi.subpixelrect else None
    left, top, width, height = box or (roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top)
    half = np.array([width, height]) / 2
    centre = np.array([left, top]) + half
    if roi.roitype == ROI_TYPE.OVAL:
        return [ellipse(centre, *np.diag(half))]
    if roi.roitype == ROI_TYPE.RECT and not roi.composite and (box or roi.rounded_rect_arc_size > 0):
        radii, signs = np.minimum(roi.rounded_rect_arc_size / 2, half), np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
        if not radii.any():
            return [centre + half * signs[[2, 1, 0, 3]]]
        arcs = ellipse(centre, *np.diag(radii)).reshape(4, -1, 2)
        arcs = np.concatenate([arcs, np.roll(arcs[:, :1], -1, axis=0)], axis=1)
        return [(arcs + ((half - radii) * signs)[:, None]).reshape(-1, 2)]
    return list(roi.coordinates(multi=True))


def _spline(nodes: Array, closed: bool) -> Array:
    """ImageJ's cubic spline through the handles, whose parameter grows by the root of the distance between them."""
    from scipy.interpolate import CubicSpline

    nodes = np.concatenate([nodes, nodes[:1]]) if closed else nodes
    knots = np.append(0, np.sqrt(np.linalg.norm(np.diff(nodes, axis=0), axis=1)).clip(1e-3).cumsum())
    along = np.linspace(0, knots[-1], SPLINE_STEPS * len(nodes), endpoint=not closed)
    return CubicSpline(knots, nodes, bc_type="periodic" if closed else "natural")(along)


def _plane(roi: ImagejRoi, own_position: int, image: ImageInfo) -> Plane | None:
    if image.n_planes == 1:
        return None
    if position := own_position or roi.position:
        return plane_at_position(position, image)
    return hyperstack_plane(roi.z_position, roi.t_position, image)


def _roi(part: Part, points: Array, outlined: Outlined, image: OutlinedImage) -> ImagejRoi:
    case = outlined.case
    xy = to_imagej(points[present(points)], image.info)[:, ::-1] + (CORNER if part.is_closed else 0.0)
    if xy.min() < -5000 or xy.max() > 60000 or np.ptp(xy, axis=0).max() > 32000:
        raise InputError(f"{case.id}: {part.name} is beyond the coordinates that an ImageJ ROI can hold")
    roi = ImagejRoi.frompoints(xy, name=part.name if len(image.cases) == 1 else f"{case.id} {part.name}")
    roi.roitype, roi.options = TYPES[part.kind], ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    roi.position = position_of(case.plane, image.info) if case.plane else 0
    mark = mark_of(outlined, case=case.id, id=case.specimen_id, sum=_checksum(roi), **part_fields(part, points))
    roi.props = f"{KEY}: {mark}\n"
    return roi
