"""Seeded sets of generated images, and projects made of them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from napari_asm.core import phantoms, volume_phantoms
from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.io.files import PathLike, atomic_path
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project, create_project, is_project

NECK_ANGLES = {"upright": -7.0, "bent": 7.0}


@dataclass(frozen=True, eq=False)
class Sample:
    """Generated images or volumes with their true shapes, and a volume's true `labels`. `pixel_size` is in mm."""

    template: Template
    names: list[str]
    images: list[Array]
    shapes: list[Array]
    groups: list[str] | None = None
    pixel_size: PixelSize | None = None
    labels: list[Array] | None = None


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


def organs(n: int, seed: int = 0) -> Sample:
    """Volumes with thick slices, each with two organs that touch, and with corresponding meshes of those."""
    from napari_asm.core.ingest.surface_correspondence import correspond_surfaces

    cases = [volume_phantoms.organs(np.random.default_rng([seed, number])) for number in range(n)]
    size, labels = volume_phantoms.VOXEL_SIZE, [case.labels for case in cases]
    masks = [{name: Voxels.of(own == k) for k, name in enumerate(volume_phantoms.ORGANS, 1)} for own in labels]
    template, shapes = correspond_surfaces(masks, [size] * n, [None] * n)
    return Sample(template, _names("organs", n), [case.volume for case in cases], list(shapes), None, size, labels)


def write_sample_project(sample: Sample, folder: PathLike, n_accepted: int) -> Project:
    """A project that holds its own images, with the first `n_accepted` cases accepted and the others empty."""
    folder = Path(folder)
    paths = [folder / "images" / f"{name}.png" for name in sample.names]
    if is_project(folder) or any(path.exists() for path in paths):
        raise InputError(f"{folder}: already holds a project or its images; choose another folder")
    project, cases = create_project(folder, sample.template), []
    for number, (name, path) in enumerate(zip(sample.names, paths, strict=True)):
        pixels, size = sample.images[number], sample.pixel_size
        if size and len(size) == 3:
            info = ImageInfo(pixels.shape[1:], pixels.shape[:1], False, size[1:], "mm", axes="Z", slice_spacing=size[0])
            image = project.store_image(pixels, name, info=info)
        else:
            with atomic_path(path, durable=False) as temporary:
                Image.fromarray(pixels).save(temporary)
            image = project.image_ref(path)
        case = Case(
            name,
            replace(image, absolute=image.relative),
            pixel_size=sample.pixel_size,
            unit="mm" if sample.pixel_size else None,
            attributes={"group": sample.groups[number]} if sample.groups else {},
            volume=sample.template.ndim == 3,
        )
        if number < n_accepted:
            case = case.annotated(_annotation(sample, number), "accepted")
        cases.append(case)
    project.add_cases(cases)
    return project


def _annotation(sample: Sample, number: int) -> Annotation:
    annotation = Annotation.from_shape(sample.template, sample.shapes[number].round(3))
    if sample.labels is None:
        return annotation
    numbered = enumerate(annotation.outlines.items(), 1)
    masks = {name: replace(one, voxels=Voxels.of(sample.labels[number] == k)) for k, (name, one) in numbered}
    return replace(annotation, outlines=masks)


def _names(stem: str, n: int) -> list[str]:
    return [f"{stem}_{number:03d}" for number in range(n)]
