"""Filling a project's unfinished cases with a model's proposals."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.core.progress import Progress, silent
from napari_asm.core.scoring.overlap import match_objects
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import REVIEW_BELOW, Fit, Start
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.threads import map_threads, serial_blas
from napari_asm.io.files import PathLike
from napari_asm.io.images.info import Plane
from napari_asm.io.model.file import load_model
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project, as_project
from napari_asm.workflows.organ_ends import BEYOND_THE_ENDS, PlaneFit, follow_the_organ
from napari_asm.workflows.train import by_plane, finished_shape

Objects = Literal["one", "all"]
NOTHING_FOUND = "no object was found"
_Outcome = tuple[Case, Annotation | InputError, bool]
"""A case, what the model made of it, and whether that is a further specimen on the case's plane."""


@dataclass(frozen=True)
class Proposals:
    """What `propose` or `propagate` did.

    Attributes
    ----------
    proposed : list of str
        The cases that got a proposal.
    failed : dict of str to str
        The cause for each case that could not get one.
    absent : list of str
        Those of `proposed` whose proposal is that the object is not there.
    """

    proposed: list[str]
    failed: dict[str, str]
    absent: list[str]


def propose(
    project: Project | PathLike,
    model: Model | PathLike,
    case_ids: Iterable[str] | None = None,
    *,
    objects: Objects | None = None,
    progress: Progress = silent,
    on_case: Callable[[Case], object] | None = None,
) -> Proposals:
    """Fit a project's cases, and save the fits as proposals. Cases that a person has worked on are left alone.

    In a stack, a proposal stays if the model prefers it to a new search. The object is followed from slice to
    slice, and planes beyond its ends are proposed as absent.

    Parameters
    ----------
    project : Project or path
        Where the cases are.
    model : Model or path
        The model, whose template must be the project's.
    case_ids : iterable of str, optional
        The cases to fit; all by default.
    objects : {"one", "all"}, optional
        With "all", each further object on a case's image becomes a new case. That is the default if a training
        image held several. With "one", a case that shares its image is searched for from its earlier proposal.
    progress : callable, optional
        Called with a message and the fraction done.
    on_case : callable, optional
        Called with each case as it is saved.

    Returns
    -------
    Proposals

    Raises
    ------
    InputError
        If the model is not for this project, or a case does not exist.
    """
    project, model = opened_together(project, model)
    find_all, planes = wants_all(model.several, objects), by_plane(project.cases())
    chosen = set(project.case_ids if case_ids is None else (project.described(name).id for name in case_ids))
    asked = chosen if objects == "all" else set()  # finished planes too may hold further specimens
    waiting = [
        plane
        for plane in planes.values()
        if any(
            case.id in chosen if case.replaceable else case.id in asked and case.status == "accepted" for case in plane
        )
    ]
    waiting.sort(key=lambda plane: plane[0].image.relative if plane[0].plane else "")

    def fit(plane: Sequence[Case]) -> list[_Outcome]:
        own = [case for case in plane if case.id in chosen and case.replaceable]
        if not find_all:
            return [(case, _one_object(project, model, case), False) for case in own]
        try:
            return list(_every_object(project, model, plane, own))
        except InputError as error:
            return [(case, error, False) for case in own or plane[:1]]

    def reported(outcomes: Iterable[list[_Outcome]]) -> Iterator[_Outcome]:
        for done, own in enumerate(outcomes, 1):
            yield from own
            progress(f"Proposed {done} of {len(waiting)}", done / len(waiting))

    result = Proposals([], {}, [])
    with serial_blas, closing(map_threads(fit, waiting, 1 if model.ndim == 3 else None)) as outcomes:
        for stack, own in groupby(reported(outcomes), key=lambda outcome: _stack_of(outcome[0])):
            for case, annotation, is_new in _with_ends(project, model, list(own), find_all) if stack else own:
                if isinstance(annotation, InputError):
                    result.failed[case.id] = str(annotation)
                    continue
                saved = save_proposal(project, project.add_specimen(case) if is_new else case, annotation, result)
                if saved and on_case:
                    on_case(saved)
    return result


def fit_case(project: Project, model: Model, case: Case, start: Start | None = None) -> Fit:
    """Fit one case. Without a `start`, one that shares its image with other specimens starts from its own outline."""
    _check_dimensions(model, case)
    if start is None and len(project.cases_on_plane(case)) > 1:
        start = finished_shape(model.template, case.annotation)
        if start is None:
            raise InputError(f"case {case.id!r} shares its image with another; click on its specimen")
    return model.fit(project.load_plane(case), case.search_size, start=start, direction=case.direction)


def proposal_of(fit: Fit) -> Annotation:
    """A fit as an annotation that is the model's own."""
    outlines = Annotation.from_shape(fit.template, fit.landmarks).outlines
    return Annotation(outlines, "proposal", fit.confidence, reasons=tuple(fit.reasons))


def absence(reason: str) -> Annotation:
    """The proposal that the object is not there."""
    return Annotation({}, "proposal", 0.0, reasons=(reason,))


def save_proposal(project: Project, case: Case, annotation: Annotation, tally: Proposals) -> Case | None:
    """Save and count a proposal, unless the case has changed since it was read."""
    if saved := project.save_if_unchanged(case.annotated(annotation, "proposed")):
        tally.proposed.append(case.id)
        if not annotation.outlines:
            tally.absent.append(case.id)
    return saved


