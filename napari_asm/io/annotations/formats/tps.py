"""TPS, as tpsDig writes it and geomorph reads it: x and y from the bottom left, and `-1 -1` for a missing point."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.ingest.part_names import is_generic
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.template import Kind, Template
from napari_asm.io.annotations.marks import joined, mark_of, read_mark, with_mark
from napari_asm.io.annotations.point_text import point_line, read_points
from napari_asm.io.annotations.records import (
    Outlined,
    OutlinedImage,
    ReadOptions,
    Record,
    each_case,
    moved,
    physical_scale,
)
from napari_asm.io.annotations.space import listed_coordinates, listed_record
from napari_asm.io.files import write_atomic
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.tables.read import parse_numbers
from napari_asm.io.tables.text import read_text
from napari_asm.io.tables.write import write_table

UNKNOWN_UNIT = "TPS units"
COMMENT = "comment"
"""The attribute that keeps a specimen's `COMMENT=`."""
_KINDS: dict[str, Kind] = {"LM": "points", "LM3": "points", "CURVES": "open", "OUTLINES": "closed"}
_KEY = re.compile(r"([A-Za-z][A-Za-z0-9]*)\s*=(.*)")


@dataclass
class _Block:
    key: str
    value: str
    line: int
    rows: list[tuple[int, str]] = field(default_factory=list)


def read(path: Path, options: ReadOptions) -> list[Record]:
    records = [_record(blocks, options) for blocks in _specimens(read_text(path))]
    if not records:
        raise InputError("has no line LM=, so it is not a TPS file")
    return records


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write the specimens, and geomorph's `curves` matrix for the landmarks that slide along a contour."""
    paths, curves = [folder / "landmarks.tps"], _curves(template)
    lines = (line for image, outlined in each_case(images) for line in _lines(image, outlined, curves))
    write_atomic(paths[0], "".join(" ".join(line.splitlines()) + "\n" for line in lines), durable=False)
    before, after = template.neighbours
    if sliding := np.flatnonzero(~template.is_fixed & template.on_contour).tolist():
        paths.append(folder / "sliders.csv")
        write_table(paths[1], [{"before": before[i] + 1, "slide": i + 1, "after": after[i] + 1} for i in sliding])
    return paths


def remarks(images: Sequence[OutlinedImage]) -> list[str]:
    """What someone who reads the file in R must know."""
    cases = list(each_case(images))
    if all(present(one.shape).all() for _, one in cases):
        return []
    negative = [one.case.id for image, one in cases if (_coordinates(image, one) < 0).any()]
    caveat = f", which also drops the real negative coordinates of {', '.join(negative[:5])}" if negative else ""
    return [f"Missing landmarks are -1 -1: give geomorph's readland.tps negNA = TRUE{caveat}"]


def _specimens(text: str) -> Iterator[list[_Block]]:
    blocks: list[_Block] = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip().strip('"\x1a').strip()
        if found := _KEY.match(line):
            key = found[1].upper()
            if key in ("LM", "LM3") and blocks:
                yield blocks
                blocks = []
            if key in ("LM", "LM3") or blocks:
                blocks.append(_Block(key, found[2].strip().strip('"'), number))
        elif line and blocks and not line.startswith("#"):
            blocks[-1].rows.append((number, line))
    if blocks:
        yield blocks


def _record(blocks: Sequence[_Block], options: ReadOptions) -> Record:
    """One specimen's record. Its mistakes surface when it is placed, so that they do not cost the others."""
    values = {block.key: block.value for block in blocks}
    comments = [block.value for block in blocks if block.key == "COMMENT" and block.value]
    ours = read_mark(" ".join(comments))
    comment = "; ".join(one for one in comments if not read_mark(one))
    own_id = values.get("ID", "")

    def place(image: ImageInfo) -> list[Specimen]:
        numbers = [values.get("SCALE", ""), *ours.get("size", "").split(","), ours.get("stretch", "1")]
        scale, *voxel, stretch = parse_numbers(numbers, lambda _: f"the scale after line {blocks[0].line}").tolist()
        is_scaled = scale > 0 and (scale != 1 or "unit" in ours)  # tpsDig's 1 is "not set"
        specimen = Specimen(tuple(_traces(blocks)), attributes={COMMENT: comment} if comment else {}, id=own_id)
        specimen = with_mark(specimen, ours)
        if blocks[0].key == "LM3":
            size = as_pixel_size(tuple(voxel), 3) if len(voxel) == 3 else None
            specimen = replace(specimen, pixel_size=size, unit=ours.get("unit", UNKNOWN_UNIT))
            return listed_record(moved(specimen, lambda points: points * (scale if is_scaled else 1)), options).place(
                image
            )
        step = np.array(as_pixel_size((stretch, 1)))
        size = as_pixel_size(tuple(scale * step)) if is_scaled else None
        if options.coordinates == "physical":
            step = np.array(physical_scale(replace(image, pixel_size=image.pixel_size or size), options))
        specimen = replace(specimen, pixel_size=size, unit=ours.get("unit", UNKNOWN_UNIT) if size else None)
        return [_from_bottom(moved(specimen, lambda points: points / step), image)]

    return Record(place, values.get("IMAGE", ""), values.get("ID", ""))


