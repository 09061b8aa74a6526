"""Training from a project or from arrays."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, PixelSize, as_points, present
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.methods import DEFAULT_METHOD, train_model
from napari_asm.core.progress import Progress, silent
from napari_asm.core.search.model import Model
from napari_asm.core.search.training_set import Example, TrainingSet, Unlabelled, evenly
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.io.files import PathLike, check_writable
from napari_asm.io.model.file import check_model_path, save_model
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project, as_project

MOST_UNLABELLED, MOST_ABSENT = 48, 16
"""Each costs training several fits, and the gain levels off by about 40 images."""
MOST_STACKS = 12
"""A stack or volume is read whole for any plane of it, so those cases come from no more files than this."""
PixelSizes = Sequence[float | PixelSize | None] | float | None


def train(
    source: Project | PathLike | Sequence[ArrayLike],
    shapes: Sequence[ArrayLike] | None = None,
    *,
    template: Template | None = None,
    pixel_sizes: PixelSizes = None,
    unlabelled: Sequence[ArrayLike] | bool = True,
    unlabelled_pixel_sizes: PixelSizes = None,
    method: str | None = None,
    progress: Progress = silent,
    on_model: Callable[[Model], object] | None = None,
    **settings: Any,
) -> Model:
    """Train a model on a project's accepted cases, or on images and their shapes.

    Parameters
    ----------
    source : Project, path or sequence of arrays
        A project, or images (rows, cols[, channels]), or volumes (z, y, x).
    shapes : sequence of arrays, optional
        With images, each one's (n_landmarks, 2) landmarks in (row, col). With volumes, each one's label volume, in
        which label k becomes the surface `label_k`, or its (n_landmarks, 3) landmarks in (z, y, x).
    template : Template, optional
        The parts of `shapes`. By default they are one closed contour, or in a volume loose points.
    pixel_sizes : number, tuple or list, optional
        One number, or one tuple of a size for each axis, for all images; or a list with either for each image.
    unlabelled : sequence of arrays or bool, default True
        With images, more of them that have no outline. With a project, whether to learn from the cases that
        nobody has outlined. Their fits never become annotations.
    unlabelled_pixel_sizes : number, tuple or list, optional
        As `pixel_sizes`, which serves for them too if it is the same for all images.
    method : str, optional
        By default `cascade`, `surface` for volumes, or `profiles` with a `preset`.
    progress : callable, optional
        Called with a message and the fraction done.
    on_model : callable, optional
        Called with a first model, before any learning from unlabelled images.
    **settings
        The method's settings.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If there is no example, or an image, shape or setting cannot be used.
    """
    if isinstance(source, Project | str | os.PathLike):
        given = shapes, template, pixel_sizes, unlabelled_pixel_sizes
        if any(value is not None for value in given) or not isinstance(unlabelled, bool):
            raise InputError(
                "a project has its own images, shapes, template and pixel sizes; give none of them with it"
            )
        data = project_training_set(as_project(source), unlabelled=unlabelled)
    elif shapes is None:
        raise InputError("give a project, or images and their shapes")
    else:
        pool = () if isinstance(unlabelled, bool) else unlabelled
        data = array_training_set(source, shapes, template, pixel_sizes, pool, unlabelled_pixel_sizes)
    return train_model(data, method_for(method, settings), settings, progress, on_model)


def train_project(
    project: Project | PathLike,
    output: PathLike,
    method: str | None,
    settings: Mapping[str, Any],
    unlabelled: bool,
    progress: Progress,
) -> Model:
    """Train on a project, and save the model in the file `output`."""
    data = project_training_set(as_project(project), unlabelled=unlabelled)
    check_model_output(output)
    model = train_model(data, method_for(method, settings), settings, progress)
    save_model(model, output)
    return model


def method_for(method: str | None, settings: Mapping[str, Any]) -> str:
    """The method that is named, else the one whose preset the settings ask for, else the default."""
    return method or ("profiles" if settings.get("preset") else DEFAULT_METHOD)


def check_model_output(path: PathLike) -> None:
    """Refuse, before any training, a place where a model cannot or may not be saved."""
    check_model_path(Path(path))
    check_writable(Path(path).parent)


def project_training_set(
    project: Project, cases: Iterable[Case] | None = None, *, unlabelled: bool = True
) -> TrainingSet:
    """The given cases, or all accepted ones, with a sample of the project's unlabelled and absent cases."""
    template, planes = project.template, by_plane(project.cases())
    if cases is None:
        cases = (case for plane in planes.values() for case in plane if case.status == "accepted")
    examples = []
    for case in cases:
        if case.annotation is not None and template is not None:
            try:
                shape = case.annotation.shape(template)
            except InputError as error:
                raise InputError(f"{project.path}: case {case.id!r}: {error}") from None
            others = (other for other in planes[case.place] if other.id != case.id and other.status == "accepted")
            siblings = [own for other in others if (own := finished_shape(template, other.annotation)) is not None]
            load, voxels = partial(project.load_plane, case), voxels_of(case.annotation) or None
            examples.append(Example(case.id, load, shape, case.search_size, case.direction, siblings, voxels))
    if not examples or template is None:
        raise InputError(f"{project.path}: there is no accepted case to train on; outline or import at least one")
    alike = [plane for plane in planes.values() if plane[0].volume == (template.ndim == 3)]
    empty = [plane[0] for plane in alike if unlabelled and all(case.replaceable for case in plane)]
    absent = [plane[0] for plane in alike if all(case.status == "absent" for case in plane)]
    return TrainingSet(
        template, examples, _sample(project, empty, MOST_UNLABELLED), _sample(project, absent, MOST_ABSENT)
    )


