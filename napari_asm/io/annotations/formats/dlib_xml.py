"""The XML of dlib's imglab and of ml-morph: a box a specimen, with numbered or named parts."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.limits import MAX_LANDMARKS
from napari_asm.io.annotations.records import ReadOptions, Record
from napari_asm.io.files import read_limited
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.tables.read import parse_numbers


class _WithoutEntities(TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise InputError("has a DOCTYPE, which dlib's XML never has")


def read(path: Path, options: ReadOptions) -> list[Record]:
    try:
        parser = XMLParser(target=_WithoutEntities())
        parser.feed(read_limited(path).lstrip())
        root = parser.close()
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"is not readable XML: {error}") from None
    images = root.findall("images/image")
    names = sorted({_name(part) for part in root.iterfind("images/image/box/part")}, key=_natural)
    if not 0 < len(names) <= MAX_LANDMARKS:
        raise InputError(f"has {len(names)} names under dataset/images/image/box/part; it needs 1 to {MAX_LANDMARKS}")
    order = {name: index for index, name in enumerate(names)}
    return [_record(image, order) for image in images]


def _record(image: Element, order: dict[str, int]) -> Record:
    def place(_: ImageInfo) -> list[Specimen]:
        boxes = [box for box in image.iterfind("box") if box.get("ignore", "0") in ("0", "false") and len(box)]
        return [_specimen(box, order) for box in boxes]

    return Record(place, image.get("file", ""))


def _specimen(box: Element, order: dict[str, int]) -> Specimen:
    parts = box.findall("part")
    names = [_name(part) for part in parts]
    if len(set(names)) < len(names):
        raise InputError("a box has two parts of one name")
    cells = [part.get(axis, "none given").strip() for part in parts for axis in "yx"]
    points = np.full((len(order), 2), np.nan)
    points[[order[name] for name in names]] = parse_numbers(cells, lambda i: f"part {names[i // 2]}").reshape(-1, 2)
    return Specimen((Trace(points, "points", names=tuple(order)),))


def _name(part: Element) -> str:
    return re.sub(r"^0+(?=\d)", "", part.get("name", "").strip())


def _natural(name: str) -> str:
    """dlib orders parts as text, 0, 1, 10, 2, where their authors mean numbers."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
