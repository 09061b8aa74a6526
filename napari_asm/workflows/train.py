"""Training from a project or from arrays."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import PixelSize, as_points
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.methods import DEFAULT_METHOD, train_model
from napari_asm.core.progress import Progress, silent
from napari_asm.core.search.model import Model
from napari_asm.core.search.training_set import Example, TrainingSet
from napari_asm.core.shapes.template import Part, Template
from napari_asm.io.files import PathLike
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project, open_project


def train(
    source: Project | PathLike | Sequence[ArrayLike],
    shapes: Sequence[ArrayLike] | None = None,
    *,
    template: Template | None = None,
    pixel_sizes: Sequence[float | PixelSize | None] | float | None = None,
    method: str = DEFAULT_METHOD,
    progress: Progress = silent,
    **settings: Any,
) -> Model:
    """Train on a project's accepted cases, or on images and their (n_landmarks, 2) shapes in (row, col).

    Without a `template`, the shapes are one closed contour. `settings` are the method's; see docs/methods.md.
    """
    if isinstance(source, Project | str | os.PathLike):
        if not (shapes is None and template is None and pixel_sizes is None):
            raise InputError("a project has its own shapes, template and pixel sizes; give none of them with it")
        data = project_training_set(source if isinstance(source, Project) else open_project(source))
    elif shapes is None:
        raise InputError("give a project, or images and their shapes")
    else:
        data = array_training_set(source, shapes, template, pixel_sizes)
    return train_model(data, method, settings, progress)


def project_training_set(project: Project, cases: Iterable[Case] | None = None) -> TrainingSet:
    """The given cases, or all accepted ones."""
    examples = []
    for case in (c for c in project.cases() if c.status == "accepted") if cases is None else cases:
        if case.annotation is not None and project.template is not None:
            try:
                shape = case.annotation.shape(project.template)
            except InputError as error:
                raise InputError(f"{project.path}: case {case.id!r}: {error}") from None
            examples.append(Example(case.id, partial(project.load_plane, case), shape, case.pixel_size))
    if not examples or project.template is None:
        raise InputError(f"{project.path}: there is no accepted case to train on; outline or import at least one")
    return TrainingSet(project.template, examples)


def array_training_set(
    images: Sequence[ArrayLike],
    shapes: Sequence[ArrayLike],
    template: Template | None = None,
    pixel_sizes: Sequence[float | PixelSize | None] | float | None = None,
) -> TrainingSet:
    sizes = [pixel_sizes] * len(images) if pixel_sizes is None or isinstance(pixel_sizes, int | float) else pixel_sizes
    if not 0 < len(images) == len(shapes) == len(sizes):
        raise InputError(
            f"got {len(images)} images, {len(shapes)} shapes and {len(sizes)} pixel sizes; "
            "give the same number of each, and at least one"
        )
    examples = [
        Example(f"case {n}", partial(np.asarray, image), as_points(shape, f"case {n}"), as_pixel_size(size))
        for n, (image, shape, size) in enumerate(zip(images, shapes, sizes, strict=True))
    ]
    return TrainingSet(template or Template((Part("outline", "closed", len(examples[0].shape)),)), examples)
