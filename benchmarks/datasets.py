"""The benchmark sets as arrays, and their score."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from napari_asm.core.arrays import Array
from napari_asm.core.scoring.overlap import overlap
from napari_asm.core.shapes.template import Part, Template

SETS = ("lungs", "callosum", "head", "houses", "faint_houses", "wings")


@dataclass(frozen=True)
class Split:
    template: Template
    names: list[str]
    images: list[Array]
    shapes: list[Array]

    def pick(self, indices: Sequence[int]) -> "Split":
        names, images, shapes = ([values[i] for i in indices] for values in (self.names, self.images, self.shapes))
        return Split(self.template, names, images, shapes)


def load(data: Path, name: str, split: str) -> Split:
    """`split` is train, test, or first5 for the five cases of the few-examples benchmark."""
    folder = data / name / ("train" if split == "first5" else split)
    names = sorted(path.stem for path in (folder / "landmarks").glob("*.csv"))
    if split == "first5":
        names = (data / name / "first5.txt").read_text().split()
    tables = [list(csv.DictReader((folder / "landmarks" / f"{n}.csv").read_text().splitlines())) for n in names]
    parts = []
    for part, group in groupby(tables[0], lambda row: row["part"]):
        flags = [row["fixed"] == "1" for row in group]
        parts.append(Part(part, "points" if name == "wings" else "closed", len(flags), tuple(np.flatnonzero(flags))))
    images = [np.asarray(Image.open(folder / "images" / f"{n}.png")) for n in names]
    shapes = [np.array([(float(row["y"]), float(row["x"])) for row in table]) for table in tables]
    return Split(Template(tuple(parts)), names, images, shapes)


def score(template: Template, shape: Array, truth: Array) -> float:
    """Overlap, or the mean point error in pixels for a template with no closed part."""
    if any(template.spans("closed")):
        return overlap(template, shape, truth)
    return float(np.hypot(*(shape - truth).T).mean())
