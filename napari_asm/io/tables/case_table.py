"""A user's table of cases: a row a case or image, with its subject, pixel size and any other columns."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.imaging.units import canonical_unit, convert_length
from napari_asm.io.files import PathLike
from napari_asm.io.project.case import CaseInfo
from napari_asm.io.tables.matching import CaseNames, rows_of_cases
from napari_asm.io.tables.read import Table, column_key, read_table
from napari_asm.io.tables.text import fold

NAME_COLUMNS = (
    "case",
    "caseid",
    "image",
    "imageid",
    "imagename",
    "file",
    "filename",
    "id",
    "name",
    "specimen",
    "specimenid",
)
MOST_LISTED = 20
"""How many of the names left over a message shows."""
SUBJECT_COLUMNS = ("subject", "subjectid", "patient", "patientid", "individual", "animal")
_LENGTH = r"[nu\u03bcmc]?m|microns?|(?:nano|micro|milli|centi)met(?:er|re)s?"
_SIZE_COLUMN = re.compile(
    r"(?P<what>(?:pixel|voxel)(?:size|spacing|(?P<axis>width|height|depth))?|(?P<slice>slice)?spacing)?"
    rf"(?:scale|resolution)?(?:in)?(?:(?P<unit>{_LENGTH})(?P<per>per(?:pixel|px))?|(?:pixels?|px)per(?P<inverse>{_LENGTH}))?"
)
"""The key of a column such as `pixel size (mm)`, `um/px` or `pixels per mm`."""


class _Case(Protocol):
    """A dataclass with the facts of a case."""

    __dataclass_fields__: ClassVar[dict[str, Any]]


C = TypeVar("C", bound=_Case)


@dataclass(frozen=True)
class CaseFacts:
    """What one row says of a case. `pixel_size` is (height, width) in `unit`, and `slice_spacing` a volume's third."""

    subject: str | None = None
    pixel_size: PixelSize | None = None
    unit: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    slice_spacing: float | None = None

    def apply(self, case: C) -> C:
        """A copy of a case, or of other facts, with what these give, and its own where they are silent."""
        old: Any = case
        changes = {"subject": self.subject or old.subject, "attributes": {**old.attributes, **self.attributes}}
        return replace(case, **changes, **(self._sizes_for(old) if self.pixel_size or self.slice_spacing else {}))

    def _sizes_for(self, case: Any) -> dict[str, Any]:
        """The fields of size. A case keeps what the row leaves out; a volume's slice spacing is its first size."""
        if self.pixel_size is None:
            if case.pixel_size is None and isinstance(case, CaseInfo):
                raise InputError(f"{case.id}: has no pixel size, so its row needs one beside the slice spacing")
            if case.pixel_size is None:
                return {"unit": self.unit, "slice_spacing": self.slice_spacing} if isinstance(case, CaseFacts) else {}
            spacing = convert_length(self.slice_spacing or 0, self.unit, case.unit)
            return CaseFacts(None, case.pixel_size[-2:], case.unit, slice_spacing=spacing)._sizes_for(case)
        has_field = hasattr(case, "slice_spacing") and not getattr(case, "volume", False)
        own = case.slice_spacing if has_field else case.pixel_size[0] if len(case.pixel_size or ()) == 3 else None
        depth = self.slice_spacing or (own and convert_length(own, case.unit, self.unit))
        if getattr(case, "volume", False) and not depth:
            raise InputError(f"{case.id}: is a volume, so its row needs a pixel_depth beside the pixel size")
        if has_field:
            return {"pixel_size": self.pixel_size, "unit": self.unit, "slice_spacing": depth}
        return {"pixel_size": (depth, *self.pixel_size) if depth else self.pixel_size, "unit": self.unit}


@dataclass(frozen=True)
class Matching:
    """The facts by case id, the ids of the cases that have no row, and the names of the rows that have no case."""

    facts: Mapping[str, CaseFacts]
    cases_left: Sequence[str]
    rows_left: Sequence[str]

    def apply(self, case: C) -> C:
        """The case with its row's facts, if it has one."""
        own: Any = case
        return self.facts[own.id].apply(case) if own.id in self.facts else case

    @property
    def notes(self) -> list[str]:
        """A line for the cases and one for the rows left over, where there are any."""
        left = {"cases have no row": self.cases_left, "rows name no case": self.rows_left}
        return [f"{len(names)} {what}: {_listed(names)}" for what, names in left.items() if names]


