"""LabelMe's JSON, whose coordinates count from the corner of the image as viewers show it."""

import base64
import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image, ImageOps
from pydantic import BaseModel, Field, FiniteFloat, StringConstraints

from napari_asm.core.arrays import Array, as_points
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import rows_by
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.ingest.trace_labels import trace_labels
from napari_asm.io.annotations.records import (
    CORNER,
    ReadOptions,
    Record,
    check_drawn_size,
    ellipse,
    point_part,
    read_json,
)
from napari_asm.io.images.backends.pillow import FORMATS
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import check_size, decoding


class _Shape(BaseModel):
    label: Annotated[str, StringConstraints(strip_whitespace=True)] = Field("", coerce_numbers_to_str=True)
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=1)
    shape_type: str | None = None
    group_id: int | None = None
    mask: str | None = None


class _File(BaseModel):
    shapes: list[_Shape]
    imagePath: str | None = None
    imageData: str | None = None
    imageHeight: int | None = None
    imageWidth: int | None = None


def recognises(path: Path, start: str) -> bool:
    return any(f'"{key}"' in start for key in ("shapes", "imagePath", "imageData"))


def read(path: Path, options: ReadOptions) -> list[Record]:
    """Read the shapes of each `group_id` as one specimen."""
    file = read_json(path, _File)

    def place(image: ImageInfo) -> list[Specimen]:
        check_drawn_size(file.imageHeight, file.imageWidth, image)
        groups = rows_by(shape.group_id for shape in file.shapes).values()
        return [Specimen(_traces(path, [file.shapes[index] for index in group])) for group in groups]

    embedded = partial(_decode, path, file.imageData) if file.imageData else None
    return [Record(place, file.imagePath or "", embedded=embedded)]


def _traces(path: Path, shapes: Sequence[_Shape]) -> tuple[Trace, ...]:
    traces, loose, names = [], [], []
    for shape in shapes:
        points, kind = as_points(shape.points, shape.label)[:, ::-1] - CORNER, (shape.shape_type or "polygon").lower()
        if kind in ("point", "points"):
            loose += list(points)
            names += [shape.label] * len(points)
            continue
        for outline in _outlines(path, shape, kind, points):
            closed, dense = kind not in ("line", "linestrip"), kind in ("circle", "mask")
            traces.append(Trace(outline, "closed" if closed else "open", shape.label, dense=dense))
    return (*traces, *([point_part(names, np.array(loose))] if loose else []))


def _outlines(path: Path, shape: _Shape, kind: str, points: Array) -> list[Array]:
    if kind == "rectangle" and len(points) == 2:
        (top, left), (bottom, right) = points.min(axis=0), points.max(axis=0)
        return [np.array([(top, left), (top, right), (bottom, right), (bottom, left)])]
    if kind == "circle" and len(points) == 2:
        return [ellipse(points[0], *np.hypot(*(points[1] - points[0])) * np.eye(2))]
    if kind == "mask" and shape.mask:
        mask = np.atleast_3d(_decode(path, shape.mask)).max(axis=2) > 0
        return [trace.points + points.min(axis=0) + CORNER for one in trace_labels(mask) for trace in one.traces]
    if kind not in ("polygon", "line", "linestrip", "rectangle", "oriented_rectangle"):
        raise InputError(f"there is no shape type {kind[:40]!r} with {len(points)} points")
    return [points]


def _decode(path: Path, text: str) -> Array:
    with decoding(path), Image.open(io.BytesIO(base64.b64decode(text)), formats=FORMATS) as image:
        check_size((image.height, image.width), ())
        shown = ImageOps.exif_transpose(image)
        return np.asarray(shown if shown.mode in ("1", "L", "I;16") else shown.convert("RGB"))
