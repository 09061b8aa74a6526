"""Pairing two readers' outlines of the same cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from napari_asm.core.arrays import Array
from napari_asm.core.progress import Progress
from napari_asm.core.shapes.template import Template
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project
from napari_asm.workflows.evaluate.scores import CaseScore, score_case
from napari_asm.workflows.measure.notes import note_on
from napari_asm.workflows.train import finished_shape, voxels_of


@dataclass(eq=False)
class Readings:
    """The `second` reader's scored outlines, the `first`'s of the same cases, and the other cases by the cause."""

    first: list[Array] = field(default_factory=list)
    second: list[CaseScore] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        """A sentence for each cause, which names its cases."""
        return [not_compared(names, cause) for cause, names in self.left_out.items()]


def compare_readers(
    project: Project, template: Template, cases: Sequence[Case], first: str, second: str, progress: Progress
) -> Readings:
    """Score the second reader against the first, on every case that both have accepted."""
    readings = Readings()
    for index, case in enumerate(cases):
        progress(f"Comparing {second} with {first}", index / len(cases))
        statuses = {name: case.status_of(name) for name in (first, second)}
        if statuses[second] == "empty":
            continue
        shapes = [finished_shape(template, case.annotations.get(name)) for name in (first, second)]
        if cause := _cause(case, statuses, [shape is not None for shape in shapes]):
            readings.left_out.setdefault(cause, []).append(case.id)
        elif shapes[0] is not None and shapes[1] is not None:
            size = project.image_info(case).volume_shape if case.volume else ()
            own, true = (
                (shapes[1], voxels_of(case.annotations[second])),
                (shapes[0], voxels_of(case.annotations[first])),
            )
            readings.first.append(shapes[0])
            readings.second.append(CaseScore(index, shapes[1], score_case(template, case, size, own, true)))
    return readings


def not_compared(names: Sequence[str], cause: str) -> str:
    """The sentence that says which cases are left out, and why."""
    return note_on(names, f"Not compared, as {cause}")


def _cause(case: Case, statuses: Mapping[str, str], finished: Sequence[bool]) -> str | None:
    if "excluded" in (case.status, *statuses.values()):
        return "they are excluded"
    for (name, status), is_finished in zip(statuses.items(), finished, strict=True):
        if status != "absent" and not (status == "accepted" and is_finished):
            return f"{name} has not accepted a finished outline"
    absent = [name for name, status in statuses.items() if status == "absent"]
    return f"{'both' if absent[1:] else f'only {absent[0]}'} found the object absent" if absent else None
