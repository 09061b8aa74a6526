"""Writing CSV tables and workbooks whose text stays text in a spreadsheet."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from napari_asm.io.files import atomic_path
from napari_asm.io.tables.workbook import is_workbook, sheet_writer

Row = Mapping[str, object]
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")


def as_text(text: str) -> str:
    """`text` behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def format_cell(value: object) -> str:
    """Numbers to ten significant digits, nothing for None and NaN, and anything else as text."""
    if isinstance(value, (float, np.floating)):
        return "" if math.isnan(value) else f"{value:.10g}"
    if isinstance(value, (int, np.integer)):
        return str(int(value))
    return "" if value is None else as_text(str(value))


@contextmanager
def table_writer(
    path: Path, columns: Sequence[str], *, durable: bool = False
) -> Iterator[Callable[[Iterable[object]], object]]:
    """A function that writes one row of values, to a workbook if `path` ends in `.xlsx` and otherwise as CSV.

    The table appears at `path` when the block ends without an error.
    """
    with atomic_path(path, durable=durable) as temporary:
        if is_workbook(path):
            with sheet_writer(temporary, path) as write:
                write(columns)
                yield write
            return
        with temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(as_text, columns))
            yield lambda values: writer.writerow(map(format_cell, values))


def write_table(path: Path, rows: Iterable[Row], columns: Sequence[str] | None = None) -> None:
    """Write rows given by column name. The columns default to all that occur, in order; absent cells are empty."""
    if columns is None:
        rows = list(rows)
        columns = list(dict.fromkeys(name for row in rows for name in row))
    with table_writer(path, columns) as write:
        for row in rows:
            write(row.get(name) for name in columns)
