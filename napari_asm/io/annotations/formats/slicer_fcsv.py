"""3D Slicer's older `.fcsv` point lists."""

import csv
import io
import re
from pathlib import Path

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.io.annotations.records import ReadOptions, Record, point_part
from napari_asm.io.annotations.space import positions_record, to_lps
from napari_asm.io.tables.read import parse_numbers
from napari_asm.io.tables.text import read_text

LABEL, STATUS, DEFINED = 11, 14, "2"


def read(path: Path, options: ReadOptions) -> list[Record]:
    """Read the points, by default as RAS. With no version line the file is Slicer 3's, with the label first."""
    text = read_text(path)
    system = re.search(r"^#[ \t]*CoordinateSystem[ \t]*=[ \t]*(\w*)", text, re.IGNORECASE | re.MULTILINE)
    versioned = re.search(r"^#[ \t]*Markups fiducial file version", text, re.IGNORECASE | re.MULTILINE)
    reader = csv.reader(io.StringIO(text), skipinitialspace=True)
    try:
        numbered = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    rows = {line: row for line, row in numbered if any(row) and not row[0].startswith("#")}
    label = LABEL if versioned else 0
    if short := [line for line, row in rows.items() if len(row) <= max(label, 3)]:
        raise InputError(f"line {short[0]} has too few commas for a point")
    if not rows:
        raise InputError("holds no point")
    cells, lines = [cell for row in rows.values() for cell in row[1:4]], list(rows)
    positions = parse_numbers(cells, lambda index: f"line {lines[index // 3]}").reshape(-1, 3)
    positions[[len(row) > STATUS and row[STATUS] not in (DEFINED, "") for row in rows.values()]] = np.nan
    trace = point_part([row[label] for row in rows.values()], to_lps(positions, system[1] if system else "RAS"))
    return [positions_record(Specimen((trace,)), options)]
