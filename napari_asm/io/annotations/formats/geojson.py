"""QuPath's GeoJSON: polygons, lines and points in pixels, counted from the image's corner."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, RootModel

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.template import Kind, Part, Template
from napari_asm.io.annotations.imagej_space import hyperstack_plane
from napari_asm.io.annotations.marks import KEY, mark_of, part_fields, read_mark, with_mark, with_part_fields
from napari_asm.io.annotations.records import (
    CORNER,
    Outlined,
    OutlinedImage,
    ReadOptions,
    Record,
    joined_points,
    read_json,
)
from napari_asm.io.files import write_atomic
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.names import output_path

KINDS: dict[str, Kind] = {"Polygon": "closed", "LineString": "open", "Point": "points"}


class _Plane(BaseModel):
    z: NonNegativeInt = 0
    t: NonNegativeInt = 0


class _Geometry(BaseModel):
    type: str
    coordinates: list[Any] = Field(default_factory=list)
    plane: _Plane = _Plane()
    isEllipse: bool = False


class _Properties(BaseModel):
    name: str | None = Field(None, coerce_numbers_to_str=True)
    classification: dict[str, Any] | str | None = None
    mark: str = Field("", alias="napari-asm")


class _Feature(BaseModel):
    geometry: _Geometry | None
    properties: _Properties | None = None


class _Collection(BaseModel):
    features: list[_Feature]


class _File(RootModel[_Collection | list[_Feature] | _Feature]):
    pass


def recognises(path: Path, start: str) -> bool:
    return path.suffix.lower() == ".geojson" or '"Feature' in start


def read(path: Path, options: ReadOptions) -> list[Record]:
    """Read the features of one plane as the parts of one specimen, or with `instances` a specimen each."""
    root = read_json(path, _File).root
    features = root.features if isinstance(root, _Collection) else root if isinstance(root, list) else [root]
    pieces = [(one.geometry, one.properties or _Properties.model_validate({})) for one in features if one.geometry]

    def place(image: ImageInfo) -> list[Specimen]:
        found = []
        for number, (geometry, properties) in enumerate(pieces):
            plane = hyperstack_plane(geometry.plane.z + 1, geometry.plane.t + 1, image) if image.stack_shape else None
            fields = read_mark(properties.mark)
            specimen = with_mark(replace(_specimen(geometry, properties), plane=plane), fields)
            found.append(((plane, fields.get("case", number if options.instances else None)), specimen))
        return [joined_points(Specimen.joined(own)) for own in grouped(found).values()]

    return [Record(place)]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write a feature collection an image, with an annotation for each part, classified by its name."""
    paths = []
    for image in images:
        features = [
            _feature(part, outlined.shape[span], outlined, image.info)
            for outlined in image.cases
            for part, span in template.spans()
            if present(outlined.shape[span]).any()
        ]
        paths.append(output_path(folder, image.name, ".geojson"))
        write_atomic(paths[-1], json.dumps({"type": "FeatureCollection", "features": features}), durable=False)
    return paths


def _specimen(geometry: _Geometry, properties: _Properties) -> Specimen:
    kind = KINDS.get(geometry.type.removeprefix("Multi"))
    if kind is None:
        raise InputError(f"a geometry of the type {geometry.type[:40]!r} is not read; split it in QuPath")
    group = properties.classification
    label = str((group.get("name") if isinstance(group, dict) else group) or "")
    name = ((properties.name or label) if geometry.type == "Point" else (label or properties.name or "")).strip()
    is_one = not geometry.type.startswith("Multi") or kind == "points"
    members = (
        [[geometry.coordinates]]
        if geometry.type == "Point"
        else [geometry.coordinates]
        if is_one
        else geometry.coordinates
    )
    traces = [Trace(points, kind, name, dense=geometry.isEllipse) for points in _outlines(members, kind)]
    if len(traces) == 1:
        traces = [with_part_fields(traces[0], read_mark(properties.mark))]
    has_holes = kind == "closed" and any(len(rings) > 1 for rings in members)
    return Specimen(tuple(traces), notes=(f"{name or 'a polygon'}: holes were filled",) if has_holes else ())


def _outlines(members: Sequence[Any], kind: Kind) -> Iterator[Array]:
    for member in members:
        try:
            points = np.array(member[0] if kind == "closed" else member, float)[:, 1::-1] - CORNER
        except (TypeError, ValueError, LookupError, OverflowError):
            raise InputError("a geometry's coordinates are not a list of x and y") from None
        if not np.isfinite(points).all():
            raise InputError("a geometry has a coordinate that is not a number")
        is_ring = kind == "closed" and len(points) > 1 and np.array_equal(points[0], points[-1])
        yield points[:-1] if is_ring else points


def _feature(part: Part, points: Array, outlined: Outlined, image: ImageInfo) -> dict[str, Any]:
    case, listed = outlined.case, (points[present(points), ::-1] + CORNER).tolist()
    geometry: dict[str, Any] = {"type": "LineString" if part.is_contour else "MultiPoint", "coordinates": listed}
    if part.is_closed:
        geometry = {"type": "Polygon", "coordinates": [[*listed, listed[0]]]}
    if image.slice_axis:
        raise InputError(f"{image.path}: QuPath shows its slices across another axis; export masks or markups")
    if case.plane:
        geometry["plane"] = {"c": -1, "z": image.slice_of(case.plane), "t": case.plane[0] if image.frames_shape else 0}
    mark = mark_of(outlined, case=case.id, id=case.specimen_id, **part_fields(part, points))
    properties = {"objectType": "annotation", "name": case.id, "classification": {"name": part.name}, KEY: mark}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
