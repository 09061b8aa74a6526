"""The whole job on generated images: make a project, train, segment, score."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.methods import DEFAULT_METHOD, make_settings
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.core.scoring.overlap import overlap
from napari_asm.io.batch_folder import BatchFolder
from napari_asm.io.files import PathLike, explained
from napari_asm.io.model.file import save_model
from napari_asm.workflows.samples import houses, write_sample_project
from napari_asm.workflows.segment.records import BatchIndex, read_results
from napari_asm.workflows.segment.run import segment
from napari_asm.workflows.train import train

N_TRAIN, N_TEST = 20, 10


@dataclass(frozen=True)
class Demo:
    """What `demo` made.

    Attributes
    ----------
    project, model, results : Path
        The generated project, the model file and the batch's folder.
    overlap : float
        The mean overlap on the images that training never saw.
    """

    project: Path
    model: Path
    results: Path
    overlap: float


def demo(output: PathLike, *, method: str = DEFAULT_METHOD, seed: int = 0, progress: Progress = silent) -> Demo:
    """Learn the textured houses from 20 generated images, and outline 10 others.

    Parameters
    ----------
    output : path
        The folder to fill. If it has been used before, the run goes into a new numbered folder inside it.
    method : str, default "cascade"
        The method to train.
    seed : int, default 0
        That of the images and of the training.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    Demo

    Raises
    ------
    InputError
        If there is no such method, or the folder cannot be written.
    """
    make_settings(method, {"seed": seed})
    folder = _unused(Path(output))
    progress("Generating images", 0.0)
    sample = houses(N_TRAIN + N_TEST, seed)
    project = write_sample_project(sample, folder / "project", N_TRAIN)
    model = train(project, method=method, unlabelled=False, seed=seed, progress=portion(progress, 0.05, 0.9))
    save_model(model, folder / "houses.asm")
    unseen = [project.image_path(project.case(name)) for name in sample.names[N_TRAIN:]]
    batch = segment(model, unseen, folder / "results", progress=portion(progress, 0.9, 1.0))
    if batch.causes:
        raise InputError(batch.causes[0])
    index = BatchIndex(model.template, dict.fromkeys(sample.names[N_TRAIN:], ""))
    fits = [result.cases[0].shape for result in read_results(BatchFolder(batch.output), index)]
    scores = [overlap(model.template, *pair) for pair in zip(fits, sample.shapes[N_TRAIN:], strict=True)]
    return Demo(folder / "project", folder / "houses.asm", batch.output, float(np.mean(scores)))


def _unused(output: Path) -> Path:
    folder, number = output, 1
    with explained(output, "read"):
        while any((folder / name).exists() for name in ("project", "houses.asm", "results")):
            number += 1
            folder = output / f"run{number}"
    return folder
