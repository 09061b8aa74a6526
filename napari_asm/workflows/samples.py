"""Seeded sets of generated images, and projects made of them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from napari_asm.core import phantoms
from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.template import Template
from napari_asm.io.files import PathLike, atomic_path
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project, create_project, is_project

NECK_ANGLES = {"upright": -7.0, "bent": 7.0}


@dataclass(frozen=True, eq=False)
class Sample:
    """Generated 8-bit images with their true shapes. `pixel_size` is in mm."""

    template: Template
    names: list[str]
    images: list[Array]
    shapes: list[Array]
    groups: list[str] | None = None
    pixel_size: PixelSize | None = None


def houses(n: int, seed: int = 0) -> Sample:
    """The textured houses of van Ginneken 2002. A case depends on its number and the seed, not on `n`."""
    cases = [phantoms.house(np.random.default_rng([seed, number])) for number in range(n)]
    return Sample(phantoms.HOUSE, _names("house", n), [image for image, _ in cases], [shape for _, shape in cases])


def bones(n: int, seed: int = 0) -> Sample:
    """Bone-like radiographs with an open and a closed contour, in two groups that differ in the neck's angle."""
    groups = [list(NECK_ANGLES)[number % 2] for number in range(n)]
    generators = [np.random.default_rng([seed, number]) for number in range(n)]
    cases = [phantoms.bone(rng, rng.normal(NECK_ANGLES[g], 3)) for rng, g in zip(generators, groups, strict=True)]
    images, shapes = [image for image, _ in cases], [shape for _, shape in cases]
    return Sample(phantoms.BONE, _names("bone", n), images, shapes, groups, (0.5, 0.5))


def write_sample_project(sample: Sample, folder: PathLike, n_accepted: int) -> Project:
    """A project that holds its own images, with the first `n_accepted` cases accepted and the others empty."""
    folder = Path(folder)
    paths = [folder / "images" / f"{name}.png" for name in sample.names]
    if is_project(folder) or any(path.exists() for path in paths):
        raise InputError(f"{folder}: already holds a project or its images; choose another folder")
    project, cases = create_project(folder, sample.template), []
    for number, (name, path) in enumerate(zip(sample.names, paths, strict=True)):
        with atomic_path(path, durable=False) as temporary:
            Image.fromarray(sample.images[number]).save(temporary)
        image = project.image_ref(path)
        case = Case(
            name,
            replace(image, absolute=image.relative),
            pixel_size=sample.pixel_size,
            unit="mm" if sample.pixel_size else None,
            attributes={"group": sample.groups[number]} if sample.groups else {},
        )
        if number < n_accepted:
            case = case.annotated(Annotation.from_shape(sample.template, sample.shapes[number].round(3)), "accepted")
        cases.append(case)
    project.add_cases(cases)
    return project


def _names(stem: str, n: int) -> list[str]:
    return [f"{stem}_{number:03d}" for number in range(n)]
