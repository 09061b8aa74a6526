"""Carrying an outline on to the neighbouring planes of a stack or time series, as the start of their search."""

from collections import deque
from collections.abc import Iterator

from napari_asm.core.arrays import Array
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project


def carry(project: Project, model: Model, source: Case, shape: Array, reach: float, progress: Progress) -> list[str]:
    """Propose on the planes up to `reach` steps away, each starting from the one before it.

    Carrying stops at a plane that a person has worked on. Returns the cases that got a proposal.
    """
    waiting = {case.plane: case.id for case in project.cases_on(source.image) if case.plane != source.plane}
    total, carried, front = len(waiting), [], deque([(source.plane, shape, 0)])
    while front:
        plane, start, distance = front.popleft()
        for neighbour in _neighbours(plane) if distance < reach else ():
            if neighbour in waiting and (case := project.case(waiting.pop(neighbour))).summary.untouched:
                progress(case.id, 1 - len(waiting) / total)
                fit = model.fit(project.load_plane(case), case.pixel_size, start=start)
                proposal = Annotation.from_shape(model.template, fit.landmarks, "proposal", fit.confidence)
                if project.save_if_unchanged(case.annotated(proposal, "proposed")):
                    carried.append(case.id)
                    front.append((neighbour, fit.landmarks, distance + 1))
    return carried


def _neighbours(plane: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    for axis, index in enumerate(plane):
        for step in (1, -1):
            yield (*plane[:axis], index + step, *plane[axis + 1 :])
