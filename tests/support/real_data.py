"""The benchmark sets as arrays, and their score."""

import csv
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

import napari_asm as asm
from napari_asm.core.arrays import Array
from napari_asm.core.scoring.overlap import overlap
from napari_asm.core.shapes.template import Part, Template

SETS = ("lungs", "callosum", "head", "houses", "faint_houses", "wings")
MASKED = ("disc", "worms")
"""Sets that come as masks, whose landmarks the import computes."""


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
    names = sorted(path.stem for path in (folder / "images").iterdir())
    if split == "first5":
        names = (data / name / "first5.txt").read_text().split()
    if name in MASKED:
        whole = _imported(folder)
        return whole.pick([n for n, image in enumerate(whole.names) if image in names])
    tables = [list(csv.DictReader((folder / "landmarks" / f"{n}.csv").read_text().splitlines())) for n in names]
    parts = []
    for part, group in groupby(tables[0], lambda row: row["part"]):
        flags = [row.get("fixed") == "1" for row in group]
        parts.append(Part(part, "points" if name == "wings" else "closed", len(flags), tuple(np.flatnonzero(flags))))
    images = [np.asarray(Image.open(next(folder.glob(f"images/{n}.*")))) for n in names]
    shapes = [np.array([(float(row["y"]), float(row["x"])) for row in table]) for table in tables]
    return Split(Template(tuple(parts)), names, images, shapes)


@lru_cache(maxsize=2)
def _imported(folder: Path) -> Split:
    """A row for each specimen, named by its image."""
    with tempfile.TemporaryDirectory() as place:
        asm.import_annotations(folder / "images", folder / "masks", Path(place, "project"))
        project = asm.open_project(Path(place, "project"))
        cases = [case for case in project.cases() if case.annotation]
        images = {case.image_name: project.load_plane(case) for case in cases}
        names = [case.image_name for case in cases]
        shapes = [case.annotation.shape(project.template) for case in cases]
        return Split(project.template, [Path(name).stem for name in names], [images[name] for name in names], shapes)


def score(template: Template, shape: Array, truth: Array) -> float:
    """Overlap, or the mean point error in pixels for a template with no closed part."""
    if template.regions:
        return overlap(template, shape, truth)
    return float(np.hypot(*(shape - truth).T).mean())
