"""Applying a model to any number of image files."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.progress import Progress, silent
from napari_asm.core.search.model import Model
from napari_asm.core.shapes.template import Template
from napari_asm.core.threads import n_cores, serial_blas
from napari_asm.io.annotations import get_format
from napari_asm.io.batch_folder import RECORDS, BatchFolder, is_results
from napari_asm.io.files import PathLike, explained
from napari_asm.io.images.read import read_info
from napari_asm.io.model.file import model_bytes
from napari_asm.io.tables.case_table import read_case_table
from napari_asm.workflows.parallel.cluster import run_on_cluster
from napari_asm.workflows.parallel.local import run_here, run_on_processes, run_on_threads
from napari_asm.workflows.propose import Objects, as_model, wants_all
from napari_asm.workflows.segment import records
from napari_asm.workflows.segment.inputs import Item, find_items, with_facts
from napari_asm.workflows.segment.one_image import SegmentTask
from napari_asm.workflows.segment.records import RESULTS, BatchIndex, ImageResult, read_index, read_results, write_index
from napari_asm.workflows.segment.review import settle

CAUSES_KEPT = 5
IMAGES_PER_PROCESS = 300
"""A process takes as long to start as 80 fits, and saves about a quarter of each by having its own interpreter."""
VOXELS_AT_ONCE = 200_000_000
"""Volumes are fitted side by side only while they add up to less, which keeps a batch under about 3 GB."""


@dataclass(frozen=True)
class Batch:
    """What `segment` did with the images that it was given.

    Attributes
    ----------
    output : Path
        The folder of results.
    n_ok, n_review, n_failed, n_absent : int
        The number of rows of each status.
    n_resumed : int
        How many rows an earlier run had finished.
    causes : tuple of str
        Those of the first few failures.
    notes : tuple of str
        What was left over or not read: rows of the table of cases, images without one, pages of a file.
    """

    output: Path
    n_ok: int
    n_review: int
    n_failed: int
    n_resumed: int
    causes: tuple[str, ...]
    n_absent: int = 0
    notes: tuple[str, ...] = ()

    def summary(self) -> str:
        """The counts and the table's path, as one line.

        Returns
        -------
        str
        """
        absent = f"{self.n_absent} absent, " if self.n_absent else ""
        kept = f" ({self.n_resumed} kept from an earlier run)" if self.n_resumed else ""
        return (
            f"{self.n_ok} ok, {self.n_review} to review, {absent}{self.n_failed} failed{kept}: {self.output / RESULTS}"
        )


def segment(
    model: Model | PathLike,
    images: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    objects: Objects | None = None,
    formats: Sequence[str] = (),
    cases: PathLike | None = None,
    pixel_size: float | PixelSize | None = None,
    unit: str = "mm",
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Batch:
    """Outline image files, and write landmarks, masks, `results.csv` and a sheet of overlays.

    A 2-D model fits every plane, and a 3-D model every volume. A bad file gets a `failed` row. An image that an
    earlier run finished in the same way is not fitted again, and the results of that run's other images stay.

    Parameters
    ----------
    model : Model or path
        The model.
    images : path or iterable of paths
        Files, patterns, or folders, which are searched at any depth.
    output : path
        The folder for the results.
    objects : {"one", "all"}, optional
        How many objects to find in each image. "all" is the default if a training image held several.
    formats : sequence of str, optional
        Further annotation formats, each written into a folder of its name.
    cases : path, optional
        A table of pixel sizes, subjects and attributes.
    pixel_size : float or tuple of float, optional
        One size, or one for each axis, in place of the files' own. Three give a stack its slice spacing too. The
        table's comes first.
    unit : str, default "mm"
        That of `pixel_size`.
    jobs : int, optional
        The cores to use; all by default.
    scheduler : str, optional
        The address of a Dask cluster whose workers see the same files.
    overwrite : bool, default False
        Also replace files that the user made or changed, and drop another model's results.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    Batch

    Raises
    ------
    InputError
        If the model or table cannot be used, there is no image, or the folder holds the user's files, holds another
        model's results or cannot be written.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    folder, model = BatchFolder(Path(output).absolute(), overwrite), as_model(model)
    per_image, whole = _formats([formats] if isinstance(formats, str) else formats, model.template)
    n_sizes = np.asarray(pixel_size).size
    size = as_pixel_size(pixel_size, 3 if n_sizes == 3 else model.ndim)
    digest = hashlib.sha256(model_bytes(model)).hexdigest()[:12]
    find_all = wants_all(model.several, objects)
    task = SegmentTask(model, digest, folder, per_image, find_all, size and size[:n_sizes], unit)
    before, notes = read_index(folder), list[str]()
    given = [images] if isinstance(images, str | os.PathLike) else list(images)
    items = find_items(given, folder, before.images if before else {})
    if cases is not None:
        items, notes = with_facts(items, read_case_table(cases), model)
    _check_folder(folder)
    with folder.claimed():
        if read_index(folder) != before:
            raise InputError(f"{folder.path}: another run has just written here; start again")
        wanted = {**(before.wanted if before else {}), **{item.name: task.options(item) for item in items}}
        index = BatchIndex(model.template, _make_room(task, before, items), whole, wanted=wanted)
        write_index(folder, index)
        tally = _Tally({item.name: False for item in items}, notes)
        try:
            with serial_blas, closing(_run(task, items, jobs or n_cores(), scheduler, progress)) as outcomes:
                tally.resumed.update(zip(list(tally.resumed), outcomes, strict=True))
        finally:
            settle(folder, index, tally.add)
    return tally.batch(Path(output))


