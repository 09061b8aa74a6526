"""The annotation formats. Each is one module in `formats` and one entry in `FORMATS`.

A module has `read(path, options) -> list[Record]` and `write(folder, template, images) -> list[Path]`, or one of
them, and `recognises(path, start) -> bool` if its suffixes are also those of other files. Modules are imported on use.
"""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from napari_asm.core.errors import InputError
from napari_asm.io.annotations.unread import BY_SUFFIX, unread_annotation

if TYPE_CHECKING:
    from napari_asm.core.ingest.raw_annotations import Specimen
    from napari_asm.core.shapes.template import Template
    from napari_asm.io.annotations.records import OutlinedImage, ReadOptions, Record
    from napari_asm.io.images.info import ImageInfo

TABLES = (".csv", ".tsv", ".txt", ".xlsx")
TEXTS = (*TABLES, ".json", ".geojson", ".xml", ".pts")
LABEL_IMAGES = (".png", ".tif", ".tiff", ".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd", ".bmp", ".gif", ".jpg")
DICOM = (".dcm", ".dicom")
START_LENGTH = 2**16
"""How much of a file its format is told from."""


@dataclass(frozen=True)
class Format:
    """A kind of annotation file.

    `writes` are the numbers of dimensions that it can be written in. `one_file` formats hold all cases in one file;
    the others may be written an image at a time. Without `needs_image`, 2-D landmarks use nothing of the image but
    its name. A format that `fills` says of every pixel whether an object is there.
    """

    name: str
    title: str
    suffixes: tuple[str, ...]
    module_name: str
    writes: tuple[int, ...] = ()
    reads: bool = True
    one_file: bool = False
    needs_image: bool = True
    fills: bool = False

    @property
    def module(self) -> ModuleType:
        """The module that reads and writes it."""
        return importlib.import_module(f"{__name__}.formats.{self.module_name}")

    def read(self, path: Path, options: ReadOptions) -> list[Record]:
        """The file's records. For volumes, outlines that it holds slice by slice are stacked.

        A DICOM segmentation or structure set says what it is, and is read as that whatever format was named.
        """
        if not self.reads:
            raise InputError(f"{self.title} can be written but not read; choose from: {', '.join(READABLE)}", "format")
        records = (_dicom_format(path) or self).module.read(path, options)
        return [replace(one, place=partial(_in_volumes, one)) for one in records] if options.volumes else records

    def check(self, template: Template) -> None:
        """Refuse a template that cannot be written in this format."""
        if template.ndim not in self.writes:
            others = ", ".join(one.name for one in FORMATS if template.ndim in one.writes)
            cause = f"cannot hold {template.ndim}-D outlines" if self.writes else "can be read but not written"
            raise InputError(f"format {self.name} {cause}; choose from: {others}")
        if hasattr(self.module, "check"):
            self.module.check(template)

    def write(self, folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
        """Write the images' cases under `folder`, and return the files."""
        self.check(template)
        return self.module.write(folder, template, images)


FORMATS = (
    Format("stereomorph", "StereoMorph shapes", (".txt",), "stereomorph", needs_image=False),
    Format("deeplabcut", "DeepLabCut CSV", TABLES, "deeplabcut", needs_image=False),
    Format("csv", "napari-asm CSV", TABLES, "landmark_csv", (2, 3), needs_image=False),
    Format("napari", "napari points or shapes CSV", (".csv",), "napari_csv", needs_image=False),
    Format("table", "Wide table of all cases", TABLES, "wide_table", (2, 3), one_file=True, needs_image=False),
    Format("long-table", "Table of a row a point", TABLES, "long_table", needs_image=False),
    Format("slicer", "3D Slicer markups", (".mrk.json", ".json"), "slicer_markups", (2, 3)),
    Format("slicer-seg", "3D Slicer segmentation", (".seg.nrrd",), "slicer_segmentation", (2, 3), fills=True),
    Format("slicer-fcsv", "3D Slicer fiducial CSV", (".fcsv",), "slicer_fcsv"),
    Format("tps", "TPS", (".tps",), "tps", (2, 3), one_file=True),
    Format("imagej", "ImageJ ROIs", (".zip", ".roi"), "imagej_roi", (2,)),
    Format("pts-manchester", "Manchester or BoneFinder points", (".pts", ".txt"), "pts_manchester", (2,)),
    Format("pts-ibug", "iBUG or menpo points", (".pts", ".txt"), "pts_ibug", (2,), needs_image=False),
    Format("fiji", "Fiji x-y text or Results", TABLES, "fiji_text"),
    Format("dlib", "dlib or ml-morph XML", (".xml",), "dlib_xml", needs_image=False),
    Format("geojson", "QuPath GeoJSON", (".geojson", ".json"), "geojson", (2,)),
    Format("labelme", "LabelMe JSON", (".json",), "labelme"),
    Format("coco", "COCO JSON", (".json",), "coco", (2,), one_file=True, fills=True),
    Format("dicom-seg", "DICOM segmentation", DICOM, "dicom_seg"),
    Format("rtstruct", "DICOM RT structure set", DICOM, "rtstruct"),
    Format("mask", "Label image", (*LABEL_IMAGES, ".jpeg"), "mask", (2, 3), fills=True),
    Format("ply", "PLY mesh", (".ply",), "ply", (3,), reads=False),
)
READABLE = tuple(one.name for one in FORMATS if one.reads)
WRITABLE = tuple(one.name for one in FORMATS if one.writes)
SUFFIXES = (*dict.fromkeys(suffix for one in FORMATS for suffix in one.suffixes if suffix not in DICOM), *BY_SUFFIX)
"""The suffixes of the annotation files that we read or can name. DICOM's are told by their content."""


def get_format(name: str) -> Format:
    """The format of that name."""
    for one in FORMATS:
        if one.name == name.strip().lower():
            return one
    raise InputError(f"there is no format {name!r}; choose from: {', '.join(one.name for one in FORMATS)}")


def is_annotation_file(path: Path, format_name: str | None = None) -> bool:
    """Whether a file found in a folder may hold annotations, in the named format or in any."""
    if dicom := _dicom_format(path):
        return format_name is None or get_format(format_name).name in (dicom.name, "mask")
    suffixes = get_format(format_name).suffixes if format_name else SUFFIXES
    return path.name.lower().endswith(suffixes) and suffixes != DICOM


def detect_format(path: Path) -> Format:
    """The first format that has the file's suffix and recognises its first lines."""
    if dicom := _dicom_format(path):
        return dicom
    candidates = [one for one in FORMATS if one.reads and path.name.lower().endswith(one.suffixes)]
    start = _start(path) if candidates else ""
    for one in candidates:
        if one.suffixes != DICOM and (not hasattr(one.module, "recognises") or one.module.recognises(path, start)):
            return one
    if kind := unread_annotation(path, start):
        raise InputError(f"{path}: is {kind}")
    if not candidates:
        raise InputError(f"{path}: no annotation format has this suffix; name one", "format")
    if path.name.lower().endswith(TEXTS) and not start.strip():
        raise InputError(f"{path}: the file is empty")
    raise InputError(f"{path}: its header is not that of {', '.join(one.title for one in candidates)}")


def _start(path: Path) -> str:
    from napari_asm.io.tables.read import table_text

    return table_text(path)[:START_LENGTH] if path.name.lower().endswith(TEXTS) else ""


def _dicom_format(path: Path) -> Format | None:
    from napari_asm.io.annotations.dicom_objects import modality_of
    from napari_asm.io.images.discovery import backend_of

    if path.name.lower().endswith(SUFFIXES) or backend_of(path) != "dicom":
        return None
    name = {"SEG": "dicom-seg", "RTSTRUCT": "rtstruct"}.get(modality_of(path))
    return get_format(name) if name else None


def _in_volumes(record: Record, image: ImageInfo) -> list[Specimen]:
    from napari_asm.io.annotations.space import stacked

    specimens = record.place(image)
    is_flat = any(trace.points.shape[1] == 2 for one in specimens for trace in one.traces)
    return stacked(specimens, image) if is_flat else specimens
