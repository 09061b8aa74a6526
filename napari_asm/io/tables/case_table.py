"""A user's table of cases: a row a case or image, with its subject, pixel size and any other columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import numpy as np

from napari_asm.core.arrays import PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.io.files import PathLike
from napari_asm.io.names import image_stem
from napari_asm.io.tables.read import Table, column_key, fold, read_table

NAME_COLUMNS = ("case", "caseid", "image", "imageid", "imagename", "file", "filename", "id", "name", "specimen")
SUBJECT_COLUMNS = ("subject", "subjectid", "patient", "patientid", "individual", "animal")
_SIZE_COLUMN = re.compile(
    r"(?:pixel(?:size|spacing|(?P<axis>width|height))?|spacing)(?:in)?(?P<unit>nm|um|\u03bcm|mm|cm|m)?"
    r"|(?P<per>nm|um|\u03bcm|mm|cm|m)per(?:pixel|px)"
)


@dataclass(frozen=True)
class CaseFacts:
    subject: str | None = None
    pixel_size: PixelSize | None = None
    unit: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CaseTable:
    """The rows by the name in their first column, as it is written."""

    rows: Mapping[str, CaseFacts]
    _names: Mapping[str, str]

    def name_of(self, *names: str) -> str | None:
        """The row for the first of these names that has one. Letter case, folders and suffix need not agree."""
        keys = (key for form in (0, 1, 2) for name in names for key in _keys(name)[form : form + 1])
        return next((self._names[key] for key in keys if key in self._names), None)

    def find(self, *names: str) -> CaseFacts | None:
        name = self.name_of(*names)
        return None if name is None else self.rows[name]


def read_case_table(path: PathLike) -> CaseTable:
    table = read_table(Path(path), lambda keys: sum(map(bool, keys)) > 1 and any(key in NAME_COLUMNS for key in keys))
    if table is None:
        raise InputError(f"{path}: has no header with a column named case, image, file or id, and another beside it")
    column = table.find(*NAME_COLUMNS)
    rows: dict[str, CaseFacts] = {}
    for line, name, facts in zip(table.lines, table.texts(column), read_facts(table, [column]), strict=True):
        if not name:
            raise InputError(f"{path}: line {line} names no case")
        if rows.setdefault(name, facts) != facts:
            raise InputError(f"{path}: line {line} gives {name!r} again, with other values")
    claims: dict[str, list[str]] = {}
    for name in rows:
        for key in dict.fromkeys(_keys(name)):
            claims.setdefault(key, []).append(name)
    shared = {key: names[0] for key, names in claims.items() if len(names) == 1}
    return CaseTable(rows, shared | {_keys(name)[0]: name for name in rows})


def read_facts(table: Table, used: Sequence[int | None]) -> list[CaseFacts]:
    """Each row's facts. Columns that are not `used` and have no meaning here become attributes."""
    subject, unit = table.find(*SUBJECT_COLUMNS), table.find("unit", "units")
    sizes = {i: found for i, title in enumerate(table.titles) if (found := _SIZE_COLUMN.fullmatch(column_key(title)))}
    by_axis = {found["axis"]: index for index, found in sizes.items()}
    named_units = {found["unit"] or found["per"] for found in sizes.values()}
    if len(by_axis) < len(sizes) or len(named_units) > 1:
        raise InputError(f"{table.path}: several columns give the pixel size; keep one, or a width and a height")
    named_unit = (named_units.pop() or "").replace("\u03bc", "u") if sizes else ""
    values = table.numbers([by_axis.get(axis, by_axis.get(None)) for axis in ("height", "width")])
    taken = {*used, subject, unit, *sizes}
    others = {title: table.texts(index) for index, title in enumerate(table.titles) if title and index not in taken}
    facts = []
    for row, (who, own_unit) in enumerate(zip(table.texts(subject), table.texts(unit), strict=True)):
        try:
            size = None if np.isnan(values[row]).all() else as_pixel_size(tuple(values[row].tolist()))
        except InputError as error:
            raise InputError(f"{table.path}: line {table.lines[row]}: {error}") from None
        if size and not (named_unit or own_unit):
            raise InputError(f"{table.path}: the pixel size has no unit; add a column unit, or name it pixel_size_mm")
        attributes = {title: cells[row] for title, cells in others.items() if cells[row]}
        facts.append(CaseFacts(who or None, size, (named_unit or own_unit) if size else None, attributes))
    return facts


def _keys(name: str) -> tuple[str, str, str]:
    """The name whole, without its suffix, and without its folders too; a spreadsheet drops leading zeros."""
    path = PureWindowsPath(fold(name))
    stem = image_stem(path)
    return path.as_posix(), (path.parent / stem).as_posix(), (stem.lstrip("0") or "0") if stem.isdigit() else stem
