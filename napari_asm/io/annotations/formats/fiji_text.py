"""Fiji's Results table, and lists of `x y` with no header."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.grouping import rows_by
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.io.annotations.imagej_space import from_calibrated, from_imagej, hyperstack_plane, plane_at_position
from napari_asm.io.annotations.point_text import read_points, split_point
from napari_asm.io.annotations.records import ReadOptions, Record, physical_scale
from napari_asm.io.images.info import ImageInfo, Plane
from napari_asm.io.tables.read import HEADER_WITHIN, Table, has_header, is_number, read_table, table_text

CENTROIDS = "its rows have areas, so X and Y are the centroids of objects and not landmarks"


def recognises(path: Path, start: str) -> bool:
    return has_header(start, _is_header) or any(map(_is_point, start.splitlines()[:HEADER_WITHIN]))


def read(path: Path, options: ReadOptions) -> list[Record]:
    table = read_table(path, _is_header)
    if table is not None:
        return _results(table.without_summary(), options)
    lines = [(n, line) for n, line in enumerate(table_text(path).split("\n"), 1) if line.strip(" \t,;|")]
    points = read_points([row for row in lines[_first_row(lines) :] if not _is_remark(row[1])])[:, ::-1]
    return [Record(lambda image: [Specimen((Trace(points / physical_scale(image, options)),))])]


def _first_row(lines: Sequence[tuple[int, str]]) -> int:
    """Past any title. A line that may be a damaged point is no title, nor are column names other than x and y."""
    first = next((index for index, (_, line) in enumerate(lines) if _is_point(line)), None)
    if first is None:
        raise InputError("has neither the columns X and Y nor lines of x and y")
    separator = next((mark for mark in "\t;| ," if mark in lines[first][1].strip()), " ")
    for index, (number, line) in enumerate(lines[:first]):
        cells = [cell.strip(' "') for cell in line.split(separator) if cell.strip()]
        if not _is_remark(line) and any(map(is_number, cells)) and (len(cells) <= 2 or is_number(cells[0])):
            return index
        named = index == first - 1 and len(cells) == 2 and separator != " " and not _is_remark(line)
        if named and [cell[:1].lower() for cell in cells] != ["x", "y"]:
            raise InputError(f"line {number}: name the columns x and y, as {line[:40]!r} does not say which is which")
    return first


def _is_remark(line: str) -> bool:
    """A comment, but not a spreadsheet's error such as #DIV/0!."""
    return bool(re.match(r"```|#(?![A-Z/0]+[!?]|N/A)", line))


def _is_header(keys: Sequence[str]) -> bool:
    return {"x", "y"} <= set(keys)


def _is_point(line: str) -> bool:
    cells = split_point(line)
    return len(cells) == 2 and all(map(is_number, cells))


def _results(table: Table, options: ReadOptions) -> list[Record]:
    """`Label` names the image, before any colon. Without `Ch` or `Frame`, `Slice` is the stack position."""
    points, area = table.numbers([table.find("y"), table.find("x")]), table.numbers([table.find("area")])
    if len(np.unique(table.numbers([table.find("z")]))) > 1:
        raise InputError("its points differ in z, so it is a long-table, not Fiji's Results", "format")
    if not len(area[area > 0]):  # a table of objects may have gaps
        points = table.points([table.find("y"), table.find("x")])[:, 0]
    positions = np.nan_to_num(table.numbers([table.find("slice"), table.find("frame")])).clip(0, 1e9).astype(int)
    is_hyperstack = table.find("ch", "frame") is not None
    doubts = (CENTROIDS,) if len(np.unique(area[area > 0])) > 1 else ()
    images = [label.partition(":")[0] for label in table.texts(table.find("label", "image"))]
    if len(set(images)) == len(images) > 1:  # the points' own names
        images = [""] * len(images)

    def place(rows: list[int], image: ImageInfo) -> list[Specimen]:
        def plane(row: int) -> Plane | None:
            slice_number, frame_number = positions[row].tolist()
            if is_hyperstack or not slice_number:
                return hyperstack_plane(slice_number, frame_number, image)
            return plane_at_position(slice_number, image)

        own = from_imagej(from_calibrated(points[rows], image, options), image)
        return [Specimen((Trace(own[on]),), at, doubts=doubts) for at, on in rows_by(map(plane, rows)).items()]

    return [Record(partial(place, rows), name) for name, rows in rows_by(images).items()]
