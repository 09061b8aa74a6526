"""The XML of dlib's imglab and of ml-morph: a box a specimen, with numbered or named parts."""

import re
from collections import Counter
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.io.annotations.records import ReadOptions, Record, natural_order
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.tables.read import parse_numbers
from napari_asm.io.tables.text import read_text

RARE = 0.25
"""A numbered point that no more than this share of the boxes have is a slip, not a landmark that the rest miss."""


class _WithoutEntities(TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise InputError("has a DOCTYPE, which dlib's XML never has")


def recognises(path: Path, start: str) -> bool:
    return "<dataset" in start


def read(path: Path, options: ReadOptions) -> list[Record]:
    try:
        parser = XMLParser(target=_WithoutEntities())
        parser.feed(read_text(path).lstrip())
        root = parser.close()
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"is not readable XML: {error}") from None
    images = root.findall("images/image")
    boxes = [box for image in images for box in _boxes(image)]
    if not boxes:
        raise InputError("has no part under dataset/images/image/box")
    counts = Counter(_name(part) for box in boxes for part in box.iterfind("part"))
    rare = {name for name, count in counts.items() if count <= RARE * len(boxes) and name.isdecimal()}
    return [Record(partial(_specimens, image, rare), image.get("file", "")) for image in images]


def _boxes(image: Element) -> list[Element]:
    return [box for box in image.iterfind("box") if box.get("ignore", "0") in ("0", "false") and len(box)]


def _specimens(image: Element, rare: set[str], _: ImageInfo) -> list[Specimen]:
    specimens = []
    for box in _boxes(image):
        parts = sorted(box.iterfind("part"), key=lambda part: natural_order(_name(part)))  # dlib has 0, 1, 10, 2
        names = [_name(part) for part in parts]
        if len(set(names)) < len(names):
            raise InputError("a box has two parts of one name")
        cells = [part.get(axis, "none given").strip() for part in parts for axis in "yx"]
        points = parse_numbers(cells, lambda index: f"part {names[index // 2]}").reshape(-1, 2)  # noqa: B023
        kept = [index for index, name in enumerate(names) if name not in rare]
        doubts = [
            f"has a point {name}, which the others lack, so its numbers may be shifted"
            for name in names
            if name in rare
        ]
        trace = Trace(points[kept], "points", names=tuple(names[index] for index in kept))
        specimens.append(Specimen((trace,), doubts=tuple(doubts)))
    return specimens


def _name(part: Element) -> str:
    return re.sub(r"^0+(?=\d)", "", part.get("name", "").strip())
