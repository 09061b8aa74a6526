"""TPS, as tpsDig writes it and geomorph reads it: x and y from the bottom left, and `-1 -1` for a missing point."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations.point_text import point_line, read_points
from napari_asm.io.annotations.records import Outlined, OutlinedImage, ReadOptions, Record, each_case
from napari_asm.io.files import write_atomic
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.tables.read import parse_numbers, read_text
from napari_asm.io.tables.write import write_table

UNKNOWN_UNIT = "TPS units"
OURS = "napari-asm "
"""Starts the comment that holds what TPS has no key for: the unit, and the stretch that made the pixels square."""
_KEY = re.compile(r"([A-Za-z][A-Za-z0-9]*)\s*=(.*)")


@dataclass
class _Block:
    key: str
    value: str
    line: int
    rows: list[tuple[int, str]] = field(default_factory=list)


def read(path: Path, options: ReadOptions) -> list[Record]:
    records = [_record(blocks) for blocks in _specimens(read_text(path))]
    if not records:
        raise InputError("has no line LM=, so it is not a TPS file")
    return records


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """All landmarks under `LM=`, and geomorph's `curves` matrix for those that are not fixed."""
    paths = [folder / "landmarks.tps"]
    lines = (line for image, case in each_case(images) for line in _lines(image, case))
    write_atomic(paths[0], "".join(" ".join(line.splitlines()) + "\n" for line in lines), durable=False)
    before, after = template.neighbours
    if sliding := np.flatnonzero(~template.is_fixed).tolist():
        paths.append(folder / "sliders.csv")
        write_table(paths[1], [{"before": before[i] + 1, "slide": i + 1, "after": after[i] + 1} for i in sliding])
    return paths


def _specimens(text: str) -> Iterator[list[_Block]]:
    blocks: list[_Block] = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip().strip('"\x1a').strip()
        if found := _KEY.match(line):
            key = found[1].upper()
            if key == "LM3":
                raise InputError(f"line {number}: LM3= holds 3-D landmarks, and only 2-D annotations can be imported")
            if key == "LM" and blocks:
                yield blocks
                blocks = []
            if key == "LM" or blocks:
                blocks.append(_Block(key, found[2].strip().strip('"'), number))
        elif line and blocks and not line.startswith("#"):
            blocks[-1].rows.append((number, line))
    if blocks:
        yield blocks


def _record(blocks: Sequence[_Block]) -> Record:
    """A specimen's own mistakes surface when it is placed, so that they do not cost the file's other specimens."""
    last = {block.key: block for block in blocks}
    comments = [block.value for block in blocks if block.key == "COMMENT" and block.value.startswith(OURS)]
    ours = dict(parse_qsl(comments[0].removeprefix(OURS))) if comments else {}

    def number(text: str, block: _Block) -> float:
        return float(parse_numbers([text], lambda _: f"line {block.line}")[0])

    def place(image: ImageInfo) -> list[Specimen]:
        stretch = np.array(as_pixel_size((number(ours.get("stretch", "1"), blocks[0]), 1)))
        traces = []
        for block in blocks:
            if block.key in ("LM", "POINTS") and len(xy := _points(block)):
                points = xy[:, ::-1] / stretch * (-1, 1) + (image.shape[0], 0)
                traces.append(Trace(points, "points" if block.key == "LM" else "open"))
        scale = number(last["SCALE"].value, last["SCALE"]) if "SCALE" in last else 0
        size = as_pixel_size(tuple(scale * stretch)) if scale > 0 and (scale != 1 or ours) else None  # 1 is "not set"
        return [Specimen(tuple(traces), pixel_size=size, unit=ours.get("unit", UNKNOWN_UNIT) if size else None)]

    image, name = (last[key].value if key in last else "" for key in ("IMAGE", "ID"))
    return Record(place, image, name)


def _points(block: _Block) -> Array:
    xy = read_points(block.rows)
    if not re.fullmatch(f"0*{len(xy)}", block.value):
        raise InputError(f"line {block.line} says {block.key}={block.value[:20]}, but {len(xy)} points follow")
    xy[(xy == -1).all(axis=1)] = np.nan
    return xy


def _lines(image: OutlinedImage, case: Outlined) -> Iterator[str]:
    """TPS has one scale, so pixels that are not square are stretched: shapes in R must not be distorted."""
    stretch = case.pixel_size[0] / case.pixel_size[1] if case.pixel_size else 1.0
    xy = np.column_stack([case.shape[:, 1], (image.info.shape[0] - case.shape[:, 0]) * stretch]).round(5)
    xy[(xy == -1).all(axis=1)] = -1.00001
    xy[~present(case.shape)] = -1
    yield f"LM={len(xy)}"
    yield from map(point_line, xy)
    yield f"IMAGE={image.file_name}"
    yield f"ID={case.name}"
    if case.pixel_size:
        yield f"SCALE={case.pixel_size[1]:.10g}"
        yield f"COMMENT={OURS}{urlencode({'unit': case.unit or UNKNOWN_UNIT, 'stretch': f'{stretch:.12g}'})}"
