"""The results of `segment` as a project of proposals, and the corrections made there as results."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.search.stage import REVIEW_BELOW
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.template import Template
from napari_asm.io.batch_folder import BatchFolder, is_results
from napari_asm.io.files import PathLike
from napari_asm.io.images.read import ImageFile, read_image
from napari_asm.io.project.case import Case, CaseInfo
from napari_asm.io.project.image_ref import fingerprint
from napari_asm.io.project.store import Project, as_project, create_project, is_project, open_project
from napari_asm.workflows.segment.image_files import described, publish
from napari_asm.workflows.segment.proposals import FACTS, cases_by_image, hand_over
from napari_asm.workflows.segment.records import (
    REVIEW,
    BatchIndex,
    CaseResult,
    ImageResult,
    digest,
    plain,
    read_index,
    read_results,
    write_index,
)
from napari_asm.workflows.segment.tables import write_tables
from napari_asm.workflows.train import finished_shape, voxels_of

WAIT_SECONDS = 20
"""How long to wait for another window's update of the same results."""


def review_project(results: PathLike) -> Project:
    """Open a batch's results as the project `review` inside them, with every fit as a proposal.

    What a later run has changed reaches the proposals, and what a person has changed in the review reaches the
    batch's tables, landmarks and masks. No work of a person's is replaced.

    Parameters
    ----------
    results : path
        The output folder of `segment`.

    Returns
    -------
    Project

    Raises
    ------
    InputError
        If the folder holds no results, a run is writing there, or the review holds work on other images or parts.
    """
    folder = BatchFolder(Path(results).resolve())
    if not is_results(folder.path):
        raise InputError(f"{folder.path}: holds no results of `segment`")
    with folder.claimed(WAIT_SECONDS):
        index = read_index(folder)
        if not is_project(path := _review_path(folder)):
            if index is None:
                raise InputError(f"{folder.path}: these results are of an earlier version; segment the images again")
            _keep_corrections(folder, index)
            create_project(path)
        if index is not None:
            _exchange(folder, index)
            with suppress(InputError):  # a table that the user has changed or has open stays as it is
                _write_tables(folder)
    return open_project(path)


def as_results_project(source: Project | PathLike, *, unfinished: bool = False) -> Project:
    """A project, or a batch's results with the review's corrections, as one thing to read.

    Results whose run was stopped lack images or mix two runs' numbers, so they are refused unless `unfinished`.
    """
    if not isinstance(source, Project) and not is_project(source) and is_results(source):
        folder = BatchFolder(Path(source))
        index = None if unfinished else read_index(folder)
        if index and (n_behind := sum(map(index.is_behind, read_results(folder, index)))):
            raise InputError(
                f"{source}: its last run stopped before {n_behind} images; segment them again to finish it"
            )
        return review_project(source)
    project = as_project(source)
    return review_project(project.path.parent) if _is_review(project) else project


def update_results(project: Project) -> None:
    """If the project is a batch's review, bring that batch's files up to date with it, or say why they cannot be."""
    if _is_review(project):
        folder = BatchFolder(project.path.parent)
        with folder.claimed(WAIT_SECONDS):
            if index := read_index(folder):
                settle(folder, index)


def settle(folder: BatchFolder, index: BatchIndex, on_result: Callable[[ImageResult], object] = id) -> None:
    """Bring a claimed folder's review, if it has one, and its tables up to date."""
    try:
        if is_project(_review_path(folder)):
            _exchange(folder, index)
        else:
            _keep_corrections(folder, index)
    finally:
        _write_tables(folder, on_result)


def _write_tables(folder: BatchFolder, on_result: Callable[[ImageResult], object] = id) -> None:
    """Write them if they are out of date, under the review's names for the parts."""
    index = read_index(folder)
    if index and not index.settled:
        template = index.template
        with suppress(InputError):
            template = open_project(folder.path / REVIEW).template or template
        write_tables(folder, index, template, on_result)


def _is_review(project: Project) -> bool:
    return project.path.name == REVIEW and is_results(project.path.parent)


def _review_path(folder: BatchFolder) -> Path:
    if (folder.path / REVIEW).is_symlink():
        raise InputError(f"{folder.path / REVIEW}: is a link, and the review is kept inside the results' own folder")
    return folder.path / REVIEW


