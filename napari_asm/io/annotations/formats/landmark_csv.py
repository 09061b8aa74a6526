"""Our own CSV: one file a case, with the columns `part,x,y,fixed`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.template import FEWEST_LANDMARKS, Template
from napari_asm.io.annotations.records import OutlinedImage, ReadOptions, Record, each_case, rows_by
from napari_asm.io.names import output_path
from napari_asm.io.tables.read import MISSING, Table, fold, has_header, read_table
from napari_asm.io.tables.write import table_writer

YES = frozenset({"1", "1.0", "1,0", "true", "t", "yes", "y", "x", "wahr", "vrai"})
NO = MISSING | {"0", "0.0", "0,0", "false", "f", "no", "n", "falsch", "faux"}


def recognises(path: Path, start: str) -> bool:
    return has_header(start, _is_header)


def read(path: Path, options: ReadOptions) -> list[Record]:
    table = read_table(path, _is_header)
    if table is None:
        raise InputError(f"{path}: has no header with the columns part, x and y")
    points, fixed = table.points([table.find("y"), table.find("x")])[:, 0], _fixed_flags(table)
    names = table.texts(table.find("part"))
    if any(names) and not all(names):
        raise InputError(f"{path}: line {table.lines[names.index('')]} names no part")
    traces = []
    for rows in rows_by(map(fold, names)).values():
        closed = len(rows) >= FEWEST_LANDMARKS["closed"]
        indices = tuple(np.flatnonzero(fixed[rows]).tolist())
        traces.append(Trace(points[rows], "closed" if closed else "points", names[rows[0]], indices))
    return [Record.of(Specimen(tuple(traces)))]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    parts = [part.name for part in template.parts for _ in range(part.n_landmarks)]
    paths = []
    for _, case in each_case(images):
        paths.append(output_path(folder, case.name, ".csv"))
        with table_writer(paths[-1], ("part", "x", "y", "fixed")) as write_row:
            for part, (row, col), fixed in zip(parts, case.shape.tolist(), template.is_fixed.tolist(), strict=True):
                write_row((part, col, row, int(fixed)))
    return paths


def _is_header(keys: Sequence[str]) -> bool:
    return {"part", "x", "y"} <= set(keys)


def _fixed_flags(table: Table) -> np.ndarray:
    cells = [cell.casefold() for cell in table.texts(table.find("fixed"))]
    for line, cell in zip(table.lines, cells, strict=True):
        if cell not in YES and cell not in NO:
            raise InputError(f"{table.path}: line {line}: fixed must be 1 or 0, not {cell[:40]!r}")
    return np.array([cell in YES for cell in cells], bool)