def by_plane(cases: Iterable[Case]) -> dict[tuple[object, ...], list[Case]]:
    """The cases by the plane or volume that they are on, in order."""
    return grouped((case.place, case) for case in cases)


def finished_shape(template: Template, annotation: Annotation | None) -> Array | None:
    """The annotation's landmarks, or None if it is unfinished or has none."""
    with suppress(InputError):
        if annotation is not None and present(shape := annotation.shape(template)).any():
            return shape
    return None


def voxels_of(annotation: Annotation) -> dict[str, Voxels]:
    """The masks that the annotation keeps of its surfaces, by part."""
    return {name: outline.voxels for name, outline in annotation.outlines.items() if outline.voxels is not None}


def array_training_set(
    images: Sequence[ArrayLike],
    shapes: Sequence[ArrayLike],
    template: Template | None = None,
    pixel_sizes: PixelSizes = None,
    unlabelled: Sequence[ArrayLike] = (),
    unlabelled_pixel_sizes: PixelSizes = None,
) -> TrainingSet:
    """The arrays that `train` takes, checked."""
    if not 0 < len(images) == len(shapes):
        raise InputError(f"got {len(images)} images and {len(shapes)} shapes; give the same number, and at least one")
    are_labels = np.ndim(shapes[0]) == 3
    ndim = 3 if are_labels else template.ndim if template else as_points(shapes[0], "case 0", None).shape[1]
    sizes = _sizes(pixel_sizes, len(images), ndim)
    if unlabelled_pixel_sizes is None and len(unlabelled) and len(set(sizes)) > 1:
        raise InputError("the images differ in pixel size, so give the unlabelled ones theirs")
    pool_sizes = _sizes(sizes[0] if unlabelled_pixel_sizes is None else unlabelled_pixel_sizes, len(unlabelled), ndim)
    masks: Sequence[dict[str, Voxels] | None] = [None] * len(images)
    if are_labels:
        template, shapes, masks = _surfaces(images, shapes, sizes, template)
    examples = [
        Example(f"case {n}", partial(np.asarray, image), as_points(shape, f"case {n}", ndim), size, voxels=mask)
        for n, (image, shape, size, mask) in enumerate(zip(images, shapes, sizes, masks, strict=True))
    ]
    pool = [
        Unlabelled(f"unlabelled image {n}", partial(np.asarray, unlabelled[n]), pool_sizes[n])
        for n in evenly(range(len(unlabelled)), MOST_UNLABELLED)
    ]
    if template is None:
        count = len(examples[0].shape)
        template = Template(
            (Part("outline", "closed", count) if ndim == 2 else Part("landmarks", "points", count),), ndim
        )
    return TrainingSet(template, examples, pool)


def _surfaces(
    volumes: Sequence[ArrayLike], labels: Sequence[ArrayLike], sizes: Sequence[Any], template: Template | None
) -> tuple[Template, Sequence[Array], list[dict[str, Voxels]]]:
    """Label volumes as a template, corresponding shapes, and masks by part."""
    from napari_asm.core.ingest.surface_correspondence import correspond_surfaces

    masks = []
    for number, (volume, own) in enumerate(zip(volumes, map(np.asarray, labels), strict=True)):
        values = np.unique(own[own != 0]).tolist()
        if own.shape != np.shape(volume)[:3] or not values or any(value < 0 or value % 1 for value in values):
            raise InputError(f"case {number}: its labels must be whole numbers of its volume's size, and not all 0")
        if template and max(values) > len(template.parts):
            raise InputError(f"case {number}: has label {max(values)}, but the template {len(template.parts)} parts")
        names = {k: template.parts[int(k) - 1].name if template else f"label_{int(k)}" for k in values}
        masks.append({name: Voxels.of(own == value) for value, name in names.items()})
    template, shapes = correspond_surfaces(
        masks, sizes, [None] * len(masks), template, sizes=[np.shape(one) for one in labels]
    )
    return template, shapes, masks


def _sizes(given: PixelSizes, n_images: int, ndim: int) -> list[PixelSize | None]:
    """A size for each image. A tuple of a number for each axis is one size; a list is a size for each image."""
    is_one = isinstance(given, tuple) and len(given) == ndim and all(map(np.isscalar, given))
    sizes: Any = [given] * n_images if given is None or np.isscalar(given) or is_one else given
    if len(sizes) != n_images:
        raise InputError(f"got {n_images} images and {len(sizes)} pixel sizes; give one, or one for each")
    return [as_pixel_size(size, ndim) for size in sizes]


def _sample(project: Project, cases: Sequence[Case], most: int) -> list[Unlabelled]:
    """At most that many of the cases, evenly over the project."""
    stacks = dict.fromkeys(case.image.fingerprint for case in cases if case.plane or case.volume)
    left_out = set(stacks) - set(evenly(list(stacks), MOST_STACKS))
    chosen = evenly([case for case in cases if case.image.fingerprint not in left_out], most)
    return [Unlabelled(case.id, partial(project.load_plane, case), case.search_size, case.direction) for case in chosen]