def _exchange(folder: BatchFolder, index: BatchIndex) -> None:
    """Hand new fits to the review, and rewrite each image whose cases differ there."""
    review = open_project(_review_path(folder))
    given, conflicts = hand_over(review, index.template, read_results(folder, index))
    template, images = review.template or index.template, cases_by_image(review)
    revisions = {name: summary.revision for name, summary in review.summaries().items()}
    edited = digest(plain(template)) if plain(template) != plain(index.template) else ""
    for result in read_results(folder, index):
        cases = sorted(images.get(result.name, []), key=lambda case: (case.plane, case.specimen))
        state = edited, [(_facts(case), revisions.get(case.id)) for case in cases]
        as_given = "", [(_facts(fit.info), given.revisions.get(fit.info.id, "")) for fit in result.fits]
        stamp = "" if state == as_given else digest(state)
        if result.fits and stamp != result.stamp and result.name not in conflicts:
            if index.settled:
                write_index(folder, index := replace(index, settled=False))
            unchanged = {case.id for case in cases if given.revisions.get(case.id, "") == revisions.get(case.id)}
            fits = {fit.info.id: fit for fit in result.fits if fit.info.id in unchanged}
            own = [_result(template, review.case(case.id), fits.get(case.id)) for case in cases]
            places = cases[0].image.places(review.path) if cases else []
            path = places[0] if places else Path(result.path)
            _rewrite(folder, template, replace(result, corrected=own if stamp else None, stamp=stamp), path)
    if conflicts:
        case_id = next(iter(conflicts.values()))
        cause = f"its case {case_id!r} was outlined on another image, or other planes, than these results have"
        raise InputError(f"{review.path}: {cause}; open this project and remove the case, or move the project away")


def _keep_corrections(folder: BatchFolder, index: BatchIndex) -> None:
    """With the review gone, its corrections become the batch's own results, if they are on the batch's template."""
    for result in read_results(folder, index):
        if result.stamp:
            fit = all(len(case.landmarks) in (0, index.template.n_landmarks) for case in result.cases)
            kept = replace(result, fits=list(result.cases if fit else result.fits), corrected=None, stamp="")
            _rewrite(folder, index.template, kept, Path(result.path))


def _facts(case: CaseInfo) -> list[object]:
    return [case.id, *(getattr(case, name) for group in FACTS for name in group)]


def _result(template: Template, case: Case, fit: CaseResult | None) -> CaseResult:
    """A case of the review as a row. `fit` is the batch's, if nobody has changed the case's outline or status."""
    annotation = case.annotation or Annotation({})
    shape = None if case.status in ("absent", "excluded") else finished_shape(template, annotation)
    landmarks = [] if shape is None else shape.tolist()
    if fit is not None and fit.landmarks and not landmarks:
        return replace(
            fit,
            info=case.info,
            status="review",
            reasons=("the review's parts have changed since",),
            landmarks=[],
            errors=[],
        )
    if fit is not None:
        same = len(fit.landmarks) == len(landmarks) and fit.info.pixel_size == case.pixel_size
        return replace(fit, info=case.info, landmarks=landmarks, errors=fit.errors if same else [])
    result = CaseResult(case.info, "review", annotation.confidence, landmarks=landmarks, origin=annotation.origin)
    result = replace(result, voxels=voxels_of(annotation))
    if case.replaceable and case.annotation:
        result = replace(result, reasons=annotation.reasons)
        if not annotation.outlines:
            return replace(result, status="absent")
        return replace(result, status="ok") if (annotation.confidence or 0) >= REVIEW_BELOW else result
    if case.status in ("absent", "excluded"):
        return replace(result, status=case.status, reviewed=case.status)
    if case.status == "accepted" and landmarks:
        return replace(result, status="ok", reviewed="accepted")
    return replace(
        result, reviewed="draft", reasons=("its outline is not " + ("accepted" if landmarks else "finished"),)
    )


def _rewrite(folder: BatchFolder, template: Template, result: ImageResult, path: Path) -> None:
    """Write an image's files from its current outlines. If that fails, its rows are current and say so."""

    def with_pixels(image: ImageFile | None) -> ImageResult:
        cases = [described(template, one, image.pixels[one.info.plane] if image else None) for one in result.cases]
        current = replace(result, fits=cases) if result.corrected is None else replace(result, corrected=cases)
        return replace(current, cause="")

    try:
        if fingerprint(path) != result.fingerprint:
            raise InputError(f"{path}: has changed")
        image = read_image(path).sliced(result.fits[0].info.slice_axis if result.fits else 0)
        publish(folder, template, with_pixels(image), image.info, key=None)
    except InputError as error:
        cause = f"its landmarks and masks are out of date: {error}"
        folder.note(result.name, plain(replace(with_pixels(None), cause=cause, stamp="out of date")))
