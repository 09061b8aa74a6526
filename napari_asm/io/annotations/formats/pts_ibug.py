"""`.pts` as iBUG and menpo use it: pixels, counted from 1."""

from collections.abc import Sequence
from pathlib import Path

from napari_asm.core.errors import mention
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations.marks import mark_of, read_mark, with_mark
from napari_asm.io.annotations.point_text import is_pts, read_pts, write_pts
from napari_asm.io.annotations.records import AmbiguousFormat, OutlinedImage, ReadOptions, Record, each_case
from napari_asm.io.tables.text import read_text


def recognises(path: Path, start: str) -> bool:
    """Refuse a `.pts` file: nothing marks this flavour, and taking it for the other would move every point."""
    if is_pts(path, start):
        raise AmbiguousFormat(
            f"{path}: .pts comes in two look-alike flavours; give {mention('format', 'pts-ibug')} (pixels, from 1) "
            f"or {mention('format', 'pts-manchester')} (from 0, in mm if the image has a pixel size)"
        )
    return False


def read(path: Path, options: ReadOptions) -> list[Record]:
    return [Record.of(with_mark(Specimen((Trace(read_pts(path) - 1),)), read_mark(read_text(path))))]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    return [write_pts(folder, one, one.shape + 1, mark_of(one)) for _, one in each_case(images)]
