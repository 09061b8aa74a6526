"""The ways to come by a project, each of which returns it for `Workbench.open_made`, and to put arrays in one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_FILE_PIXELS
from napari_asm.core.progress import Progress
from napari_asm.editing.view import OpenImage
from napari_asm.io.batch_folder import is_results
from napari_asm.io.images.discovery import find_images
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_image
from napari_asm.io.project.case import Case, new_cases
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.io.project.store import Project, create_project, is_project, open_project
from napari_asm.workflows.samples import bones, organs, write_sample_project
from napari_asm.workflows.segment.review import review_project


class PartlyMade(InputError):
    """Some of the images could not be read. The `project` of the others is worth opening."""

    def __init__(self, message: str, project: Project) -> None:
        super().__init__(message)
        self.project = project


def existing(path: Path, progress: Progress) -> Project:
    """A project, or the review of what `segment` wrote to a folder."""
    return review_project(path) if path.is_dir() and not is_project(path) and is_results(path) else open_project(path)


def from_folder(images: Path, folder: Path, progress: Progress, volumes: bool = False) -> Project:
    from napari_asm.workflows.importing.run import add_images

    if not find_images([images]):
        raise InputError(f"{images}: holds no image")
    project = _new(folder)
    try:
        add_images(project, [images], progress=progress, volumes=volumes)
    except InputError as error:
        raise PartlyMade(str(error), project) if len(project) else error from None
    return project


def from_images(images: Sequence[OpenImage], folder: Path, progress: Progress, volumes: bool = False) -> Project:
    project = _new(folder)
    add_open_images(project, images, progress, volumes)
    return project


def from_samples(folder: Path, progress: Progress, volumes: bool = False) -> Project:
    """Generated radiographs or volumes, of which a few are accepted so that there is a model to try."""
    return write_sample_project(organs(8), folder, 2) if volumes else write_sample_project(bones(24), folder, 6)


def add_open_images(project: Project, images: Sequence[OpenImage], progress: Progress, volumes: bool) -> list[str]:
    """A case for each plane or volume of each image that the project lacks. Returns their ids."""
    known = {project.described(case_id).image.fingerprint for case_id in project.case_ids}
    taken, added = project.taken_names(), []
    for number, image in enumerate(images):
        progress(image.name, number / len(images))
        cases = cases_of(project, image, taken, volumes=volumes)[0]
        if cases[0].image.fingerprint not in known:
            known.add(cases[0].image.fingerprint)
            added += cases
    project.add_cases(added)
    return [case.id for case in added]


def cases_of(project: Project, image: OpenImage, taken: set[str], *, volumes: bool) -> tuple[list[Case], Case]:
    """New cases for the image's whole stack, and of them the one that its `pixels` are on.

    They refer to the image's file if that holds the same pixels. Otherwise the pixels are saved into the project.
    """
    reference, info, index = _in_file(project, image) or _stored(project, image)
    if volumes and not info.is_volume:
        raise InputError(f"{image.name}: is one plane, not a volume")
    cases = new_cases(reference, info, image.name, taken, volumes=volumes)
    size, own = image.pixel_size, cases[0].pixel_size
    if volumes and not image.is_volume:
        size = (image.slice_spacing, *size) if size and image.slice_spacing else None
    depth = None if volumes else image.slice_spacing
    if size and not (own and image.unit in (None, "units") and np.allclose(size, own)):
        cases = [replace(case, pixel_size=size, unit=image.unit, slice_spacing=depth) for case in cases]
    if image.direction and len(image.direction) >= cases[0].ndim:
        cases = [replace(case, direction=image.direction[-case.ndim :]) for case in cases]
    return cases, next(case for case in cases if case.plane == index[: len(case.plane)])


def _whole(image: OpenImage) -> np.ndarray:
    if np.prod(image.whole.shape, dtype=float) > MAX_FILE_PIXELS:
        raise InputError(f"{image.name}: has more than {MAX_FILE_PIXELS:,} pixels; crop it first")
    return np.asarray(image.whole)


def _in_file(project: Project, image: OpenImage) -> tuple[ImageRef, ImageInfo, tuple[int, ...]] | None:
    if image.path is None:
        return None
    with suppress(InputError):
        file = read_image(image.path)
        for sliced in map(file.sliced, range(3 if file.info.is_volume and not image.is_volume else 1)):
            with suppress(IndexError):
                own, given = (
                    (sliced.pixels[image.index], image.pixels) if image.stack is None else (sliced.pixels, image.stack)
                )
                if own.shape == given.shape and np.array_equal(own, given, equal_nan=own.dtype.kind == "f"):
                    return project.image_ref(image.path), sliced.info, image.index
    return None


def _stored(project: Project, image: OpenImage) -> tuple[ImageRef, ImageInfo, tuple[int, ...]]:
    pixels = _whole(image)
    *stack, rows, cols = pixels.shape[: pixels.ndim - (image.n_channels > 1)]
    size = image.pixel_size and image.pixel_size[-2:]
    depth = image.pixel_size[0] if image.is_volume and image.pixel_size else image.slice_spacing
    axes = "Q" * (len(stack) - 1) + "Z" if stack and (image.is_volume or depth) else ""
    rgb = image.n_channels == 3 and pixels.dtype == np.uint8
    info = ImageInfo((rows, cols), tuple(stack), rgb, size, image.unit, axes=axes, n_channels=image.n_channels)
    info = replace(info, slice_spacing=depth)
    return project.store_image(pixels, image.name, info=info), info, () if image.stack is None else image.index


def _new(folder: Path) -> Project:
    """An empty project, such as a cancelled attempt leaves, is taken as new."""
    if is_project(folder) and not len(project := open_project(folder)):
        return project
    return create_project(folder)