def _formats(names: Sequence[str], template: Template) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that are written an image at a time, and those that hold all cases in one file."""
    formats = {found.name: found for found in map(get_format, names) if found.name != "csv"}
    for found in formats.values():
        found.check(template)
    whole = {name for name, found in formats.items() if found.one_file}
    return tuple(sorted(set(formats) - whole)), tuple(sorted(whole))


def _check_folder(folder: BatchFolder) -> None:
    """Keep results from being mixed with outlines that the user has there."""
    with explained(folder.path, "read"):
        for name in () if folder.overwrite or is_results(folder.path) else (records.LANDMARKS, records.MASKS):
            if (folder.path / name).exists() and any((folder.path / name).iterdir()):
                raise folder.refusal(name)
    folder.check_ours(RESULTS, RESULTS, records.ERRORS, records.SHEET)


def _make_room(task: SegmentTask, before: BatchIndex | None, items: Sequence[Item]) -> dict[str, str]:
    """The images of earlier runs that stay, and this run's, by name. A folder holds the results of one model."""
    folder, now = task.folder, {item.name: item.path for item in items}
    if before is None:
        return now
    others = replace(before, images={name: path for name, path in before.images.items() if name not in now})
    models = {result.name: result.model for result in read_results(folder, others) if result.fingerprint}
    foreign = [name for name, model in models.items() if model != task.model_digest]
    if foreign and not folder.overwrite:
        held = f"holds another model's results for {len(foreign)} images that are not in this run, such as {foreign[0]}"
        raise InputError(f"{folder.path}: {held}; include them, or choose another folder", option="overwrite")
    for name in foreign if before.template.same_landmarks(task.model.template) else before.images:
        folder.withdraw(name)
    staying = set(models) - set(foreign)
    return {name: path for name, path in before.images.items() if name in staying or name in now} | now


def _run(
    task: SegmentTask, items: Sequence[Item], jobs: int, scheduler: str | None, progress: Progress
) -> Generator[bool]:
    done = 0

    def report(message: str, _: float = 0.0) -> None:
        progress(message, done / len(items))

    report("Starting; the first run after installing also compiles")
    if task.model.ndim == 3 and scheduler is None:
        jobs = max(min(jobs, VOXELS_AT_ONCE // max(map(_n_voxels, items))), 1)
    if scheduler is not None:
        outcomes = run_on_cluster(task, items, scheduler, task.folder.path / RECORDS, task.failed, report)
    elif len(items) == 1 or jobs == 1:
        outcomes = run_here(replace(task, n_threads=jobs), items, progress)
    elif sum(map(task.is_new, items)) >= IMAGES_PER_PROCESS * jobs:
        outcomes = run_on_processes(task, items, jobs, task.failed)
    else:
        outcomes = run_on_threads(replace(task, n_threads=math.ceil(jobs / len(items))), items, jobs)
    with closing(outcomes):
        for done, resumed in enumerate(outcomes, 1):
            yield resumed
            report(f"Segmented {done} of {len(items)}")


def _n_voxels(item: Item) -> int:
    with suppress(InputError):
        return math.prod(read_info(item.path).array_shape)
    return 1


class _Tally:
    """Counts the rows of this run's images. `resumed` says for each of them whether it was finished before."""

    def __init__(self, resumed: dict[str, bool], notes: Sequence[str]) -> None:
        self.resumed = resumed
        self._counts = Counter[str]()
        self._causes: list[str] = []
        self._notes = list(notes)

    def add(self, result: ImageResult) -> None:
        if result.name not in self.resumed:
            self._counts["earlier"] += 1
            return
        self._counts.update(case.status for case in result.cases)
        self._counts["resumed"] += self.resumed[result.name] * len(result.cases)
        self._notes += [f"{result.path}: {note}" for note in result.notes]
        if result.cause:
            self._counts["failed"] += 1
            self._causes.append(result.cause)

    def batch(self, output: Path) -> Batch:
        counts, notes = self._counts, self._notes
        if counts["earlier"]:
            notes = [*notes, f"{RESULTS} also holds {counts['earlier']} images of earlier runs"]
        numbers = counts["ok"], counts["review"], counts["failed"], counts["resumed"]
        return Batch(output, *numbers, tuple(self._causes[:CAUSES_KEPT]), counts["absent"], tuple(notes))
