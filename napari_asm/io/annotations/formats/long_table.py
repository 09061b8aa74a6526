"""A table with a row a point: x, y and perhaps z, beside the names of its image, specimen, part and point."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import rows_by
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.kinds import KINDS, Kind
from napari_asm.io.annotations.marks import origin_fields, with_mark
from napari_asm.io.annotations.records import ReadOptions, Record, natural_order, point_part
from napari_asm.io.annotations.space import listed_record
from napari_asm.io.tables.case_table import read_facts
from napari_asm.io.tables.read import MISSING, TOTALS, Table, has_header, read_table
from napari_asm.io.tables.text import fold

IMAGE_COLUMNS = ("image", "imagename", "imageid", "file", "filename")
SPECIMEN_COLUMNS = ("case", "caseid", "specimen", "specimenid", "id")
POINT_COLUMNS = ("landmark", "landmarkid", "lm", "point", "pointid", "keypoint", "bodypart", "label", "name")
AXES = {("x", "y", "z"): (1, 1, 1), ("l", "p", "s"): (1, 1, 1), ("r", "a", "s"): (-1, -1, 1), ("x", "y"): (1, 1)}
"""The columns of coordinates, with the signs that make them LPS. The anatomical ones are 3D Slicer's."""
STATED_KINDS: dict[str, Kind] = {"closed": "closed", "open": "open", "points": "points"}
YES = frozenset({"1", "1.0", "1,0", "true", "t", "yes", "y", "x", "wahr", "vrai"})
NO = MISSING | {"0", "0.0", "0,0", "false", "f", "no", "n", "falsch", "faux"}


def recognises(path: Path, start: str) -> bool:
    """Whether x and y have names beside them, or R's quoted row names. With only a Label, they are Fiji's."""
    named = {*IMAGE_COLUMNS, *SPECIMEN_COLUMNS, *POINT_COLUMNS, "z", "s"} - {"label"}
    by_r = start.startswith('""')
    return has_header(start, lambda keys: _is_header(keys) and (by_r or not (named.isdisjoint(keys) or "area" in keys)))


def read(path: Path, options: ReadOptions) -> list[Record]:
    table = read_table(path, _is_header)
    if table is None:
        raise InputError("has no header with the columns x and y")
    table = table.without_summary(TOTALS)
    axes, signs = next(pair for pair in AXES.items() if set(pair[0]) <= set(table.keys))
    coordinates = [table.find(axis) for axis in axes]
    points = (table.points(coordinates, len(axes))[:, 0] * signs)[:, ::-1]
    points[~_flags(table, "defined", default=True)] = np.nan
    image, specimen, point = _name_columns(table)
    origin_columns, marks = origin_fields(table)
    columns, images, ids = _Columns(table, points, table.texts(point)), table.texts(image), table.texts(specimen)
    groups = list(rows_by(zip(map(fold, images), map(fold, ids), strict=True)).values())
    used = [
        *coordinates,
        image,
        specimen,
        point,
        *map(table.find, ("part", "fixed", "kind", "defined", "selected", "visible", "locked")),
        *origin_columns,
    ]
    used += [column for column in range(len(table.titles)) if column not in used and _varies(table, column, groups)]
    records = []
    for rows, facts in zip(groups, read_facts(table.only([rows[0] for rows in groups]), used), strict=True):
        first = rows[0]
        if not (images[first] or ids[first]) and len(groups) > 1:
            raise InputError(f"line {table.lines[first]} names no image or specimen")
        own = with_mark(facts.apply(Specimen(columns.traces(rows), id=ids[first])), marks[first])
        records.append(listed_record(own, options, images[first], ids[first]))
    return records


class _Columns:
    """What a table says of each of its points."""

    def __init__(self, table: Table, points: Array, names: Sequence[str]) -> None:
        self.lines, self.points, self.names = table.lines, points, names
        self.parts, self.kinds = table.texts(table.find("part")), table.texts(table.find("kind"))
        self.fixed, self.has_parts = _flags(table, "fixed", default=False), table.find("part") is not None
        if any(self.parts) and not all(self.parts):
            raise InputError(f"line {table.lines[self.parts.index('')]} names no part")

    def traces(self, rows: Sequence[int]) -> tuple[Trace, ...]:
        """One specimen's traces. A name that runs over several rows is that of a part."""
        parts = self.parts
        groups = rows_by(fold(self.names[row]) for row in rows).values()
        if not self.has_parts and len(groups) < len(rows):
            if scattered := [own for own in groups if own[-1] - own[0] >= len(own)]:
                row = rows[scattered[0][1]]
                raise InputError(f"line {self.lines[row]} gives {self.names[row]!r} again; add a column specimen")
            parts = list(self.names)
        own = rows_by(fold(parts[row]).rstrip(".") for row in rows).values()
        return tuple(self._trace(parts[rows[indices[-1]]], [rows[index] for index in indices]) for indices in own)

    def _trace(self, name: str, rows: list[int]) -> Trace:
        names = [self.names[row] for row in rows]
        if all(one.isdecimal() for one in names) and len(set(names)) == len(names):
            rows = sorted(rows, key=lambda row: natural_order(self.names[row]))
        loose = point_part([self.names[row] for row in rows], self.points[rows], name)
        if (kind := self._kind(rows, is_named=bool(loose.names))) == "points":
            return loose
        return Trace(self.points[rows], kind, name, tuple(np.flatnonzero(self.fixed[rows]).tolist()))

    def _kind(self, rows: list[int], is_named: bool) -> Kind | None:
        """A part is closed, unless the table says otherwise or every point of it is a landmark in its own right."""
        if stated := STATED_KINDS.get(fold(self.kinds[rows[0]])):
            return stated
        if is_named or self.fixed[rows].all() or len(rows) < KINDS["closed"].fewest_landmarks:
            return "points"
        return "closed" if self.has_parts else None


def _is_header(keys: Sequence[str]) -> bool:
    return any(set(axes) <= set(keys) for axes in AXES)


def _name_columns(table: Table) -> tuple[int | None, int | None, int | None]:
    """The columns of the image, the specimen and the point. One that differs in every row can only name points."""
    image, specimen, point = (table.find(*keys) for keys in (IMAGE_COLUMNS, SPECIMEN_COLUMNS, POINT_COLUMNS))
    if specimen is not None and len(set(table.texts(specimen))) == len(table.rows) > 1:
        return image, None, specimen if point is None else point
    return image, specimen, point


def _varies(table: Table, column: int, groups: Sequence[Sequence[int]]) -> bool:
    """Whether a column describes points, not specimens."""
    return any(table.rows[row][column] not in ("", table.rows[rows[0]][column]) for rows in groups for row in rows)


def _flags(table: Table, key: str, default: bool) -> Array:
    if (column := table.find(key)) is None:
        return np.full(len(table.rows), default)
    cells = [cell.casefold() for cell in table.texts(column)]
    for line, cell in zip(table.lines, cells, strict=True):
        if cell not in YES and cell not in NO:
            raise InputError(f"line {line}: {key} must be 1 or 0, not {cell[:40]!r}")
    return np.array([cell in YES for cell in cells], bool)
