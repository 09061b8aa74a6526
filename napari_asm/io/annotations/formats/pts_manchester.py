"""`.pts` as Manchester's tools and BoneFinder use it: counted from 0, and physical if the image is calibrated."""

from collections.abc import Sequence
from pathlib import Path

from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations.marks import mark_of, read_mark, with_mark
from napari_asm.io.annotations.point_text import is_pts, read_pts, write_pts
from napari_asm.io.annotations.records import OutlinedImage, ReadOptions, Record, each_case, physical_scale
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.tables.text import read_text


def recognises(path: Path, start: str) -> bool:
    return is_pts(path, start) and "image_size_x" in start


def read(path: Path, options: ReadOptions) -> list[Record]:
    points = read_pts(path)
    fields = read_mark(read_text(path))

    def place(image: ImageInfo) -> list[Specimen]:
        return [with_mark(Specimen((Trace(points / physical_scale(image, options, by_default=True)),)), fields)]

    return [Record(place)]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write a file a case, scaled by the image file's own pixel size, which is the one that those tools see."""
    return [
        write_pts(folder, one, one.shape * (image.info.pixel_size or 1), mark_of(one))
        for image, one in each_case(images)
    ]
