"""Our own CSV: a long table for one case, with the columns `part,x,y,fixed`, or `part,x,y,z` in LPS millimetres."""

from collections.abc import Sequence
from pathlib import Path

from napari_asm.core.shapes.template import Part, Template
from napari_asm.io.annotations.formats.long_table import read as read
from napari_asm.io.annotations.marks import ORIGIN_COLUMNS
from napari_asm.io.annotations.records import OutlinedImage, each_case
from napari_asm.io.annotations.space import listed_coordinates
from napari_asm.io.names import output_path
from napari_asm.io.tables.read import has_header
from napari_asm.io.tables.write import table_writer


def recognises(path: Path, start: str) -> bool:
    return has_header(start, lambda keys: {"part", "x", "y"} <= set(keys))


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write a file a case, with `kind`, `origin` and `confidence` only where reading would get them wrong."""
    parts = [part for part in template.parts for _ in range(part.n_landmarks)]
    paths = []
    for image, outlined in each_case(images):
        columns: dict[str, Sequence[object]] = {"part": [part.name for part in parts]}
        columns |= zip("xyz", listed_coordinates(image, outlined).T.tolist(), strict=False)
        if template.ndim == 2:
            columns["fixed"] = template.is_fixed.astype(int).tolist()
        if any(map(_needs_kind, template.parts)):
            columns["kind"] = [part.kind for part in parts]
        if outlined.origin != "imported":
            made = zip(ORIGIN_COLUMNS, (outlined.origin, outlined.confidence), strict=True)
            columns |= {name: [value] * len(parts) for name, value in made}
        paths.append(output_path(folder, outlined.case.id, ".csv"))
        with table_writer(paths[-1], list(columns)) as write_row:
            for row in zip(*columns.values(), strict=True):
                write_row(row)
    return paths


def _needs_kind(part: Part) -> bool:
    return part.is_open or (part.is_closed and len(part.fixed) == part.n_landmarks)
