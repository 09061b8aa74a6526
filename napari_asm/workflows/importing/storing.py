"""Deciding what each specimen does to its case, and saving that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from napari_asm.core.errors import mention
from napari_asm.core.ingest.infer_template import Ingested, TemplateOptions, infer_template
from napari_asm.core.ingest.orientation import Orientation
from napari_asm.core.ingest.placement import inside
from napari_asm.core.progress import Progress, silent
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.core.shapes.template import Template
from napari_asm.io.project.case import MAIN_OBSERVER, Case
from napari_asm.io.project.store import Project
from napari_asm.workflows.importing.checking import Assignment, checked, is_finished
from napari_asm.workflows.importing.orienting import Overlay
from napari_asm.workflows.importing.summary import Entry, Outcome
from napari_asm.workflows.reference_shapes import reference_shapes

OWN_OUTPUT = "it is a model's own output, which nobody has checked"


@dataclass(frozen=True)
class StoreOptions:
    """Whose annotations they are, and what the user has settled. With no `orientation`, the images decide."""

    observer: str = MAIN_OBSERVER
    replace: bool = False
    accept_all: bool = False
    orientation: Orientation | None = "as-is"


@dataclass(frozen=True, eq=False)
class Decision:
    """What becomes of an assignment. `case` is the case as it is to be saved, if it changes."""

    entry: Entry
    assignment: Assignment
    case: Case | None = None


def decide(
    project: Project | None,
    assignments: Sequence[Assignment],
    template_options: TemplateOptions,
    options: StoreOptions,
    progress: Progress = silent,
) -> tuple[Template | None, list[Decision]]:
    """The project's template after the import, and what becomes of each specimen. Nothing is written."""
    given = project.template if project is not None else None
    if not assignments:
        return given, []
    shapes = reference_shapes(project) if project is not None else {}
    known = [(shape, case.search_size, case.direction) for case, shape in shapes.items()]
    accepted = ((case, shape) for case, shape in shapes.items() if case.status == "accepted")
    trusted = [Overlay(partial(project.load_plane, case), shape) for case, shape in accepted if project]
    infer = partial(infer_template, options=template_options, template=given, known=known, progress=progress)
    specimens, (template, results) = checked(assignments, infer, options.orientation, trusted)
    assignments = [replace(one, specimen=specimen) for one, specimen in zip(assignments, specimens, strict=True)]
    return template, [_decision(one, result, options) for one, result in zip(assignments, results, strict=True)]


def store(
    project: Project,
    template: Template | None,
    new: Mapping[str, Case],
    decisions: Sequence[Decision],
    progress: Progress,
) -> list[Decision]:
    """Save the cases that exist one by one, then the new ones with the template at once.

    The template comes last, so an import that is killed and run again derives it anew from the same specimens.
    """
    new, saved = dict(new), []
    for number, decision in enumerate(decisions):
        if decision.case and decision.case.id in new:
            new[decision.case.id] = decision.case
        elif decision.case:
            progress(f"Saving {decision.case.id}", number / len(decisions))
            if decision.case.revision != decision.assignment.case.revision:
                project.save_case(decision.case)
            elif project.save_if_unchanged(decision.case) is None:
                decision = Decision(replace(decision.entry, outcome="kept", remarks=()), decision.assignment)
        saved.append(decision)
    progress("Saving the project", 1.0)
    if new or template != project.template:
        project.add_cases(new.values(), template)
    return saved


def _decision(assignment: Assignment, result: Ingested, options: StoreOptions) -> Decision:
    case, specimen, new = assignment.case, assignment.specimen, result.annotation
    old, is_main = case.summary_of(options.observer), options.observer == MAIN_OBSERVER

    def decided(outcome: Outcome, remarks: Sequence[str] = (), saved: Case | None = None) -> Decision:
        return Decision(Entry(outcome, case.id, assignment.source, tuple(remarks)), assignment, saved)

    if new is None:
        return decided("skipped", [result.refusal or ""])
    if (size := specimen.image_size) and not inside(specimen.span, size).any():
        return decided(
            "skipped", [f"all its points lie outside the image of {' x '.join(map(str, size[::-1]))} pixels"]
        )
    doubts = [*result.doubts, OWN_OUTPUT] if new.origin == "proposal" else list(result.doubts)
    held = (bool(doubts) and not options.accept_all) or not is_finished(new)
    if not old.replaceable:
        same = options.observer in case.annotations and _same(case.annotations[options.observer], new)
        is_waiting = old.status == "proposed" and old.origin == "imported"
        if same and not (is_waiting and not held):
            return decided("unchanged")
        if not same and not options.replace and not (is_waiting and options.orientation and not held):
            return decided("kept")
        case = replace(case, revision="")  # as if from another window, which keeps the old one under conflicts/
    if held and not is_main:
        return decided("skipped", [*doubts, f"{mention('accept_all')} imports it anyway"])
    saved = case.annotated(new, "proposed" if held else "accepted", options.observer)
    return decided("held" if held else "imported", [*doubts, *result.notes], saved)


def _same(old: Annotation, new: Annotation) -> bool:
    """Whether they were drawn alike. A contour's fixed landmarks may have been proposed or moved since."""

    def alike(first: Outline, second: Outline) -> bool:
        a, b = (one.contour if len(one.contour) else one.fixed for one in (first, second))
        same_points = len(a) == len(b) and np.allclose(a.ravel(), b.ravel(), rtol=0, atol=1e-3, equal_nan=True)
        return same_points and first.voxels == second.voxels

    return set(old.outlines) == set(new.outlines) and all(alike(old.outlines[n], new.outlines[n]) for n in old.outlines)
