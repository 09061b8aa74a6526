"""COCO's JSON: polygons counted from the image's corner, run-length masks, and keypoints at pixel centres."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.ingest.trace_labels import trace_labels
from napari_asm.core.shapes.template import Part, Template
from napari_asm.io.annotations.marks import KEY, joined, mark_of, part_fields, read_mark, with_mark, with_part_fields
from napari_asm.io.annotations.records import (
    CORNER,
    Outlined,
    OutlinedImage,
    ReadOptions,
    Record,
    check_drawn_size,
    point_part,
    read_json,
)
from napari_asm.io.files import write_atomic
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import check_size


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(BaseModel):
    id: int | str
    name: str | None = Field("", coerce_numbers_to_str=True)
    keypoints: list[str | int] | None = None


class _Runs(BaseModel):
    counts: list[NonNegativeInt] | str
    size: tuple[int, int]


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str | None = None
    segmentation: list[list[FiniteFloat]] | _Runs | None = None
    keypoints: list[FiniteFloat] | None = None
    score: FiniteFloat | None = None
    mark: str = Field("", alias="napari-asm")


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = Field(default_factory=list)


def recognises(path: Path, start: str) -> bool:
    return any(f'"{key}"' in start for key in ("file_name", "image_id", "categories", "licenses"))


def read(path: Path, options: ReadOptions) -> list[Record]:
    """Read each annotated image. Different categories are parts; if one repeats, each annotation is a specimen."""
    file = read_json(path, _File)
    categories: dict[object, _Category] = {one.id: one for one in file.categories}
    by_image = grouped((one.image_id, one) for one in file.annotations)
    if strays := set(by_image) - {image.id for image in file.images}:
        raise InputError(f"an annotation is on the image {str(strays.pop())[:40]}, which the file does not list")
    if len({image.id for image in file.images}) < len(file.images):
        raise InputError("two of its images have one id")

    def place(entry: _Image, image: ImageInfo) -> list[Specimen]:
        check_drawn_size(entry.height, entry.width, image)
        annotations = by_image[entry.id]
        pieces = [_specimen(one, categories.get(one.category_id), image) for one in annotations]
        if not any(piece.traces for piece in pieces):
            raise InputError("has only boxes, with no outline or keypoints")
        repeats = options.instances or len({one.category_id for one in annotations}) < len(annotations)
        cases = (read_mark(one.mark).get("case", number if repeats else None) for number, one in enumerate(annotations))
        return [Specimen.joined(own) for own in grouped(zip(cases, pieces, strict=True)).values()]

    return [Record(partial(place, entry), entry.file_name) for entry in file.images if entry.id in by_image]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write one file with a category for each part: a closed one is a polygon, and any other is keypoints."""
    entries, annotations = [], list[dict[str, Any]]()
    for number, image in enumerate(images, 1):
        height, width = image.info.shape
        entries.append({"id": number, "file_name": image.file_name, "width": width, "height": height})
        for outlined in image.cases:
            for category, (part, span) in enumerate(template.spans(), 1):
                if present(points := outlined.shape[span]).any():
                    ids = {"id": len(annotations) + 1, "image_id": number, "category_id": category}
                    annotations.append(ids | _annotation(part, points, outlined))
    categories = [{"id": number, **_category(part)} for number, part in enumerate(template.parts, 1)]
    content = {"info": {}, "images": entries, "categories": categories, "annotations": annotations}
    write_atomic(path := folder / "annotations.json", json.dumps(content), durable=False)
    return [path]


def _specimen(annotation: _Annotation, category: _Category | None, image: ImageInfo) -> Specimen:
    """One annotation's traces. With a score, it is some model's prediction."""
    name, fields, shape = (
        (category.name or "").strip() if category else "",
        read_mark(annotation.mark),
        annotation.segmentation,
    )
    if isinstance(shape, _Runs):
        check_drawn_size(*shape.size, image)
        specimen = Specimen.joined([Specimen(()), *trace_labels(_mask(shape), {1: name}, direction=image.direction)])
    else:
        polygons = (Trace(_points(flat, 2)[:, ::-1] - CORNER, "closed", name) for flat in shape or () if flat)
        specimen = Specimen(tuple(with_part_fields(trace, fields) for trace in polygons))
    if (triples := _points(annotation.keypoints or [], 3))[:, 2].any():
        names = list(map(str, category.keypoints or ())) if category else []
        if names and len(names) != len(triples):
            raise InputError(f"an annotation has {len(triples)} keypoints, where its category names {len(names)}")
        points = np.where(triples[:, 2:] > 0, triples[:, 1::-1], np.nan)
        loose = point_part(names, points, "" if specimen.traces else name)
        if fields.get("kind") == "open":
            loose = with_part_fields(Trace(points[present(points)], "open"), fields)
        specimen = replace(specimen, traces=(*specimen.traces, loose))
    scored = {} if annotation.score is None else {"origin": "proposal", "confidence": f"{annotation.score:.4f}"}
    return with_mark(specimen, scored | fields)


def _points(flat: Sequence[float], n_values: int) -> Array:
    if len(flat) % n_values:
        raise InputError(f"a list of {len(flat)} numbers does not make points of {n_values} each")
    return np.array(flat, float).reshape(-1, n_values)


def _mask(runs: _Runs) -> Array:
    """Runs of 0 and 1 in turn, down the columns."""
    check_size(runs.size, ())
    counts = _unpacked(runs.counts) if isinstance(runs.counts, str) else runs.counts
    if min(counts, default=0) < 0 or sum(counts) != runs.size[0] * runs.size[1] or min(runs.size) < 0:
        raise InputError("a mask's runs do not add up to its size")
    return np.repeat((np.arange(len(counts)) % 2).astype(np.uint8), counts).reshape(runs.size, order="F")


def _unpacked(text: str) -> list[int]:
    """Compressed counts: five bits a character, signed, and from the fourth on relative to the last but one."""
    counts: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value, shift = value | (code & 0x1F) << shift, min(shift + 5, 64)
        if not code & 0x20:
            counts.append(value - ((code & 0x10) << shift >> 4) + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def _category(part: Part) -> dict[str, Any]:
    if part.is_closed:
        return {"name": part.name}
    names = dict(zip(part.fixed, part.names, strict=True))
    skeleton = [[number, number + 1] for number in range(1, part.n_landmarks)] if part.is_open else []
    return {
        "name": part.name,
        "keypoints": [names.get(i, f"#{i}") for i in range(part.n_landmarks)],
        "skeleton": skeleton,
    }


def _annotation(part: Part, points: Array, outlined: Outlined) -> dict[str, Any]:
    case, seen = outlined.case, present(points)
    corners = points[seen, ::-1] + CORNER
    size = np.ptp(corners, axis=0)
    entry: dict[str, Any] = {"bbox": [*corners.min(axis=0).tolist(), *size.tolist()], "iscrowd": 0}
    if part.is_closed:
        entry |= {"segmentation": [corners.ravel().tolist()], "area": part.enclosed(points)}
    else:
        triples = np.column_stack([np.nan_to_num(points[:, ::-1]), 2 * seen]).ravel().tolist()
        entry |= {"keypoints": triples, "num_keypoints": int(seen.sum()), "area": float(size.prod())}
    fields = part_fields(part, points) if part.is_contour else {}
    return entry | {
        KEY: mark_of(outlined, case=case.id, id=case.specimen_id, plane=joined(case.plane), kind=part.kind, **fields)
    }
