"""Landmarks that come with no image, for shape analysis."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.io.annotations import detect_format, get_format, is_annotation_file
from napari_asm.io.annotations.records import NO_IMAGE, ReadOptions, naming
from napari_asm.io.files import PathLike
from napari_asm.io.images.discovery import IMAGE_SUFFIXES
from napari_asm.io.names import expand, image_names, image_stem, unused_name, walk

NEED_IMAGES = ("mask", "slicer-seg", "dicom-seg", "rtstruct")


def read_landmarks(
    paths: PathLike | Sequence[PathLike], format: str | None = None
) -> tuple[dict[str, Specimen], list[str]]:
    """The specimens in some files or folders by a name of their own, and why any file in a folder was passed over.

    Points keep their file's coordinates, as (y, x) with y growing downward, or as (z, y, x). 3-D points are
    physical, and have a pixel size of 1. A file that was named itself and cannot be read raises `InputError`.
    """
    given = expand(paths)
    found = [file for path in given for _, files in walk(path) for file in files if _may_hold_points(file, format)]
    files = [path for path in given if not path.is_dir()] + found
    specimens: dict[str, Specimen] = {}
    taken: set[str] = set()
    skipped = []
    for path, file_name in zip(files, image_names(files), strict=True):
        try:
            with naming(path):
                named = _read(path, file_name, format)
        except InputError as error:
            if path in given:
                raise
            skipped.append(str(error))
        else:
            specimens |= {unused_name(name, taken): specimen for name, specimen in named}
    return specimens, skipped


def _may_hold_points(path: Path, format: str | None) -> bool:
    return not path.name.lower().endswith(IMAGE_SUFFIXES) and is_annotation_file(path, format)


def _read(path: Path, file_name: str, format: str | None) -> list[tuple[str, Specimen]]:
    chosen = get_format(format) if format else detect_format(path)
    if chosen.name in NEED_IMAGES:
        raise InputError(f"a {chosen.title} needs its image; import the two into a project")
    records, named = chosen.read(path, ReadOptions()), []
    for record in records:
        image = image_stem(Path(record.image.replace("\\", "/"))) if record.image else ""
        own = "" if record.id.isdecimal() and (image or len(records) == 1) else record.id  # a digitiser's counter
        named += [(own or image or file_name, replace(one, plane=None)) for one in record.place(NO_IMAGE)]
    return named
