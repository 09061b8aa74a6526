"""3D Slicer's `.mrk.json`: point lists, open curves and closed curves, in physical space."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Trace
from napari_asm.core.shapes.template import Kind, Part, Template
from napari_asm.io.annotations.records import OutlinedImage, ReadOptions, Record, each_case, point_part, read_json
from napari_asm.io.annotations.slicer_space import markups_record, to_lps
from napari_asm.io.files import write_atomic
from napari_asm.io.names import output_path

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
TYPES: dict[Kind, str] = {"closed": "ClosedCurve", "open": "Curve", "points": "Fiducial"}
KINDS: dict[str, Kind] = {name.lower(): kind for kind, name in TYPES.items()} | {"line": "open", "angle": "open"}
FIXED = "fixed"
"""The description of a fixed landmark."""


class _Point(BaseModel):
    label: str | None = Field("", coerce_numbers_to_str=True)
    description: str | None = ""
    position: tuple[float, float, float] | Literal[""] | None = None
    positionStatus: str = "defined"


class _Markup(BaseModel):
    type: str
    name: str | None = ""
    coordinateSystem: str = "LPS"
    controlPoints: list[_Point] = Field(default_factory=list)


class _File(BaseModel):
    markups: list[_Markup]


def recognises(path: Path, start: str) -> bool:
    return path.name.lower().endswith(".mrk.json") or '"markups"' in start


def read(path: Path, options: ReadOptions) -> list[Record]:
    markups = [one for one in read_json(path, _File).markups if one.type.lower() in KINDS and one.controlPoints]
    if not markups:
        raise InputError("holds no point list or curve")
    return [markups_record([(_trace(markup), _positions(markup)) for markup in markups])]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    paths = []
    for image, case in each_case(images):
        positions = image.info.geometry.to_physical(case.shape, case.plane[-1] if case.plane else 0)
        markups = [_markup(part, positions[span]) for part, span in template.spans()]
        paths.append(output_path(folder, case.name, ".mrk.json"))
        write_atomic(paths[-1], json.dumps({"@schema": SCHEMA, "markups": markups}), durable=False)
    return paths


def _positions(markup: _Markup) -> Array:
    placed = [point.position if point.positionStatus.lower() == "defined" else None for point in markup.controlPoints]
    return to_lps(np.array([position or (np.nan,) * 3 for position in placed]), markup.coordinateSystem)


def _trace(markup: _Markup) -> Trace:
    kind, points, name = KINDS[markup.type.lower()], markup.controlPoints, markup.name or ""
    if kind == "points":
        return point_part([point.label or "" for point in points], np.empty((0, 2)), name)
    fixed = tuple(index for index, point in enumerate(points) if point.description == FIXED)
    return Trace(np.empty((0, 2)), kind, name, fixed, tuple(points[index].label or "" for index in fixed))


def _markup(part: Part, positions: Array) -> dict[str, Any]:
    names = dict(zip(part.fixed, part.names, strict=True))
    points = []
    for index, position in enumerate(positions):
        placed = {"position": position.tolist(), "positionStatus": "defined"}
        point = {"id": str(index + 1), "label": names.get(index, ""), "description": FIXED if index in names else ""}
        points.append(point | ({"positionStatus": "undefined"} if np.isnan(position).any() else placed))
    space = {"coordinateSystem": "LPS", "coordinateUnits": "mm"}
    return {"type": TYPES[part.kind], "name": part.name, **space, "controlPoints": points}
