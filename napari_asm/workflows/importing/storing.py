"""Deciding what each specimen does to its case, and saving that."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.infer_template import Ingested, TemplateOptions, infer_template
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.progress import Progress
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.template import Template
from napari_asm.io.project.case import MAIN_OBSERVER, Case
from napari_asm.io.project.store import Project
from napari_asm.workflows.importing.summary import Entry, Outcome

MOST_KNOWN = 200
"""How many of a project's accepted shapes the new ones are compared with."""


@dataclass(frozen=True)
class Policy:
    observer: str = MAIN_OBSERVER
    replace: bool = False
    accept_all: bool = False


@dataclass(frozen=True, eq=False)
class Arrival:
    case: Case
    specimen: Specimen
    source: str


@dataclass(frozen=True, eq=False)
class Decision:
    """`case` is the case as it is to be saved, if it changes."""

    entry: Entry
    arrival: Arrival
    case: Case | None = None


def decide(
    project: Project | None, arrivals: Sequence[Arrival], options: TemplateOptions, policy: Policy
) -> tuple[Template | None, list[Decision]]:
    template = project.template if project is not None else None
    if not arrivals:
        return template, []
    specimens = [replace(arrival.specimen, pixel_size=arrival.case.pixel_size) for arrival in arrivals]
    template, results = infer_template(
        specimens, options, template, list(_known_shapes(project)) if project is not None else []
    )
    return template, [_decision(arrival, result, policy) for arrival, result in zip(arrivals, results, strict=True)]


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
            if decision.case.revision != decision.arrival.case.revision:
                project.save_case(decision.case)
            elif project.save_if_unchanged(decision.case) is None:
                decision = Decision(replace(decision.entry, outcome="kept", remarks=()), decision.arrival)
        saved.append(decision)
    progress("Saving the project", 1.0)
    if new or template != project.template:
        project.add_cases(new.values(), template)
    return saved


def _known_shapes(project: Project) -> Iterator[Array]:
    accepted = [case_id for case_id, summary in project.summaries().items() if summary.status == "accepted"]
    for case in map(project.case, sorted(accepted)[:: max(len(accepted) // MOST_KNOWN, 1)]):
        if case.annotation and project.template:
            with suppress(InputError):  # drawn for an earlier template
                yield case.annotation.shape(project.template), case.pixel_size, None


def _decision(arrival: Arrival, result: Ingested, policy: Policy) -> Decision:
    case, main = arrival.case, policy.observer == MAIN_OBSERVER
    old, held = case.annotations.get(policy.observer), bool(result.doubts) and not policy.accept_all

    def decided(outcome: Outcome, remarks: Sequence[str] = (), saved: Case | None = None) -> Decision:
        return Decision(Entry(outcome, case.id, arrival.source, tuple(remarks)), arrival, saved)

    if result.annotation is None:
        return decided("skipped", [result.refusal or ""])
    if old is not None and not (main and case.summary.untouched):
        if _same(old, result.annotation) and not (main and case.status != "accepted" and policy.accept_all):
            return decided("unchanged")
        if not policy.replace and not _same(old, result.annotation):
            return decided("kept")
        case = replace(case, revision="")  # as if from another window, which keeps the old one under conflicts/
    if held and not main:
        return decided("skipped", [*result.doubts, "give --accept-all to import it anyway"])
    unfinished = any(outline.landmarks is None for outline in result.annotation.outlines.values())
    held |= unfinished
    status = ("proposed" if held else "accepted") if main else case.status
    saved = case.annotated(result.annotation, status, policy.observer)
    return decided("held" if held else "imported", [*result.doubts, *result.notes], saved)


def _same(old: Annotation, new: Annotation) -> bool:
    """Whether they were drawn alike. A contour's fixed landmarks may have been proposed or moved since."""

    def drawn(annotation: Annotation) -> list[Array]:
        return [one.contour if len(one.contour) else one.fixed for _, one in sorted(annotation.outlines.items())]

    return set(old.outlines) == set(new.outlines) and all(
        a.shape == b.shape and np.allclose(a, b, rtol=0, atol=1e-3, equal_nan=True)
        for a, b in zip(drawn(old), drawn(new), strict=True)
    )
