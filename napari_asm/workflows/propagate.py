"""Carrying an outline on to the neighbouring planes of a stack or time series, as the start of their search."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.core.scoring.overlap import match_objects
from napari_asm.core.search.model import Model
from napari_asm.core.shapes.template import Template
from napari_asm.io.files import PathLike
from napari_asm.io.images.info import Plane
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project
from napari_asm.workflows.organ_ends import BEYOND_THE_ENDS, DOUBTFUL
from napari_asm.workflows.propose import (
    Proposals,
    absence,
    fit_case,
    opened_together,
    proposal_of,
    save_proposal,
    stack_cases,
)
from napari_asm.workflows.train import finished_shape


def propagate(
    project: Project | PathLike,
    model: Model | PathLike,
    case_ids: str | Iterable[str] | None = None,
    *,
    reach: int | None = None,
    progress: Progress = silent,
) -> Proposals:
    """Carry outlines through their stacks or time series: each plane's search starts from its neighbour's outline.

    Carrying stops at a plane that a person has worked on. From the first slice on which it finds the object
    doubtful, the slices are proposed as absent, unless an accepted one lies further on.

    Parameters
    ----------
    project : Project or path
        Where the stacks are.
    model : Model or path
        The model, whose template must be the project's.
    case_ids : str or iterable of str, optional
        The cases to start from; by default every accepted case in a stack. A plane goes to the nearest of them.
    reach : int, optional
        The most steps to go in each direction; by default to the stack's ends.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    Proposals

    Raises
    ------
    InputError
        If the model is not for this project, or there is no finished outline in a stack to start from.
    """
    project, model = opened_together(project, model)
    if reach is not None and reach < 1:
        raise InputError(f"reach must be 1 or more, not {reach}")
    if case_ids is None:
        sources = [case for case in project.cases() if case.plane and case.status == "accepted"]
    else:
        sources = [project.case(name) for name in ([case_ids] if isinstance(case_ids, str) else case_ids)]
    if not sources:
        raise InputError(f"{project.path}: there is no accepted case in a stack or time series to start from")
    stacks: dict[object, list[tuple[Case, Array]]] = {}
    for case in sources:
        if (shape := finished_shape(model.template, case.annotation)) is None or not case.plane:
            raise InputError(f"{project.path}: case {case.id!r} is not a finished outline in a stack or time series")
        stacks.setdefault((case.image, case.slice_axis, case.channel, case.volume), []).append((case, shape))
    result = Proposals([], {}, [])
    for number, starts in enumerate(stacks.values()):
        own = portion(progress, number / len(stacks), (number + 1) / len(stacks))
        _carry(project, model, starts, reach, result, own)
    return result


def _carry(
    project: Project,
    model: Model,
    starts: Sequence[tuple[Case, Array]],
    reach: int | None,
    result: Proposals,
    progress: Progress,
) -> None:
    """Propose outward from the starts in one stack, breadth first. An object that has ended is carried on as absent."""
    planes = {case.plane: case for case in stack_cases(project, starts[0][0])}
    outlined = [plane for plane, case in planes.items() if project.case(case.id).status == "accepted"]
    has_ends = not starts[0][0].volume and project.image_info(starts[0][0]).is_volume
    done = {case.id for case, _ in starts}
    front = deque((case, shape, False, 0, {case.plane}) for case, shape in starts)
    while front:
        source, shape, ended, distance, visited = front.popleft()
        for plane in _neighbours(source.plane) if reach is None or distance < reach else ():
            step = plane[-1] - source.plane[-1]
            if plane not in planes or plane in visited or (ended and not step):
                continue
            visited.add(plane)
            case = _same_specimen(project, model.template, source, shape, planes[plane])
            if case.id in done or not case.replaceable:
                continue
            progress(f"Carrying on to {case.id}", min(len(done) / len(planes), 1))
            done.add(case.id)
            try:
                fit = None if ended else fit_case(project, model, case, shape)
            except InputError as error:
                result.failed[case.id] = str(error)
                continue
            enclosed = any(one[:-1] == plane[:-1] and (one[-1] - plane[-1]) * step > 0 for one in outlined)
            if fit and fit.confidence < DOUBTFUL and has_ends and step and not enclosed:
                fit = None
            if save_proposal(project, case, proposal_of(fit) if fit else absence(BEYOND_THE_ENDS), result):
                front.append((case, fit.landmarks if fit else shape, fit is None, distance + 1, visited))


def _same_specimen(project: Project, template: Template, source: Case, shape: Array, neighbour: Case) -> Case:
    """The case on the neighbour's plane that is the source's specimen: by its outline, else by its number, else new."""
    cases = [project.case(case.id) for case in project.cases_on_plane(neighbour)]
    if len(cases) == len(project.cases_on_plane(source)) == 1 or all(c.status in ("absent", "excluded") for c in cases):
        return cases[0]
    shapes = {case: own for case in cases if (own := finished_shape(template, case.annotation)) is not None}
    if pairs := match_objects(template, [shape], list(shapes.values())):
        return list(shapes)[pairs[0][1]]
    blank = (case for case in cases if case.specimen == source.specimen and case not in shapes)
    return next(blank, None) or project.add_specimen(neighbour)


def _neighbours(plane: Plane) -> Iterator[Plane]:
    for axis, index in enumerate(plane):
        for step in (1, -1):
            yield (*plane[:axis], index + step, *plane[axis + 1 :])
