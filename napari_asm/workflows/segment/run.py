"""Applying a model to any number of image files."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from napari_asm import __version__
from napari_asm.core.arrays import PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.progress import Progress, silent
from napari_asm.core.search.model import Model
from napari_asm.core.shapes.template import Part, Template
from napari_asm.core.threads import n_cores
from napari_asm.io.annotations import WRITABLE, get_format
from napari_asm.io.annotations.records import OutlinedImage
from napari_asm.io.batch_folder import LAST_RUN, RECORDS, BatchFolder
from napari_asm.io.files import PathLike, atomic_path, explained
from napari_asm.io.images.read import find_images, read_info
from napari_asm.io.model.file import load_model, model_bytes
from napari_asm.io.names import image_names
from napari_asm.io.project.case import fingerprint
from napari_asm.io.tables.case_table import read_case_table
from napari_asm.io.tables.write import write_table
from napari_asm.workflows.parallel.cluster import run_on_cluster
from napari_asm.workflows.parallel.local import run_here, run_on_cores
from napari_asm.workflows.parallel.worker_process import one_thread_each
from napari_asm.workflows.segment.one_image import LANDMARKS, MASKS, PART_MASKS, CaseResult, ImageResult, SegmentTask

RESULTS = "results.csv"
REVIEW = "review"
CAUSES_KEPT = 5


@dataclass(frozen=True)
class Batch:
    """How many cases got each status, how many of them an earlier run had finished, and the first failures' causes."""

    output: Path
    n_ok: int
    n_review: int
    n_failed: int
    n_resumed: int
    causes: tuple[str, ...]

    def summary(self) -> str:
        kept = f" ({self.n_resumed} kept from an earlier run)" if self.n_resumed else ""
        return f"{self.n_ok} ok, {self.n_review} to review, {self.n_failed} failed{kept}: {self.output / RESULTS}"


