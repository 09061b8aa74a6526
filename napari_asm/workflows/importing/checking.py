"""The one check, for every format, that specimens sit on their images."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from napari_asm.core.arrays import Array
from napari_asm.core.ingest.infer_template import Ingested
from napari_asm.core.ingest.orientation import Finding, Orientation
from napari_asm.core.ingest.placement import IN_UNITS, crowd_a_corner, inside
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.template import Template
from napari_asm.io.project.case import Case
from napari_asm.workflows.importing.orienting import (
    Overlay,
    find_orientations,
    oriented,
    others_fit_better,
    with_finding,
)

Inferred = tuple[Template | None, list[Ingested]]
Infer = Callable[[Sequence[Specimen]], Inferred]


@dataclass(frozen=True, eq=False)
class Assignment:
    """A specimen with its case, the file that it came from, its image's pixels, and what shares its conventions.

    On a photograph that viewers turn, `from_stored` corrects points that were set on the stored pixels.
    """

    case: Case
    specimen: Specimen
    source: str = ""
    load: Callable[[], Array] | None = None
    group: Hashable = None
    from_stored: Array | None = None


def checked(
    assignments: Sequence[Assignment], infer: Infer, orientation: Orientation | None, trusted: Sequence[Overlay]
) -> tuple[list[Specimen], Inferred]:
    """The specimens, corrected or doubted where they do not fit their images, and what `infer` makes of them."""
    specimens = [replace(a.specimen, pixel_size=a.case.search_size, direction=a.case.direction) for a in assignments]
    if orientation not in (None, "as-is"):
        specimens = [oriented(s, orientation, a.from_stored) for a, s in zip(assignments, specimens, strict=True)]
    elif crowd_a_corner([one.span for one in specimens], [one.image_size or () for one in specimens]):
        specimens = [one.doubted(f"all specimens lie in a corner of their images; {IN_UNITS}") for one in specimens]
    inferred = infer(specimens)
    if orientation is None and inferred[0] is not None and inferred[0].ndim == 2:
        for check in (_on_stored_pixels, _flipped_or_turned, _in_units):
            if changed := check(_Evidence(assignments, specimens, _overlays(assignments, inferred), infer, trusted)):
                specimens, inferred = changed, infer(changed)
    return specimens, inferred


def is_finished(annotation: Annotation) -> bool:
    """Whether every outline has its landmarks."""
    return all(outline.landmarks is not None for outline in annotation.outlines.values())


@dataclass(frozen=True, eq=False)
class _Evidence:
    assignments: Sequence[Assignment]
    specimens: Sequence[Specimen]
    overlays: Sequence[Overlay | None]
    infer: Infer
    trusted: Sequence[Overlay]

    def prefers(self, others: Sequence[Overlay | None], changed: Sequence[bool]) -> bool:
        """Whether the `changed` specimens fit better as the other overlays."""
        triples = zip(self.overlays, others, changed, strict=True)
        pairs = [(given, replace(other, suspect=differs)) for given, other, differs in triples if given and other]
        return others_fit_better([*pairs, *((one, one) for one in self.trusted)])


def _overlays(assignments: Sequence[Assignment], inferred: Inferred) -> list[Overlay | None]:
    template, results = inferred
    return [
        Overlay(one.load, result.annotation.shape(template), one.group, bool(result.doubts))
        if template and one.load and result.annotation and is_finished(result.annotation)
        else None
        for one, result in zip(assignments, results, strict=True)
    ]


def _on_stored_pixels(evidence: _Evidence) -> list[Specimen] | None:
    """A tool that ignores EXIF does so for all photographs, however each is turned, so they are judged together."""
    pairs = list(zip(evidence.specimens, (one.from_stored for one in evidence.assignments), strict=True))
    changed = [matrix is not None for _, matrix in pairs]
    if not any(changed):
        return None
    stored = [oriented(specimen, "stored", matrix) for specimen, matrix in pairs]
    agrees = evidence.prefers(_overlays(evidence.assignments, evidence.infer(stored)), changed)
    is_inside = [
        all(inside(one.span, one.image_size or ()).all() for one in own) for own in (evidence.specimens, stored)
    ]
    if not agrees and is_inside != [False, True]:
        return None
    finding = Finding("stored", agrees and len(pairs) + len(evidence.trusted) >= 3)
    return [one if matrix is None else with_finding(one, finding, matrix) for one, matrix in pairs]


def _flipped_or_turned(evidence: _Evidence) -> list[Specimen] | None:
    overlays = evidence.overlays
    found = find_orientations(list(filter(None, overlays)), evidence.trusted) if any(overlays) else {}
    findings = (found.get(overlay) if overlay else None for overlay in overlays)
    return list(map(with_finding, evidence.specimens, findings)) if found else None


def _in_units(evidence: _Evidence) -> list[Specimen] | None:
    """Points on calibrated images that fit better as millimetres are held, as other scales might fit too."""
    scaled, changed = [], []
    for specimen, overlay in zip(evidence.specimens, evidence.overlays, strict=True):
        size = specimen.pixel_size or (1.0, 1.0)
        changed.append(size != (1.0, 1.0) and not any(trace.dense for trace in specimen.traces))
        scaled.append(replace(overlay, shape=overlay.shape / size) if overlay and changed[-1] else overlay)
        if changed[-1] and not inside(specimen.span / size, specimen.image_size or ()).all():
            return None
    if not evidence.prefers(scaled, changed):
        return None
    doubt = f"it fits the image better in the unit of its pixel size; {IN_UNITS}"
    return [one.doubted(doubt) if differs else one for one, differs in zip(evidence.specimens, changed, strict=True)]
