"""Handing a batch's fits to its review as proposals, without undoing anything that a person did there."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.template import Template
from napari_asm.io.files import write_atomic
from napari_asm.io.project.case import Case, CaseInfo
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.io.project.store import Project
from napari_asm.workflows.segment.records import CaseResult, ImageResult, digest, plain, read_json

GIVEN = "from-batch.json"
FACTS = (("pixel_size", "unit", "slice_spacing"), ("subject",), ("attributes",))
"""What a later run may change of a case, in groups that change together."""


@dataclass
class Given:
    """What the review was last given, so that a change is known to be either the batch's or a person's.

    `fits` holds a digest for each image, `paths` where it was, and `facts` for each case one of each group of
    `FACTS`. `revisions` names the saved version of each case that still was the batch's fit.
    """

    template: str = ""
    fits: dict[str, str] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    facts: dict[str, list[str]] = field(default_factory=dict)
    revisions: dict[str, str] = field(default_factory=dict)


def cases_by_image(review: Project) -> dict[str, list[Case]]:
    """The review's cases, without their annotations, by their image's name."""
    return grouped((case.image_name, case) for case in map(review.described, review.case_ids))


def hand_over(review: Project, template: Template, results: Iterable[ImageResult]) -> tuple[Given, dict[str, str]]:
    """Give the review what the batch has changed since last time. A plane that a person worked on keeps its cases.

    Also returns, for each image that is left as it was because a person worked on other pixels, one such case.
    """
    given = read_json(review.path / GIVEN, Given) or Given()
    before, known = plain(given), cases_by_image(review)
    if given.template != (new_template := digest(plain(template))):
        _adopt_template(review, template)
    changes, gone = _Changes(review, template, given), dict.fromkeys(given.fits)
    for result in results:
        gone.pop(result.name, None)
        changes.take(result, known.get(result.name, []))
    for name in gone:
        changes.take(ImageResult(name, ""), known.get(name, []))
    changes.save()
    given.template = new_template
    if plain(given) != before:
        write_atomic(review.path / GIVEN, json.dumps(plain(given)))
    return given, changes.conflicts


def _adopt_template(review: Project, template: Template) -> None:
    """The review's own named measurements stay, where the new template has their places."""
    old = review.template or template
    fits = old.same_parts(template) if template.ndim == 2 else old == template
    if not fits and not all(summary.replaceable for summary in review.summaries().values()):
        raise InputError(f"{review.path}: has another template than these results; move it away")
    with suppress(InputError):
        for measurement in old.with_parts(template.parts).measurements:
            if measurement.name not in {one.name for one in template.measurements}:
                template = template.with_measurement(measurement)
    review.set_template(template)


class _Changes:
    """The changes to the review's list of cases, gathered so that it is rewritten only once for each kind."""

    def __init__(self, review: Project, template: Template, given: Given) -> None:
        self.review, self.given, self.template = review, given, template
        self.conflicts: dict[str, str] = {}
        self._added: list[Case] = []
        self._described: list[CaseInfo] = []
        self._removed: list[str] = []

    def take(self, result: ImageResult, known: Sequence[Case]) -> None:
        """Note what one image's result changes."""
        fits = digest([(result.fingerprint, fit.info.id, fit.landmarks) for fit in result.fits])
        facts = {fit.info.id: _digests(fit.info) for fit in result.fits}
        refitted, moved = fits != self.given.fits.get(result.name), result.path != self.given.paths.get(result.name)
        if not (refitted or moved) and facts.items() <= self.given.facts.items():
            return
        image = ImageRef.to(Path(result.path), self.review.path, result.fingerprint)
        new = {fit.info.id: self._case(fit, image) for fit in result.fits}
        on_plane = {_place(case): case for case in new.values()}
        cases = [self.review.case(case.id) for case in known]
        worked = {_place(case) for case in cases if not case.replaceable or len(case.annotations) > 1 or case.note}
        if new and (lost := [case.id for case in cases if _place(case) in worked - set(on_plane)]):
            self.conflicts[result.name] = lost[0]
            return
        for case in cases:
            fresh = new.pop(case.id, None)
            if refitted:
                self.given.revisions.pop(case.id, None)
            if refitted and _place(case) not in worked:
                if fresh is None or _place(fresh) != _place(case):
                    self._removed.append(case.id)
                    new |= {case.id: fresh} if fresh else {}
                    continue
                if saved := self.review.save_if_unchanged(case.annotated(fresh.annotation, fresh.status)):
                    self.given.revisions[case.id] = saved.revision
            if source := on_plane.get(_place(case)):
                self._described.append(replace(case, image=image, **self._new_facts(case, source)))
                facts.setdefault(case.id, facts[source.id])
        self._added += [case for case in new.values() if refitted and _place(case) not in worked]
        self.given.fits[result.name] = fits
        self.given.paths[result.name] = result.path
        self.given.facts |= facts

    def save(self) -> None:
        """Change the review."""
        if self._removed:
            self.review.remove_cases(self._removed)
        if self._described:
            self.review.describe_cases(self._described)
        if self._added:
            self.review.add_cases(self._added)
            summaries = self.review.summaries()
            self.given.revisions |= {case.id: summaries[case.id].revision for case in self._added}

    def _new_facts(self, case: CaseInfo, source: CaseInfo) -> dict[str, Any]:
        """The batch's facts, but for those that a person has changed in the review."""
        own = _digests(case)
        given = self.given.facts.get(case.id) or self.given.facts.get(source.id, own)
        groups = (group for group, now, before in zip(FACTS, own, given, strict=True) if now == before)
        return {name: getattr(source, name) for group in groups for name in group}

    def _case(self, fit: CaseResult, image: ImageRef) -> Case:
        """The fit as a proposal, under the names that its parts have in the review."""
        outlines = Annotation.from_shape(self.template, fit.shape).outlines if fit.landmarks else {}
        names = [part.name for part in (self.review.template or self.template).parts]
        renamed = dict(
            zip((n for n in outlines if n not in names), (n for n in names if n not in outlines), strict=False)
        )
        outlines = {renamed.get(name, name): outline for name, outline in outlines.items()}
        annotation = Annotation(outlines, fit.origin, fit.confidence, reasons=fit.reasons)
        return Case.of(replace(fit.info, image=image)).annotated(annotation, fit.reviewed or "proposed")


def _place(case: CaseInfo) -> tuple[object, ...]:
    """A plane or volume by its pixels, wherever its file is now."""
    return case.image.fingerprint, *case.place[1:]


def _digests(case: CaseInfo) -> list[str]:
    return [digest([getattr(case, name) for name in group]) for group in FACTS]