def opened_together(project: Project | PathLike, model: Model | PathLike) -> tuple[Project, Model]:
    """The project, and a model whose fits it can take. A project with no template gets the model's."""
    project, model = as_project(project), as_model(model)
    if project.template is None:
        project.set_template(model.template)
    elif not project.template.same_landmarks(model.template):
        raise InputError(f"{project.path}: its template is not the model's; train the model on this project again")
    return project, model


def as_model(model: Model | PathLike) -> Model:
    """The model, or that in the file."""
    return model if isinstance(model, Model) else load_model(model)


def wants_all(several: bool, objects: str | None) -> bool:
    """Whether every object in an image is to be found. By default it is if a training image held `several`."""
    if objects not in (None, "one", "all"):
        raise InputError(f"objects must be one or all, not {objects!r}")
    return several if objects is None else objects == "all"


def stack_cases(project: Project, case: Case) -> list[Case]:
    """The cases, without their annotations, on all planes or frames of the case's stack."""
    own = case.slice_axis, case.channel, case.volume
    return [other for other in project.cases_on(case.image) if (other.slice_axis, other.channel, other.volume) == own]


def _check_dimensions(model: Model, case: Case) -> None:
    if case.volume != (model.ndim == 3):
        kinds = ("a volume", "planes") if case.volume else ("a plane", "volumes")
        raise InputError("case {!r} is {}, and the model fits {}".format(case.id, *kinds))


def _stack_of(case: Case) -> object:
    """What the planes of one stack share, or None for any other case."""
    return (case.image.relative, case.slice_axis, case.channel) if case.plane and not case.volume else None


def _one_object(project: Project, model: Model, case: Case) -> Annotation | InputError:
    """A new fit, or the earlier proposal if this model prefers it: that may have come from a click or a neighbour."""
    try:
        fit, earlier = fit_case(project, model, case), case.annotation
        in_doubt = _stack_of(case) or fit.confidence < REVIEW_BELOW
        if in_doubt and earlier and (earlier.confidence or 0) > fit.confidence:
            shape = finished_shape(model.template, earlier)
            if shape is not None:
                fit = max(fit, model.resume(fit.state.source, shape, case.search_size), key=lambda one: one.confidence)
    except InputError as error:
        return error
    return proposal_of(fit)


def _every_object(project: Project, model: Model, plane: Sequence[Case], own: Sequence[Case]) -> Iterator[_Outcome]:
    """An object that has an outline keeps its case. The others fill the cases that have none, and then new ones."""
    first = plane[0]
    _check_dimensions(model, first)
    fits = model.fit_all(project.load_plane(first), first.search_size, direction=first.direction)
    shapes = {case: shape for case in plane if (shape := finished_shape(model.template, case.annotation)) is not None}
    pairs = match_objects(model.template, [fit.landmarks for fit in fits], list(shapes.values()))
    matched = {list(shapes)[known]: fits[found] for found, known in pairs}
    others = (fit for fit in fits if fit not in matched.values())
    for case in own:
        if case in shapes:
            yield case, proposal_of(matched.get(case) or fit_case(project, model, case, shapes[case])), False
        else:
            fit = next(others, None)
            yield case, proposal_of(fit) if fit else absence(NOTHING_FOUND), False
    yield from ((first, proposal_of(fit), True) for fit in others)


def _with_ends(project: Project, model: Model, outcomes: Sequence[_Outcome], find_all: bool) -> Iterator[_Outcome]:
    """One stack's outcomes, with its object followed from slice to slice, and absence beyond its ends."""
    fresh = {case.plane: case for case, annotation, _ in outcomes if isinstance(annotation, Annotation)}
    changes = {}

    def carry(plane: Plane, start: Array) -> PlaneFit:
        fit = fit_case(project, model, fresh.get(plane) or next(c for c in cases if c.plane == plane), start)
        return PlaneFit(fit.landmarks, fit.confidence, proposal_of(fit))

    if fresh:
        cases = [project.case(case.id) for case in stack_cases(project, outcomes[0][0])]
        standing = [case for case in cases if not case.replaceable or case.plane not in fresh]
        standing += [case.annotated(own, "proposed") for case, own, _ in outcomes if isinstance(own, Annotation)]
        known = [(case.plane, own) for case in standing if (own := _found(model, case))]
        best = {plane: max(own, key=lambda one: one.confidence) for plane, own in grouped(known).items()}
        several = find_all or len(known) > len(best)
        changes = follow_the_organ(model.template, project.read_image(cases[0]), best, None if several else carry)
    for case, annotation, is_new in outcomes:
        if case.plane not in changes or isinstance(annotation, InputError):
            yield case, annotation, is_new
        elif not is_new:
            yield case, change.result if (change := changes[case.plane]) else absence(BEYOND_THE_ENDS), False


def _found(model: Model, case: Case) -> PlaneFit | None:
    """What a case says for the object's being on its plane, if anything."""
    shape = finished_shape(model.template, case.annotation)
    if case.status == "absent":
        return PlaneFit(None, -math.inf)
    if case.replaceable:
        return PlaneFit(shape, case.annotation.confidence or 0.0) if case.annotation else None
    return PlaneFit(None, 0.0) if shape is None or case.status == "excluded" else PlaneFit(shape, math.inf)
