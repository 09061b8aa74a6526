"""DeepLabCut's `CollectedData` CSV: header rows for the scorer, perhaps individuals, body parts and coordinates."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.grouping import rows_by
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.io.annotations.records import ReadOptions, Record, point_part
from napari_asm.io.tables.read import column_key, has_header, read_table

HEADERS = ("individuals", "bodyparts", "coords")


def recognises(path: Path, start: str) -> bool:
    return "bodyparts" in start.lower() and has_header(start, _is_header)


def read(path: Path, options: ReadOptions) -> list[Record]:
    """Read a specimen for each individual on each image. With likelihoods, they are a network's predictions."""
    table = read_table(path, _is_header)
    headers = {key: row for row in (table.rows[:3] if table else ()) if (key := column_key(row[0])) in HEADERS}
    if table is None or not {"bodyparts", "coords"} <= set(headers):
        raise InputError("lacks one of the rows scorer, bodyparts and coords")
    table = table.only(range(len(headers), len(table.rows)))
    axes, parts = [column_key(cell) for cell in headers["coords"]], headers["bodyparts"]
    who = headers.get("individuals", [""] * len(axes))
    xs = [index for index, axis in enumerate(axes) if axis == "x"]
    if (
        not xs
        or axes.count("y") != len(xs)
        or any(axes[x + 1 : x + 2] != ["y"] or parts[x + 1] != parts[x] for x in xs)
    ):
        raise InputError("each body part needs a column x, and y after it")
    points = table.points([column for x in xs for column in (x + 1, x)])
    individuals, records = rows_by(who[x] for x in xs), []
    for row, shape in zip(table.rows, points, strict=True):
        specimens = [
            Specimen(
                (point_part([parts[xs[index]] for index in own], shape[own]),),
                id=name,
                origin="proposal" if "likelihood" in axes else "imported",
            )
            for name, own in individuals.items()
            if not np.isnan(shape[own]).all()
        ]
        records.append(Record.of(*specimens, image="/".join(filter(None, row[: xs[0]]))))
    return records


def _is_header(keys: Sequence[str]) -> bool:
    return keys[0] == "scorer" and len(keys) > 2
