"""The ways to come by a project. Each returns it, for `Workbench.open_made`."""

from collections.abc import Sequence
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.gui.viewer.layer_cases import OpenLayer, add_layers
from napari_asm.io.batch_folder import is_results
from napari_asm.io.images.read import find_images
from napari_asm.io.project.store import Project, create_project, is_project, open_project
from napari_asm.workflows.samples import bones, write_sample_project
from napari_asm.workflows.segment.review import review_project


def existing(path: Path, progress: Progress) -> Project:
    """A project, or the review of what `segment` wrote to a folder."""
    return review_project(path) if path.is_dir() and not is_project(path) and is_results(path) else open_project(path)


def from_folder(images: Path, folder: Path, progress: Progress) -> Project:
    from napari_asm.workflows.importing.run import add_images

    if not find_images([images]):
        raise InputError(f"{images}: holds no image")
    project = _new(folder)
    add_images(project, [images], progress=progress)
    return project


def from_layers(layers: Sequence[OpenLayer], folder: Path, progress: Progress) -> Project:
    project = _new(folder)
    add_layers(project, layers, progress)
    return project


def from_samples(folder: Path, progress: Progress) -> Project:
    """Generated radiographs, of which a few are accepted so that there is a model to try."""
    return write_sample_project(bones(24), folder, n_accepted=6)


def _new(folder: Path) -> Project:
    """An empty project, such as a cancelled attempt leaves, is taken as new."""
    if is_project(folder) and not len(project := open_project(folder)):
        return project
    return create_project(folder)
