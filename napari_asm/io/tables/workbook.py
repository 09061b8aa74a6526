"""Excel workbooks: sheets as rows of text, and rows as a sheet."""

import datetime
import math
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_TEXT_BYTES
from napari_asm.io.files import check_file
from napari_asm.io.tables.text import plain

MOST_CELLS = 20_000_000
"""The reader fills the whole rectangle up to the farthest cell, at 32 bytes each."""
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Za-z]{1,9})(\d{1,18})"[^>/]*>')
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


def is_workbook(path: Path) -> bool:
    """Whether the name is that of a workbook. Kinds that are not read are refused as what they are."""
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise InputError(f"{path}: {path.suffix} workbooks are not read or written; save it as .xlsx or CSV")
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """Each sheet's rows from the first, by the sheet's name."""
    from python_calamine import CalamineWorkbook

    check_file(path, MAX_TEXT_BYTES)
    try:
        _check_extent(path)
        with CalamineWorkbook.from_path(path) as book:
            return {name: _rows(book.get_sheet_by_name(name, load_merged_cells=True)) for name in book.sheet_names}
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in the library is no Exception
        raise InputError(
            f"{path}: is damaged, locked by a password, or not an .xlsx workbook: {str(error)[:200]}"
        ) from None


@contextmanager
def sheet_writer(path: Path, name: Path) -> Iterator[Callable[[Iterable[object]], object]]:
    """A function that adds a row to a new workbook at `path`, which messages call `name`. Text is never a formula."""
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet, n_rows = book.add_worksheet(), 0
        sheet.freeze_panes(1, 1)

        def write(values: Iterable[object]) -> None:
            nonlocal n_rows
            for column, value in enumerate(values):
                if isinstance(value, (int, float, np.integer, np.floating)) and not math.isinf(value):
                    refused = not math.isnan(value) and sheet.write_number(n_rows, column, float(value))
                else:
                    refused = value not in (None, "") and sheet.write_string(n_rows, column, str(value))
                if refused:
                    raise InputError(f"{name}: has more rows, columns or text than a workbook holds; save it as CSV")
            n_rows += 1

        yield write


def _check_extent(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_TEXT_BYTES:
            raise InputError(f"{path}: unpacks to more than the limit of {MAX_TEXT_BYTES // 2**20} MB")
        for name in archive.namelist():
            if cells := _FILLED_CELL.findall(archive.read(name)):
                letters = max((column.upper() for column, _ in cells), key=lambda column: (len(column), column))
                n_columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
                if n_columns * (n_rows := max(int(row) for _, row in cells)) > MOST_CELLS:
                    raise InputError(f"{path}: has cells as far as {letters.decode()}{n_rows}; delete the stray ones")


def _rows(sheet: Any) -> list[list[str]]:
    """A cell that is merged down several rows, as a patient over their images, holds for each of them."""
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(value: object) -> str:
    """A cell as a spreadsheet shows it: whole numbers without `.0`, and dates without midnight."""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.date):
        return str(value).removesuffix(" 00:00:00")
    return plain(str(value)).strip()
