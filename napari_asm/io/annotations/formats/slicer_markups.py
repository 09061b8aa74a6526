"""3D Slicer's `.mrk.json`: point lists, open curves and closed curves, in physical space."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.template import Kind, Part, Template
from napari_asm.io.annotations.marks import KEY, joined, mark_of, read_mark, with_mark
from napari_asm.io.annotations.records import OutlinedImage, ReadOptions, Record, each_case, point_part, read_json
from napari_asm.io.annotations.slicer_images import is_rescaled, write_rescaled
from napari_asm.io.annotations.space import as_slices, positions_record, to_lps
from napari_asm.io.files import write_atomic
from napari_asm.io.names import output_path
from napari_asm.io.tables.read import parse_numbers

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
TYPES: dict[Kind, str] = {"closed": "ClosedCurve", "open": "Curve", "surface": "Fiducial", "points": "Fiducial"}
KINDS: dict[str, Kind] = {name.lower(): kind for kind, name in TYPES.items()} | {"line": "open", "angle": "open"}
FIXED = "fixed"
"""The description of a fixed landmark."""


class _Point(BaseModel):
    label: str | None = Field("", coerce_numbers_to_str=True)
    description: str | None = ""
    associatedNodeID: str | None = ""
    position: tuple[float, float, float] | Literal[""] | None = None
    positionStatus: str = "defined"


class _Markup(BaseModel):
    type: str
    name: str | None = ""
    coordinateSystem: str = "LPS"
    controlPoints: list[_Point] = Field(default_factory=list)


class _File(BaseModel):
    markups: list[_Markup]
    mark: str = Field("", alias="napari-asm")


def recognises(path: Path, start: str) -> bool:
    return path.name.lower().endswith(".mrk.json") or '"markups"' in start


def read(path: Path, options: ReadOptions) -> list[Record]:
    file = read_json(path, _File)
    markups = [one for one in file.markups if one.type.lower() in KINDS and one.controlPoints]
    if not markups:
        raise InputError("holds no point list or curve")
    others = {one.type[:40] for one in file.markups if one.type.lower() not in KINDS}
    notes = tuple(f"a markup of the type {kind} was left out" for kind in sorted(others))
    specimen = with_mark(Specimen(tuple(map(_trace, markups)), notes=notes), read_mark(file.mark))
    stated = read_mark(" ".join(point.associatedNodeID or "" for one in markups for point in one.controlPoints))
    steps = parse_numbers(stated["size"].split(","), lambda _: "the pixel size") if "size" in stated else ()
    return [positions_record(specimen, options, as_pixel_size(tuple(steps), 3) if len(steps) else None)]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write a file a case, with a markup a part.

    Slicer keeps a point's node when it saves again, so that holds a pixel size which the image's file lacks. It drops
    the mark of the origin, as it should: a person has then been over the outline.
    """
    paths, images = [], [replace(image, info=as_slices(image.info)) for image in images]
    for image, outlined in each_case(images):
        info, case = image.calibrated, outlined.case
        positions = info.geometry.to_physical(outlined.shape, info.slice_of(case.plane))
        node = mark_of(None, size=joined(info.geometry.spacing[::-1].tolist())) if is_rescaled(image) else ""
        markups = [_markup(part, positions[span], node) for part, span in template.spans()]
        mark = mark_of(outlined, id=case.specimen_id, plane=joined(case.plane) if info.frames_shape else None)
        paths.append(output_path(folder, case.id, ".mrk.json"))
        content = {"@schema": SCHEMA, "markups": markups} | ({KEY: mark} if mark else {})
        write_atomic(paths[-1], json.dumps(content), durable=False)
    return paths + write_rescaled(folder, images)


def _trace(markup: _Markup) -> Trace:
    kind, points, name = KINDS[markup.type.lower()], markup.controlPoints, markup.name or ""
    placed = [point.position if point.positionStatus.lower() == "defined" else None for point in points]
    positions = to_lps(np.array([position or (np.nan,) * 3 for position in placed]), markup.coordinateSystem)
    if kind == "points":
        return point_part([point.label or "" for point in points], positions, name)
    fixed = tuple(index for index, point in enumerate(points) if point.description == FIXED)
    return Trace(positions, kind, name, fixed, tuple(points[index].label or "" for index in fixed))


def _markup(part: Part, positions: Array, node: str) -> dict[str, Any]:
    names = dict(zip(part.fixed, part.names, strict=True))
    points = []
    for index, position in enumerate(positions):
        placed = {"position": position.tolist(), "positionStatus": "defined"}
        point = {"id": str(index + 1), "label": names.get(index, ""), "description": FIXED if index in names else ""}
        point |= {"associatedNodeID": node} if node else {}
        points.append(point | ({"positionStatus": "undefined"} if np.isnan(position).any() else placed))
    space = {"coordinateSystem": "LPS", "coordinateUnits": "mm"}
    return {"type": TYPES[part.kind], "name": part.name, **space, "controlPoints": points}
