"""From the traces of many specimens to one template and an annotation each."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.correspondence import Correspondence, correspond, correspond_to
from napari_asm.core.ingest.part_names import PartGuess, name_parts
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.core.shapes.contours import signed_area
from napari_asm.core.shapes.template import FEWEST_LANDMARKS, Kind, Part, Template
from napari_asm.core.stats.outliers import FLIPPED, find_oddities, typical_shape

H = TypeVar("H", bound=Hashable)
AGREEMENT = 0.75
"""Contours are taken as corresponding if this share of them have the same number of points."""


@dataclass(frozen=True)
class TemplateOptions:
    """`kinds` overrides the kind of parts by name. `correspond` computes correspondence even for equal counts."""

    kinds: Mapping[str, Kind] = field(default_factory=dict)
    correspond: bool = False
    n_landmarks: int | None = None


@dataclass(frozen=True, eq=False)
class InferredTemplate:
    """An annotation, or the `refusal` that says why there is none. One with `doubts` should not train unseen."""

    annotation: Annotation | None
    notes: tuple[str, ...]
    doubts: tuple[str, ...]
    refusal: str | None


Outlines = dict[PartGuess, Outline]


def assemble(
    specimens: Sequence[Specimen],
    wishes: TemplateOptions,
    template: Template | None = None,
    known: Sequence[Array] = (),
) -> tuple[Template | None, list[InferredTemplate]]:
    """Fit the specimens to `template`, whose accepted shapes so far are `known`, or to one that is made for them."""
    names, drafts = name_parts(specimens, template)
    kinds = {name.casefold(): kind for name, kind in wishes.kinds.items()}
    if unknown := [name for name in wishes.kinds if name.casefold() not in map(str.casefold, names)]:
        raise InputError(f"there is no part {unknown[0]!r}; the parts are: {', '.join(names)}")
    parts, outlines = [], {}
    for number, name in enumerate(names):
        traces = {draft: draft.traces[name] for draft in drafts if name in draft.traces and not draft.refusal}
        if template is not None:
            part, examples = template.parts[number], [shape[template.slices[number]] for shape in known]
            if kinds.get(name.casefold(), part.kind) != part.kind:
                raise InputError(f"the project's part {name!r} is {part.kind}; change its template in the workbench")
            outlines[name] = _outlines(part, traces, wishes.correspond, examples)
        elif made := _new_part(name, kinds.get(name.casefold()), traces, wishes):
            parts.append(made[0])
            outlines[name] = made[1]
    template = template or (Template(tuple(parts)) if parts else None)
    annotations = {draft: _annotation(draft, outlines) for draft in drafts}
    if template is not None:
        _doubt_oddities(template, annotations, specimens, known)
    return template, [
        InferredTemplate(annotations[d], tuple(d.notes), tuple(dict.fromkeys(d.doubts)), d.refusal) for d in drafts
    ]


def _commonest(values: Iterable[H]) -> tuple[H, int]:
    return Counter(values).most_common(1)[0]


def _new_part(
    name: str, kind: Kind | None, traces: dict[PartGuess, Trace], wishes: TemplateOptions
) -> tuple[Part, Outlines] | None:
    if not traces:
        return None
    length, n_alike = _commonest(len(trace.points) for trace in traces.values())
    alike = n_alike >= AGREEMENT * len(traces) and not wishes.correspond
    listed = (
        alike or length < 3 or np.ptp([len(trace.points) for trace in traces.values()]) < 3
    ) and not wishes.correspond
    kind = kind or _commonest(trace.kind for trace in traces.values())[0] or ("points" if listed else "closed")
    if kind == "points":
        part = _loose_part(name, list(traces.values()))
        return part, _outlines(part, traces, False, ())
    given = [trace for trace in traces.values() if len(trace.points) == length and not trace.dense]
    (fixed, names), n_marked = _commonest((trace.fixed, trace.names) for trace in given) if given else (((), ()), 0)
    if (
        alike
        and length >= FEWEST_LANDMARKS[kind]
        and max(n_marked, sum(t.fixed == fixed for t in given)) > len(traces) / 2
    ):
        part = Part(name, kind, length, fixed)
        part = replace(part, names=names) if len(set(names)) == len(part.fixed) == len(names) else part
        outlines = _outlines(part, traces, False, ())
        return replace(part, clockwise=_direction(part, outlines.values())), outlines
    traces = _walkable(name, kind, traces)
    if not traces:
        return None
    found = correspond(name, kind, list(traces.values()), wishes.n_landmarks)
    return found.part, _computed(found, traces)


def _loose_part(name: str, traces: Sequence[Trace]) -> Part:
    """Points that the files name are gathered by name, so that one that a file leaves out is missing there."""
    named = sorted((trace.names for trace in traces if _is_named(trace)), key=len, reverse=True)
    counts = Counter(point for names in named for point in names)
    shared = tuple(point for point, count in counts.items() if count > 1 or len(traces) < 3)
    if shared and sum(set(names) <= set(shared) for names in named) > len(traces) / 2:
        return Part(name, "points", len(shared), names=shared)
    return Part(name, "points", _commonest(len(trace.points) for trace in traces)[0])


def _is_named(trace: Trace) -> bool:
    return len(set(trace.names)) == len(trace.names) == len(trace.points)


def _direction(part: Part, outlines: Iterable[Outline]) -> bool | None:
    directions = {signed_area(outline.contour) > 0 for outline in outlines if len(outline.contour) >= 3}
    return directions.pop() if part.kind == "closed" and len(directions) == 1 else None


def _outlines(part: Part, traces: dict[PartGuess, Trace], computed: bool, known: Sequence[Array]) -> Outlines:
    """Traces that have the part's landmarks as they are, and the others matched to those and to the `known`."""
    outlines, others = {}, {}
    for draft, trace in traces.items():
        points = _by_name(part, trace)
        if part.kind != "points" and (computed or trace.dense or len(points) != part.n_landmarks):
            others[draft] = trace
        elif len(points) != part.n_landmarks:
            draft.refusal = f"{part.name} has {len(points)} points, where the others have {part.n_landmarks}"
        else:
            outlines[draft] = Outline.from_landmarks(part, points)
            if part.kind == "closed" and trace.fixed and part.fixed and trace.fixed != part.fixed:
                draft.doubts.append(f"{part.name} marks other points as fixed than the rest")
    for draft, trace in others.items():
        if len(outlines) >= len(others) and not trace.dense:
            draft.doubts.append(f"{part.name} has {len(trace.points)} points, where the others have {part.n_landmarks}")
    if others := _walkable(part.name, part.kind, others):
        examples = [*known, *(outline.landmarks for outline in outlines.values() if outline.landmarks is not None)]
        outlines |= _matched(part, others, [example for example in examples if present(example).all()])
    return outlines


