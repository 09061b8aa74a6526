"""The files about the whole of a batch: its tables, its sheet of overlays, and formats that hold all cases."""

import base64
import heapq
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from napari_asm.core.shapes.measurements import unit_name
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations import WRITABLE, get_format
from napari_asm.io.batch_folder import BatchFolder
from napari_asm.io.images.read import read_info
from napari_asm.io.tables.write import Row, table_writer, write_table
from napari_asm.workflows.segment.image_files import outlined_image
from napari_asm.workflows.segment.records import (
    ERRORS,
    RESULTS,
    SHEET,
    BatchIndex,
    CaseResult,
    ImageResult,
    read_results,
    write_index,
)
from napari_asm.workflows.thumbnails import sheet

BEHIND = "it is an earlier run's result: the last one stopped before it"
MOST_TILES = 160
"""Twenty rows of thumbnails, which is as much as anyone scrolls through. The review's grid has them all."""


def write_tables(
    folder: BatchFolder, index: BatchIndex, template: Template, on_result: Callable[[ImageResult], object] = id
) -> None:
    """Write them from the ledger, which is read once and never held whole. `on_result` sees each image's result."""
    rows: list[tuple[Row, Row]] = []

    def cases(write_errors: Callable[[Iterable[object]], object]) -> Iterator[CaseResult]:
        for result in read_results(folder, index):
            on_result(result)
            rows.extend(_rows(result, index.is_behind(result)))
            for case in result.cases:
                unit = unit_name(case.info.pixel_size, case.info.unit)
                for landmark, error in zip(template.landmark_names, case.errors, strict=False):
                    write_errors((case.info.id, landmark, error, unit))
                yield from [case] if case.thumbnail else []

    with folder.replacing(RESULTS) as staged:
        with table_writer(staged / ERRORS, ("case", "landmark", "expected_error", "unit")) as write:
            least = heapq.nsmallest(MOST_TILES, cases(write), key=lambda c: (bool(c.reviewed), c.confidence or 0))
        columns = dict.fromkeys(["case", "status", "confidence", *(name for row, _ in rows for name in row)])
        columns |= dict.fromkeys(["cause", "image", "reasons", *(name for _, row in rows for name in row)])
        write_table(staged / RESULTS, ({**others, **first} for first, others in rows), list(columns))
        if least:
            title = f"The {len(least)} least confident of {len(rows)} cases"
            (staged / SHEET).write_bytes(sheet(title, [_tile(case) for case in least]))
    for name in WRITABLE:
        if name in index.formats:
            _write_format(folder, index, template, name)
        else:
            folder.withdraw(f"/{name}")
    write_index(folder, replace(index, settled=True))


def _rows(result: ImageResult, is_behind: bool) -> Iterator[tuple[Row, Row]]:
    """Each row's leading columns and its others. A user's column that has the name of one of ours is renamed."""
    about = {"cause": result.cause, "image": result.path}
    about |= {"notes": "; ".join(result.notes)} if result.notes else {}
    if not result.cases:
        yield {"case": result.name, "status": "failed" if result.cause else "excluded"}, about
    for case in result.cases:
        first = {"case": case.info.id, "status": case.status, "confidence": case.confidence, **case.measurements}
        optional = {"reviewed": case.reviewed, "origin": case.reviewed and case.origin, "subject": case.info.subject}
        first |= {"status": "review"} if is_behind else {}
        others = about | {"reasons": "; ".join((BEHIND, *case.reasons) if is_behind else case.reasons)}
        ours = {*first, *others, *optional, "notes"}
        others |= {name: value for name, value in optional.items() if value}
        yield first, others | {f"{k} (yours)" if k in ours else k: v for k, v in case.info.attributes.items()}


def _tile(case: CaseResult) -> tuple[np.ndarray, str, str, bool]:
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(case.thumbnail))))
    return pixels, case.info.id, case.reviewed or f"{case.status} {case.confidence or 0:.2f}", case.status != "ok"


def _write_format(folder: BatchFolder, index: BatchIndex, template: Template, name: str) -> None:
    images = [
        outlined_image(result, read_info(result.path).sliced(result.cases[0].info.slice_axis))
        for result in read_results(folder, index)
        if any(case.landmarks for case in result.cases)
    ]
    with folder.replacing(name, name) as staged:
        if images:
            get_format(name).write(staged, template, images)