def _from_bottom(specimen: Specimen, image: ImageInfo) -> Specimen:
    """Points in pixels on the image as shown, or on a photograph as it is stored if they fit only that."""
    points, stored = specimen.points[present(specimen.points)], image.source or image
    if image.stack_shape or (points <= image.shape).all() or not (points <= stored.shape).all():
        return moved(specimen, lambda points: points * (-1, 1) + (image.shape[0], 0))
    turned = moved(specimen, lambda points: image.points_from_stored(points * (-1, 1) + (stored.shape[0], 0)))
    return replace(turned, notes=("was digitised without the photograph's EXIF rotation, and was turned with it",))


def _traces(blocks: Sequence[_Block]) -> Iterator[Trace]:
    """A specimen's traces as (y, x) in the file's units. `CURVES=` or `OUTLINES=` gives the kind of `POINTS=`."""
    kind: Kind = "open"
    for block in blocks:
        kind = _KINDS.get(block.key, kind)
        if block.key in ("CHAIN", "RADII", "RADIIXY"):
            raise InputError(f"line {block.line}: {block.key}= is not read; save the outline as x and y in tpsDig")
        if block.key in ("LM", "LM3", "POINTS"):
            points = read_points(block.rows, 3 if blocks[0].key == "LM3" else 2)
            if not re.fullmatch(f"0*{len(points)}", block.value):
                raise InputError(
                    f"line {block.line} says {block.key}={block.value[:20]}, but {len(points)} points follow"
                )
            points[(points == -1).all(axis=1)] = np.nan
            if len(points):
                yield Trace(points[:, ::-1], "open" if block.key == "POINTS" and kind == "points" else kind)


def _curves(template: Template) -> list[slice]:
    """The open contours at a template's end, if it is of TPS's own kind: with loose points, or with no names."""
    n_before = max((number for number, part in enumerate(template.parts, 1) if not part.is_open), default=0)
    is_native = any(part.is_loose for part in template.parts) or all(is_generic(part.name) for part in template.parts)
    return list(template.slices[n_before:]) if is_native else []


def _stretch(outlined: Outlined) -> float:
    """The factor on y that makes pixels square, as TPS has one scale and shapes in R must not be distorted."""
    size = outlined.case.pixel_size
    return size[0] / size[1] if size and len(size) == 2 else 1.0


def _coordinates(image: OutlinedImage, outlined: Outlined) -> Array:
    points = listed_coordinates(image, outlined)
    if not outlined.case.volume:
        points = np.column_stack([points[:, 0], (image.info.shape[0] - points[:, 1]) * _stretch(outlined)])
    return points.round(9 if outlined.case.volume else 5)


def _lines(image: OutlinedImage, outlined: Outlined, curves: Sequence[slice]) -> Iterator[str]:
    case, points = outlined.case, _coordinates(image, outlined)
    points[(points == -1).all(axis=1)] = -1.00001
    points[~present(points)] = -1
    n_landmarks = curves[0].start if curves else len(points)
    yield f"{'LM3' if case.volume else 'LM'}={n_landmarks}"
    yield from map(point_line, points[:n_landmarks])
    if curves:
        yield f"CURVES={len(curves)}"
    for span in curves:
        yield f"POINTS={span.stop - span.start}"
        yield from map(point_line, points[span])
    yield f"ID={case.specimen_id or case.id}"  # before IMAGE=, as geomorph takes the first line that holds "ID"
    yield f"IMAGE={image.file_name}"
    fields: dict[str, object] = {"plane": joined(case.plane)}
    if case.pixel_size and case.volume:
        fields |= {"unit": case.unit, "size": joined(case.pixel_size)}
    elif case.pixel_size:
        yield f"SCALE={case.pixel_size[1]:.10g}"
        if case.unit != UNKNOWN_UNIT or 1 in case.pixel_size or _stretch(outlined) != 1:
            fields |= {"unit": case.unit or UNKNOWN_UNIT, "stretch": f"{_stretch(outlined):.12g}"}
    yield from (f"COMMENT={text}" for text in (mark_of(outlined, **fields), case.attributes.get(COMMENT)) if text)
