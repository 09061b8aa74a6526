"""StereoMorph's shape files, which look like XML but are not: pixel landmarks and curves, and a scale."""

import re
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.imaging.units import canonical_unit
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.io.annotations.point_text import read_points
from napari_asm.io.annotations.records import ReadOptions, Record, point_part
from napari_asm.io.annotations.space import listed_record
from napari_asm.io.tables.read import parse_numbers
from napari_asm.io.tables.text import read_text

_TAG = re.compile(r"<(/?)([^<>\s]++)[^<>]*+>")
Rows = list[tuple[int, str]]


def recognises(path: Path, start: str) -> bool:
    return bool(re.match(r"\s*<shapes[\s>]", start))


def read(path: Path, options: ReadOptions) -> list[Record]:
    """Read the landmarks and curves in pixels, or in 3-D if they were reconstructed from several views."""
    content = _content(read_text(path))

    def value(name: str) -> str:
        return "".join(line for _, line in content.get((name,), []))

    ndim = 3 if ("landmarks",) in content else 2
    landmarks, curves = ("landmarks", "curves") if ndim == 3 else ("landmarks.pixel", "curves.pixel")
    traces = [_landmarks(rows, ndim)] if (rows := content.get((landmarks,))) else []
    for key, rows in content.items():
        if len(key) == 2 and key[0] == curves:
            traces.append(Trace(read_points(rows, ndim)[:, ::-1], "open", key[1], dense=True))
    if not traces:
        raise InputError("has no landmarks.pixel or curves.pixel of a single view")
    scale, unit = parse_numbers([value("scaling")], lambda _: "scaling")[0], value("scaling.units")
    size = as_pixel_size(float(scale)) if scale > 0 and ndim == 2 else None
    specimen = Specimen(tuple(traces), pixel_size=size, unit=canonical_unit(unit) or unit or "StereoMorph units")
    return [listed_record(specimen, ReadOptions(volumes=options.volumes), value("image.name"))]


def _content(text: str) -> dict[tuple[str, ...], Rows]:
    """The numbered lines of text inside each element, by the names of the tags around them below `shapes`."""
    content: dict[tuple[str, ...], Rows] = {}
    inside: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        pieces = _TAG.split(line)
        for index in range(0, len(pieces), 3):
            if pieces[index].strip():
                content.setdefault(tuple(inside[1:4]), []).append((number, pieces[index].strip()))
            closes, name = pieces[index + 1 : index + 3] or ("", "")
            if closes and (not inside or inside.pop() != name):
                raise InputError(f"line {number}: </{name[:40]}> closes nothing")
            if name and not closes:
                inside.append(name)
    if inside:
        raise InputError(f"<{inside[-1][:40]}> is never closed, so the file may be cut short")
    return content


def _landmarks(rows: Rows, ndim: int) -> Trace:
    cells = [line.rsplit(maxsplit=ndim) for _, line in rows]
    points = read_points([(number, "\t".join(own[1:])) for (number, _), own in zip(rows, cells, strict=True)], ndim)
    return point_part([own[0] for own in cells], points[:, ::-1])
