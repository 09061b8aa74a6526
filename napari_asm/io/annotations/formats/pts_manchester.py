"""`.pts` as Manchester's tools and BoneFinder use it: counted from 0, and physical if the image is calibrated."""

from collections.abc import Sequence
from pathlib import Path

from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations.point_text import is_pts, read_pts, write_pts
from napari_asm.io.annotations.records import OutlinedImage, ReadOptions, Record, each_case, physical_scale


def recognises(path: Path, start: str) -> bool:
    return is_pts(path, start) and "image_size_x" in start


def read(path: Path, options: ReadOptions) -> list[Record]:
    points = read_pts(path)
    return [Record(lambda image: [Specimen((Trace(points / physical_scale(image, options)),))])]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Scaled by the image file's own pixel size, which is the one that those tools will see."""
    return [
        write_pts(folder, case.name, case.shape * (image.info.pixel_size or 1)) for image, case in each_case(images)
    ]
