"""Filling a project's unfinished cases with a model's proposals."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress, silent
from napari_asm.core.search.model import Model
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.threads import map_threads
from napari_asm.io.files import PathLike
from napari_asm.io.model.file import load_model
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project, open_project
from napari_asm.workflows.parallel.worker_process import one_thread_each


@dataclass(frozen=True)
class Proposals:
    """The cases that got a proposal, and the cause for each that could not."""

    proposed: list[str]
    failed: dict[str, str]


def is_open_to_proposals(case: Case) -> bool:
    """Whether the case holds no work of the user's: nothing, or a proposal that they have not touched."""
    annotation = case.annotation
    if case.status == "accepted" or annotation is None:
        return case.status != "accepted"
    blank = not any(len(outline.contour) or len(outline.fixed) for outline in annotation.outlines.values())
    return blank or (annotation.origin == "proposal" and not annotation.pins)


def propose(
    project: Project | PathLike,
    model: Model | PathLike,
    case_ids: Iterable[str] | None = None,
    *,
    progress: Progress = silent,
    on_case: Callable[[Case], object] | None = None,
) -> Proposals:
    """Fit the given cases, or all, and save the fits as proposals. Cases that the user has worked on are skipped.

    `on_case` is called with each case as it is saved. Where an image holds several specimens, each search starts
    from the case's earlier proposal.
    """
    opened = project if isinstance(project, Project) else open_project(project)
    return _propose(opened, model if isinstance(model, Model) else load_model(model), case_ids, progress, on_case)


def _propose(
    project: Project,
    model: Model,
    case_ids: Iterable[str] | None,
    progress: Progress,
    on_case: Callable[[Case], object] | None,
) -> Proposals:
    if project.template is None:
        project.set_template(model.template)
    elif project.template.landmark_names != model.template.landmark_names:
        raise InputError(f"{project.path}: its template is not the model's; train the model on this project again")
    everything = {case.id: case for case in project.cases()}
    on_plane = Counter((case.image.fingerprint, case.plane) for case in everything.values())
    chosen = everything.values() if case_ids is None else map(project.case, case_ids)
    cases = [case for case in chosen if is_open_to_proposals(case)]

    def fit(case: Case) -> Annotation | InputError:
        try:
            start = None
            if on_plane[case.image.fingerprint, case.plane] > 1:
                if case.annotation is None or case.annotation.origin != "proposal":
                    raise InputError(f"case {case.id!r} shares its image with another; click on its specimen")
                start = case.annotation.shape(model.template)
            found = model.fit(project.load_plane(case), case.pixel_size, start=start)
        except InputError as error:
            return error
        return Annotation.from_shape(model.template, found.landmarks, "proposal", found.confidence)

    result = Proposals([], {})
    with one_thread_each(), closing(map_threads(fit, cases)) as outcomes:  # type: ignore[type-var]
        for done, (case, outcome) in enumerate(zip(cases, outcomes, strict=True), 1):
            if isinstance(outcome, InputError):
                result.failed[case.id] = str(outcome)
            elif saved := project.save_if_unchanged(case.annotated(outcome, "proposed")):
                result.proposed.append(case.id)
                if on_case:
                    on_case(saved)
            progress(f"Proposed {done} of {len(cases)}", done / len(cases))
    return result
