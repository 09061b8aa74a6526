"""The annotation formats. Each is one module here and one entry in `FORMATS`.

A module has `read(path, options) -> list[Record]` and `write(folder, template, images) -> list[Path]`, or one of
them, and `recognises(path, start) -> bool` if its suffixes are also those of other files. Modules are imported on use.
"""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from napari_asm.core.errors import InputError

if TYPE_CHECKING:
    from napari_asm.core.shapes.template import Template
    from napari_asm.io.annotations.records import OutlinedImage, ReadOptions, Record

TABLES = (".csv", ".tsv", ".txt")
LABEL_IMAGES = (".png", ".tif", ".tiff", ".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd", ".bmp", ".gif", ".jpg")
START_BYTES = 2**16


@dataclass(frozen=True)
class Format:
    """`one_file` formats hold all cases in one file; the others may be written an image at a time.

    Without `needs_image`, writing uses nothing of the image but its name.
    """

    name: str
    title: str
    suffixes: tuple[str, ...]
    module_name: str
    writes: bool = True
    one_file: bool = False
    needs_image: bool = True

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"{__name__}.formats.{self.module_name}")

    def read(self, path: Path, options: ReadOptions) -> list[Record]:
        return self.module.read(path, options)

    def write(self, folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
        """Write the images' cases under `folder`, and return the files."""
        if not self.writes:
            raise InputError(f"{self.title} can be read but not written; choose from: {', '.join(WRITABLE)}")
        return self.module.write(folder, template, images)


FORMATS = (
    Format("csv", "napari-asm CSV", TABLES, "landmark_csv", needs_image=False),
    Format("napari", "napari points or shapes CSV", (".csv",), "napari_csv", writes=False),
    Format("table", "Wide table of all cases", TABLES, "wide_table", one_file=True, needs_image=False),
    Format("slicer", "3D Slicer markups", (".mrk.json", ".json"), "slicer_markups"),
    Format("slicer-seg", "3D Slicer segmentation", (".seg.nrrd",), "slicer_segmentation"),
    Format("slicer-fcsv", "3D Slicer fiducial CSV", (".fcsv",), "slicer_fcsv", writes=False),
    Format("tps", "TPS", (".tps",), "tps", one_file=True),
    Format("imagej", "ImageJ ROIs", (".zip", ".roi"), "imagej_roi"),
    Format("pts-manchester", "Manchester or BoneFinder points", (".pts", ".txt"), "pts_manchester"),
    Format("pts-ibug", "iBUG or menpo points", (".pts", ".txt"), "pts_ibug", needs_image=False),
    Format("fiji", "Fiji x-y text or Results", TABLES, "fiji_text", writes=False),
    Format("dlib", "dlib or ml-morph XML", (".xml",), "dlib_xml", writes=False),
    Format("labelme", "LabelMe JSON", (".json",), "labelme", writes=False),
    Format("mask", "Label image", (*LABEL_IMAGES, ".jpeg"), "mask"),
)
READABLE = tuple(one.name for one in FORMATS)
WRITABLE = tuple(one.name for one in FORMATS if one.writes)
SUFFIXES = tuple(dict.fromkeys(suffix for one in FORMATS for suffix in one.suffixes))


def get_format(name: str) -> Format:
    for one in FORMATS:
        if one.name == name.strip().lower():
            return one
    raise InputError(f"there is no format {name!r}; choose from: {', '.join(READABLE)}")


def detect_format(path: Path) -> Format:
    """The first format that has the file's suffix and recognises its first lines."""
    from napari_asm.io.files import explained

    candidates = [one for one in FORMATS if path.name.lower().endswith(one.suffixes)]
    start = None
    for one in candidates:
        if not hasattr(one.module, "recognises"):
            return one
        if start is None:
            with explained(path, "read"), path.open("rb") as file:
                start = file.read(START_BYTES).decode("utf-8-sig", "replace")
        if one.module.recognises(path, start):
            return one
    if not candidates:
        raise InputError(f"{path}: no annotation format has this suffix; name one with --format")
    if not (start or "").strip():
        raise InputError(f"{path}: the file is empty")
    if "\0" in (start or "") and not path.name.lower().endswith(".zip"):
        raise InputError(f"{path}: is not UTF-8 text; save the file as UTF-8")
    raise InputError(f"{path}: its header is not that of {', '.join(one.title for one in candidates)}")
