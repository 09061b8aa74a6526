"""Reading tables as users save them: any common separator, decimal commas, titles and empty rows."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.io.tables.text import fold, read_text
from napari_asm.io.tables.workbook import is_workbook, read_sheets
from napari_asm.io.tables.write import from_text

SEPARATORS = ",;\t| "
HEADER_WITHIN = 50
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"})
TOTALS = frozenset({"total", "sum", "mean", "average"})
SUMMARIES = TOTALS | {"sd", "min", "max"}
"""The labels of the rows that sum up Fiji's Results. Where rows have names, Max may be a specimen."""
_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)(e[+-]?\d++)?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+")
_THOUSANDS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))|^'")
IsHeader = Callable[[Sequence[str]], bool]


@lru_cache(maxsize=4096)
def column_key(title: str) -> str:
    """A column's title without its letter case, spaces and punctuation."""
    return re.sub(r"[^\w%]|_", "", fold(title))


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of trimmed cells, all as long as `titles`, and the line of the file on which each ends."""

    path: Path
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]

    @cached_property
    def keys(self) -> list[str]:
        """The `column_key` of each title."""
        return [column_key(title) for title in self.titles]

    def find(self, *keys: str) -> int | None:
        """The column that has the first of these `column_key`s to occur."""
        own = self.keys
        for key in keys:
            if own.count(key) > 1:
                raise InputError(f"{self.path}: there are {own.count(key)} columns named {key!r}")
            if key in own:
                return own.index(key)
        return None

    def texts(self, column: int | None) -> list[str]:
        """A column's cells, which are all empty if it is absent."""
        return ["" if column is None else from_text(row[column]) for row in self.rows]

    def numbers(self, columns: Sequence[int | None]) -> Array:
        """(n_rows, n_columns), with NaN for empty cells and absent columns."""
        cells = ["" if column is None else row[column] for row in self.rows for column in columns]
        values = parse_numbers(cells, lambda index: f"{self.path}: line {self.lines[index // len(columns)]}")
        return values.reshape(len(self.rows), len(columns))

    def points(self, columns: Sequence[int | None], ndim: int = 2) -> Array:
        """(n_rows, n_points, ndim) from runs of columns. Half a point is a mistake, not a missing point."""
        points = self.numbers(columns).reshape(len(self.rows), len(columns) // ndim, ndim)
        check_whole(points, self.lines)
        return points

    def only(self, rows: Sequence[int]) -> "Table":
        """The table of the rows at these indices."""
        return Table(self.path, self.titles, [self.rows[row] for row in rows], [self.lines[row] for row in rows])

    def without_summary(self, words: frozenset[str] = SUMMARIES) -> "Table":
        """Without the totals and means that Fiji and spreadsheets add below, or a row of units under the header."""
        end = len(self.rows)
        while end and not words.isdisjoint(map(column_key, self.rows[end - 1][:2])):
            end -= 1
        is_unnamed = end > 1 and self.keys[0] not in ("x", "y", "z") and self.rows[0][0].casefold() in MISSING
        start = int((is_unnamed or (end > 1 and not self.titles[0])) and not any(map(is_number, self.rows[0])))
        return self.only(range(start, end))


def read_table(path: Path, is_header: IsHeader) -> Table | None:
    """The table under the first row whose `column_key`s satisfy `is_header`, or None if no early row does."""
    text = table_text(path, is_header)
    found = _find_header(text, is_header)
    if found is None:
        return None
    header_line, separator, titles = found
    rows, lines = [], []
    try:
        for line, cells in _rows(text, separator):
            if line <= header_line or cells[: len(titles)] == titles or _is_comment(cells):
                continue
            if any(cells[len(titles) :]):
                raise InputError(
                    f"{path}: line {line} has more cells than the header's {len(titles)}; "
                    f"a cell that holds {separator!r} needs quotes"
                )
            rows.append(cells[: len(titles)] + [""] * (len(titles) - len(cells)))
            lines.append(line)
    except csv.Error as error:
        raise InputError(f"{path}: after line {lines[-1] if lines else header_line}: {error}") from None
    return Table(path, [from_text(title) for title in titles], rows, lines)


def table_text(path: Path, is_header: IsHeader = any) -> str:
    """A text file's content, or with tabs between its cells the one sheet of a workbook that has the header."""
    if not is_workbook(path):
        return read_text(path)
    sheets = {}
    for name, rows in read_sheets(path).items():
        csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(rows)
        if has_header(text.getvalue(), is_header):
            sheets[name] = text.getvalue()
    if len(sheets) > 1 and is_header is not any:
        raise InputError(f"{path}: the sheets {' and '.join(map(repr, sheets))} all hold such a table; keep one")
    return "".join(sheets.values())


def check_whole(points: Array, lines: Sequence[int]) -> None:
    """Refuse (n_lines, ..., ndim) points of which one has only some of its coordinates."""
    missing = np.isnan(points)
    if len(partial := np.argwhere(missing.any(axis=-1) & ~missing.all(axis=-1))):
        what = "one of a point's two" if points.shape[-1] == 2 else "some of a point's three"
        raise InputError(f"line {lines[partial[0, 0]]} has only {what} coordinates")


def has_header(start: str, is_header: IsHeader) -> bool:
    """Whether `read_table` would find its header in a file that starts with this text."""
    return _find_header(start, is_header) is not None


def parse_numbers(cells: Sequence[str], place: Callable[[int], str]) -> Array:
    """Numbers that share one decimal mark, with NaN for missing ones. `place` says where a cell is, for errors."""
    cells = list(map(_tidy, cells))
    mark = _decimal_mark(cells, place) if any("," in cell for cell in cells) else "."
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        plain = _plain(cell, mark)
        if _NUMBER.fullmatch(plain) and math.isfinite(value := float(plain)):
            values[index] = value
        elif cell.casefold() in MISSING:
            values[index] = np.nan
        else:
            raise InputError(f"{place(index)}: {cell[:40]!r} is not a finite number")
    return values


def is_number(cell: str) -> bool:
    """Whether `parse_numbers` would find a number in the cell."""
    return bool(_NUMBER.fullmatch(_plain(_tidy(cell), ".")))


def _tidy(cell: str) -> str:
    return _THOUSANDS.sub("", unicodedata.normalize("NFKC", cell).replace("\u2212", "-"))


def _plain(cell: str, mark: str) -> str:
    """The cell as Python writes numbers. Its last mark is the decimal one, unless it may be the other's thousands."""
    if "," not in cell and mark == ".":
        return cell
    last = "," if cell.rfind(",") > cell.rfind(".") else "."
    if last != mark and _GROUPED.fullmatch(cell) and mark not in cell:
        return cell.replace(last, "")
    whole, found, fraction = cell.rpartition(last)
    if _GROUPED.fullmatch(whole) and last not in whole:
        whole = re.sub("[.,]", "", whole)
    return f"{whole}.{fraction}" if found else cell


def _decimal_mark(cells: Sequence[str], place: Callable[[int], str]) -> str:
    """The mark of the cells that can be read only one way. 1,234 can be read in two."""
    marked = [(index, cell) for index, cell in enumerate(cells) if "," in cell or "." in cell]
    unclear = [(index, cell) for index, cell in marked if _GROUPED.fullmatch(cell) and not {",", "."} <= set(cell)]
    clear = {cell for _, cell in marked} - {cell for _, cell in unclear}
    marks = {"," if cell.rfind(",") > cell.rfind(".") else "." for cell in clear}
    if len(marks) == 1 or not unclear:
        return min(marks)
    if not marks and not any("." in cell or cell.isdigit() for cell in cells):
        return ","
    index, cell = unclear[0]
    raise InputError(f"{place(index)}: {cell!r} may have a decimal mark or a thousands separator; save without those")


def _find_header(text: str, is_header: IsHeader) -> tuple[int, str, list[str]] | None:
    start = "".join(islice(io.StringIO(text, newline=None), 20 * HEADER_WITHIN))
    best: tuple[int, str, list[str]] | None = None
    for separator in SEPARATORS:
        if separator == " " and best is not None:
            break
        try:
            for line, cells in islice(_rows(start, separator), HEADER_WITHIN):
                if is_header([column_key(cell) for cell in cells]):
                    if best is None or sum(map(bool, cells)) > sum(map(bool, best[2])):
                        best = line, separator, cells
                    break
        except csv.Error:
            continue
    return best


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _is_comment(cells: Iterable[str]) -> bool:
    first, *others = cells
    return first.startswith(("#", "```")) and not any(others)