def _by_name(part: Part, trace: Trace) -> Array:
    if part.kind != "points" or not _is_named(trace) or not set(trace.names) <= set(part.names):
        return trace.points
    given = dict(zip(trace.names, trace.points, strict=True))
    return np.array([given.get(name, (np.nan, np.nan)) for name in part.names])


def _walkable(name: str, kind: Kind, traces: dict[PartGuess, Trace]) -> dict[PartGuess, Trace]:
    """The traces that have enough different points to be a contour."""
    walkable = {}
    for draft, trace in traces.items():
        points = trace.points[present(trace.points)]
        if len(points) and np.count_nonzero(np.diff(points, axis=0).any(axis=1)) + 1 >= FEWEST_LANDMARKS[kind]:
            walkable[draft] = trace
            if len(points) < len(trace.points):
                draft.doubts.append(f"{name} has missing points, and its contour was drawn straight past them")
        elif len(points):
            draft.refusal = f"{name} has too few different points for a contour"
    return walkable


def _matched(part: Part, traces: dict[PartGuess, Trace], examples: Sequence[Array]) -> Outlines:
    """With no example to show where the fixed landmarks belong, that is left to the user."""
    if examples and np.ptp(example := typical_shape(np.array(examples)), axis=0).any():
        return _computed(correspond_to(part, example, list(traces.values())), traces)
    if len(part.fixed) > (0 if part.kind == "closed" else 2):
        for draft in traces:
            draft.doubts.append(f"{part.name}: place {', '.join(part.names)}, as no accepted case shows where")
        return {draft: Outline(trace.points[present(trace.points)]) for draft, trace in traces.items()}
    first = correspond(part.name, part.kind, list(traces.values()), part.n_landmarks)
    example = typical_shape(first.landmarks)[:: -1 if part.clockwise is False else 1]
    return _computed(correspond_to(part, example, list(traces.values())), traces)


def _computed(found: Correspondence, traces: dict[PartGuess, Trace]) -> Outlines:
    outlines = {}
    for (draft, trace), landmarks, mirrored in zip(
        traces.items(), found.landmarks.round(3), found.mirrored, strict=True
    ):
        outlines[draft] = Outline(trace.points[present(trace.points)], landmarks[list(found.part.fixed)], landmarks)
        if mirrored:
            draft.doubts.append(FLIPPED)
    return outlines


def _annotation(draft: PartGuess, outlines: Mapping[str, Outlines]) -> Annotation | None:
    own = {name: of_part[draft] for name, of_part in outlines.items() if draft in of_part}
    if not draft.refusal and not any(len(outline.contour) or present(outline.fixed).any() for outline in own.values()):
        draft.refusal = "; ".join([*draft.notes, "it holds no point"])
    if draft.refusal:
        return None
    draft.notes += [f"{name} is missing" for name in outlines if name not in own]
    return Annotation(own, "imported")


def _doubt_oddities(
    template: Template,
    annotations: Mapping[PartGuess, Annotation | None],
    specimens: Sequence[Specimen],
    known: Sequence[Array],
) -> None:
    drafts, shapes = [], []
    for (draft, annotation), specimen in zip(annotations.items(), specimens, strict=True):
        if annotation and all(outline.landmarks is not None for outline in annotation.outlines.values()):
            drafts.append(draft)
            shapes.append(annotation.shape(template) * (specimen.pixel_size or 1))
    if drafts:
        for draft, reason in zip(drafts, find_oddities(template, np.array([*shapes, *known])), strict=False):
            draft.doubts += [reason] if reason else []
