"""Fiji's Results table, and lists of `x y` with no header."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.traces import Specimen, Trace
from napari_asm.io.formats.point_text import read_points, split_point
from napari_asm.io.formats.records import ReadOptions, Record, physical_scale, rows_by
from napari_asm.io.image_info import ImageInfo
from napari_asm.io.table_reader import HEADER_WITHIN, Table, has_header, is_number, read_table, read_text

CENTROIDS = "its rows have areas, so X and Y are the centroids of objects and not landmarks"


def recognises(path: Path, start: str) -> bool:
    return has_header(start, _is_header) or any(map(_is_point, start.splitlines()[:HEADER_WITHIN]))


def read(path: Path, options: ReadOptions) -> list[Record]:
    table = read_table(path, _is_header)
    if table is not None:
        return _results(table, options)
    lines = [(n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip(" \t,;|")]
    first = next((index for index, (_, line) in enumerate(lines) if any(map(is_number, split_point(line)))), None)
    if first is None:
        raise InputError("has neither the columns X and Y nor lines of x and y")
    start = next((index for index, (_, line) in enumerate(lines) if _is_point(line)), first)
    if any(is_number(split_point(line)[0]) for _, line in lines[first:start]):
        start = first
    points = read_points([row for row in lines[start:] if not row[1].startswith("#")])[:, ::-1]
    scaled = options if options.coordinates else ReadOptions(coordinates="pixels")
    return [Record(lambda image: [Specimen((Trace(points / physical_scale(image, scaled)),))])]


def _is_header(keys: Sequence[str]) -> bool:
    return {"x", "y"} <= set(keys)


def _is_point(line: str) -> bool:
    cells = split_point(line)
    return len(cells) == 2 and all(map(is_number, cells))


def _results(table: Table, options: ReadOptions) -> list[Record]:
    """`Label` names the image, before any colon, and `Slice` counts from 1."""
    points, area = table.numbers([table.find("y"), table.find("x")]), table.numbers([table.find("area")])
    if len(np.unique(table.numbers([table.find("z")]))) > 1:
        raise InputError("its points differ in z, and only 2-D annotations can be imported")
    slices = np.nan_to_num(table.numbers([table.find("slice")])[:, 0], nan=0).clip(0, 1e9).astype(int)
    doubts = (CENTROIDS,) if len(np.unique(area[area > 0])) > 1 else ()
    images = [label.partition(":")[0] for label in table.texts(table.find("label", "image"))]
    if len(set(images)) == len(images) > 1:  # the points' own names
        images = [""] * len(images)

    def record(name: str, own: Array, own_slices: Array) -> Record:
        def place(image: ImageInfo) -> list[Specimen]:
            scale, groups = physical_scale(image, options), rows_by(own_slices.tolist())
            planes = {number: image.plane_at(number - 1) if number else None for number in groups}
            return [Specimen((Trace(own[rows] / scale),), planes[n], doubts=doubts) for n, rows in groups.items()]

        return Record(place, name)

    return [record(name, points[rows], slices[rows]) for name, rows in rows_by(images).items()]