@dataclass(frozen=True)
class CaseTable:
    """A table's rows by the name that each gives its case, as it is written."""

    path: Path
    rows: Mapping[str, CaseFacts]

    def match(self, cases: Iterable[CaseInfo | CaseNames]) -> Matching:
        """Give the rows to cases. Pass all of them at once, as namesakes compete for a row.

        Raises `InputError` if no row names a case, or one fits two images.
        """
        names = [case if isinstance(case, CaseNames) else _names_of(case) for case in cases]
        try:
            found = rows_of_cases(list(self.rows), names)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        facts: dict[str, CaseFacts] = {}
        for case, rows in zip(names, found, strict=True):
            for row in rows:
                facts[case.id] = self.rows[row].apply(facts.get(case.id, CaseFacts()))
        cases_left, used = [case.id for case in names if case.id not in facts], set(chain.from_iterable(found))
        if names and not facts:
            rows_named = _listed(list(self.rows))
            rows_named += "" if rows_named.isascii() else "; if those look garbled, save the table as UTF-8"
            raise InputError(f"{self.path}: names none of the cases ({_listed(cases_left)}); its rows are {rows_named}")
        return Matching(facts, cases_left, [row for row in self.rows if row not in used])


def read_case_table(path: PathLike) -> CaseTable:
    """A CSV or workbook of cases. Of several columns of names, the first that tells all rows apart is taken."""
    table = read_table(Path(path), lambda keys: sum(map(bool, keys)) > 1 and any(key in NAME_COLUMNS for key in keys))
    if table is None:
        raise InputError(f"{path}: has no header with a column named case, image, file or id, and another beside it")
    if not table.rows:
        raise InputError(f"{path}: has no row under its header")
    refusals = []
    for column in (table.find(key) for key in NAME_COLUMNS if key in table.keys):
        rows: dict[str, CaseFacts] = {}
        for line, name, facts in zip(table.lines, table.texts(column), read_facts(table, [column]), strict=True):
            if not name or rows.setdefault(name, facts) != facts:
                refusals.append(
                    f"line {line} " + (f"gives {name!r} again, with other values" if name else "names no case")
                )
                break
        else:
            return CaseTable(Path(path), rows)
    raise InputError(f"{path}: {refusals[0]}")


def read_facts(table: Table, used: Sequence[int | None]) -> list[CaseFacts]:
    """Each row's facts. Columns that are not `used` and have no meaning here become attributes.

    A subject that is spelled in several letter cases gets its first spelling throughout.
    """
    subject, unit = table.find(*SUBJECT_COLUMNS), table.find("unit", "units")
    size_columns, named_unit, sizes = _pixel_sizes(table)
    taken = {*used, subject, unit, *size_columns}
    others = {title: table.texts(index) for index, title in enumerate(table.titles) if title and index not in taken}
    facts, spellings = [], dict[str, str]()
    for row, (who, own_unit) in enumerate(zip(table.texts(subject), table.texts(unit), strict=True)):
        try:
            sized = _sized(sizes[row].tolist(), named_unit, canonical_unit(own_unit) or own_unit)
        except InputError as error:
            raise InputError(f"{table.path}: line {table.lines[row]}: {error}") from None
        attributes = {title: cells[row] for title, cells in others.items() if cells[row]}
        facts.append(replace(sized, subject=spellings.setdefault(fold(who), who) or None, attributes=attributes))
    return facts


def _pixel_sizes(table: Table) -> tuple[list[int], str | None, Array]:
    """The columns that give the pixel size, the unit that their titles name, and each row's (depth, height, width)."""
    keys = (column_key(title.replace("/", " per ")) for title in table.titles)
    matches = {index: found for index, key in enumerate(keys) if (found := _SIZE_COLUMN.fullmatch(key))}
    sizes = {index: found for index, found in matches.items() if any(found.group("what", "per", "inverse"))}
    by_axis = {"depth" if found["slice"] else found["axis"]: index for index, found in sizes.items()}
    units = {canonical_unit(found["unit"] or found["inverse"]) for found in sizes.values()}
    if len(by_axis) < len(sizes) or len(units) > 1:
        raise InputError(f"{table.path}: several columns give the pixel size; keep one an axis, all in one unit")
    columns = [by_axis.get("depth"), *(by_axis.get(axis, by_axis.get(None)) for axis in ("height", "width"))]
    with np.errstate(divide="ignore"):
        values = table.numbers(columns) ** [-1 if at is not None and sizes[at]["inverse"] else 1 for at in columns]
    return list(sizes), units.pop() if units else None, values


def _sized(sizes: Sequence[float], named_unit: str | None, own_unit: str) -> CaseFacts:
    depth, height, width = sizes
    if all(map(math.isnan, sizes)):
        return CaseFacts()
    if not (named_unit or own_unit):
        raise InputError("the pixel size has no unit; add a column unit, or name it pixel_size_mm")
    if named_unit and canonical_unit(own_unit) not in (None, named_unit):
        raise InputError(f"the pixel size is in both {named_unit} and {own_unit}")
    if depth <= 0 or math.isinf(depth):
        raise InputError("the slice spacing must be positive")
    size = None if math.isnan(height) and math.isnan(width) else as_pixel_size((height, width))
    return CaseFacts(None, size, named_unit or own_unit, slice_spacing=None if math.isnan(depth) else depth)


def _names_of(case: CaseInfo) -> CaseNames:
    return CaseNames(case.id, case.image_name, case.image.absolute, case.specimen_id)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED} more" if names[MOST_LISTED:] else ""
    return ", ".join(names[:MOST_LISTED]) + more