def segment(
    model: Model | PathLike,
    images: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    formats: Sequence[str] = (),
    cases: PathLike | None = None,
    pixel_size: float | PixelSize | None = None,
    unit: str = "mm",
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Batch:
    """Fit every plane of the image files and folders, and write landmarks, masks and `results.csv` into `output`.

    A bad file gets a `failed` row. Images that an earlier run finished with the same model are not fitted again.
    `formats` adds a folder for each, and `cases` is a table of pixel sizes, subjects and attributes. Files that the
    user made or changed are replaced only with `overwrite`.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    folder = BatchFolder(Path(output).absolute(), overwrite)
    chosen = _checked_formats([formats] if isinstance(formats, str) else formats)
    per_image = tuple(name for name in chosen if not get_format(name).one_file)
    table, size = None if cases is None else read_case_table(Path(cases)), as_pixel_size(pixel_size)
    loaded = model if isinstance(model, Model) else load_model(model)
    digest = hashlib.sha256(model_bytes(loaded)).hexdigest()
    key = repr((__version__, digest, per_image, cases and fingerprint(Path(cases)), size, size and unit))
    items = _inputs([images] if isinstance(images, str | os.PathLike) else images, folder.path)
    _check_folder(folder)
    with folder.claimed():
        for name in (
            RESULTS,
            *WRITABLE,
        ):  # files about the whole of an earlier run; no image's name starts with a slash
            folder.withdraw(f"/{name}")
        task = SegmentTask(loaded, key, folder, per_image, table, size, unit)
        with closing(_run(task, items, jobs or n_cores(), scheduler, progress)) as results:
            batch = _log_results(results, loaded.template, folder.path)
        _write_table(folder)
        for name in sorted(set(chosen) - set(per_image)):
            _write_whole(folder, name)
    return replace(batch, output=Path(output))


def read_results(folder: Path) -> tuple[Template, Iterator[ImageResult]]:
    """The template and the results of the last run that finished in `folder`."""

    def lines() -> Iterator[str]:
        with explained(folder / LAST_RUN, "read"), (folder / LAST_RUN).open(encoding="ascii") as file:
            yield from file

    def result(line: str) -> ImageResult:
        found = json.loads(line)
        return ImageResult(**found | {"cases": [CaseResult(**case) for case in found["cases"]]})

    remaining = lines()
    return Template(tuple(Part(**part) for part in json.loads(next(remaining))["parts"])), map(result, remaining)


def _checked_formats(names: Sequence[str]) -> list[str]:
    formats = [get_format(name) for name in names]
    if unwritable := [found.name for found in formats if not found.writes]:
        raise InputError(f"format {unwritable[0]} can only be read; choose from: {', '.join(WRITABLE)}")
    return sorted({found.name for found in formats} - {"csv"})


def _inputs(images: Iterable[PathLike], output: Path) -> list[tuple[str, str]]:
    """Each image's name and path. An earlier run's masks are not inputs, even if the output lies among them."""
    given = [Path(path) for path in images]
    paths = [path.absolute() for path in find_images(given)]
    if (output / RECORDS).is_dir():
        made = tuple(f"{(output / name).resolve()}{os.sep}" for name in (MASKS, PART_MASKS, REVIEW, *WRITABLE))
        paths = [path for path in paths if not os.path.realpath(path).startswith(made)]
    if not paths:
        raise InputError(
            f"{', '.join(map(str, given)) or 'images'}: no image found; name image files or the folders that hold them"
        )
    return list(zip(image_names(paths), map(str, paths), strict=True))


def _check_folder(folder: BatchFolder) -> None:
    """Keep results from being mixed with outlines that the user has there."""
    with explained(folder.path, "read"):
        for name in () if folder.overwrite or (folder.path / RECORDS).is_dir() else (LANDMARKS, MASKS):
            if (folder.path / name).exists() and any((folder.path / name).iterdir()):
                raise folder.refusal(name)
    folder.check_ours(f"/{RESULTS}", RESULTS)


def _run(
    task: SegmentTask, items: Sequence[tuple[str, str]], jobs: int, scheduler: str | None, progress: Progress
) -> Generator[ImageResult]:
    done = 0

    def report(message: str, _: float = 0.0) -> None:
        progress(message, done / len(items))

    report("Starting; the first run after installing also compiles")
    if scheduler is not None:
        results = run_on_cluster(task, items, scheduler, task.folder.path / RECORDS, report)
    elif len(items) == 1:
        results = run_here(replace(task, n_threads=jobs), items, progress)
    else:
        results = run_on_cores(replace(task, n_threads=-(-jobs // len(items))), items, min(jobs, len(items)))
    with one_thread_each(), closing(results):
        for done, result in enumerate(results, 1):
            yield result
            report(f"Segmented {done} of {len(items)}")


def _log_results(results: Iterable[ImageResult], template: Template, folder: Path) -> Batch:
    """Stream the results to disk, keeping only their counts."""
    counts, causes = Counter[str](), list[str]()
    with atomic_path(folder / LAST_RUN, durable=False) as temporary, temporary.open("w", encoding="ascii") as log:
        print(json.dumps(asdict(template)), file=log)
        for result in results:
            print(json.dumps(vars(result), default=vars), file=log)
            counts.update(case.status for case in result.cases)
            counts["resumed"] += result.resumed * len(result.cases)
            causes += [case.cause for case in result.cases if case.cause][: CAUSES_KEPT - len(causes)]
    return Batch(folder, counts["ok"], counts["review"], counts["failed"], counts["resumed"], tuple(causes))


def _write_table(folder: BatchFolder) -> None:
    """`results.csv`, in two passes over the run's log, because the columns depend on the images' units."""

    def rows() -> Iterator[dict[str, object]]:
        for result in read_results(folder.path)[1]:
            for case in result.cases:
                row = {"case": case.case, "status": case.status, "confidence": case.confidence, **case.measurements}
                row |= {"cause": case.cause, "image": result.path} | ({"subject": case.subject} if case.subject else {})
                yield row | {name: value for name, value in case.attributes.items() if name not in row}

    leading, others = dict[str, None](), dict[str, None]()
    for row in rows():
        leading |= dict.fromkeys(list(row)[: list(row).index("cause")])
        others |= dict.fromkeys(row)
    with folder.staging() as staging:
        write_table(staging.folder("") / RESULTS, rows(), list(leading | others))
        folder.publish(f"/{RESULTS}", "", None, staging.files())


def _write_whole(folder: BatchFolder, format_name: str) -> None:
    """A format that holds all cases in one file."""
    template, results = read_results(folder.path)
    images = [
        OutlinedImage(result.name, read_info(result.path), [case.outlined() for case in result.cases])
        for result in results
        if result.fingerprint
    ]
    if images:
        with folder.staging() as staging:
            get_format(format_name).write(staging.folder(format_name), template, images)
            folder.publish(f"/{format_name}", "", None, staging.files())
