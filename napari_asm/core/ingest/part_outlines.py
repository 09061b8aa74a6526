"""One contour or set of loose points across many specimens: the part that they make, and each one's outline of it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import mention
from napari_asm.core.ingest.contour_starts import find_starts
from napari_asm.core.ingest.correspondence import Correspondence, correspond, correspond_to
from napari_asm.core.ingest.raw_annotations import Candidate, Trace
from napari_asm.core.shapes.annotation import Outline
from napari_asm.core.shapes.kinds import KINDS, Kind
from napari_asm.core.shapes.part import Part
from napari_asm.core.stats.outliers import FLIPPED, typical_shape

H = TypeVar("H", bound=Hashable)
Traces = dict[Candidate, Trace]
AGREEMENT = 0.75
"""Contours are taken as corresponding if this share of them have the same number of points."""
RARE = 0.1
"""A loose point that only this share of the specimens have, or only one of several, is a slip and not a landmark."""


def infer_part(name: str, kind: Kind | None, traces: Traces, computed: bool, n_landmarks: int | None) -> Part | None:
    """The part that the traces make, with each candidate given its outline. `computed` distrusts equal counts."""
    lengths = [len(trace.points) for trace in traces.values()]
    length, n_alike = _commonest(lengths)
    alike = not computed and n_alike >= AGREEMENT * len(traces)
    listed = alike or (not computed and (length < 3 or np.ptp(lengths) < 3))
    kind = kind or _commonest(trace.kind for trace in traces.values())[0] or ("points" if listed else "closed")
    if not KINDS[kind].is_contour:
        part: Part | None = _loose_part(name, list(traces.values()))
    else:
        part = _given_contour(name, kind, length, list(traces.values())) if alike else None
    if part is not None:
        outline_part(part, traces, False, ())
        return part
    if not (traces := _walkable(name, kind, traces)):
        return None
    found = correspond(name, kind, list(traces.values()), n_landmarks)
    _take_computed(found, traces)
    return found.part


def outline_part(part: Part, traces: Traces, computed: bool, known: Sequence[Array]) -> None:
    """Give each candidate its outline of `part`: its landmarks as they are, or matched to those and to the `known`."""
    given, others = {}, {}
    for candidate, trace in traces.items():
        points = _by_name(part, trace)
        if part.is_contour and (computed or trace.dense or len(points) != part.n_landmarks):
            others[candidate] = trace
        elif len(points) != part.n_landmarks:
            candidate.refusal = _miscounted(part, points)
        else:
            given[candidate] = points
            if part.is_closed and trace.fixed and part.fixed and trace.fixed != part.fixed:
                candidate.doubts.append(f"{part.name} marks other points as fixed than the rest")
    known = [shape for shape in known if present(shape).all()]
    if part.is_closed:
        given |= _restarted(part, {one: given[one] for one in given if not traces[one].fixed}, known)
    for candidate, points in given.items():
        candidate.outlines[part.name] = Outline.from_landmarks(part, points)
    for candidate, trace in others.items():
        if len(given) >= len(others) and not trace.dense:
            candidate.doubts.append(_miscounted(part, trace.points))
    if others := _walkable(part.name, part.kind, others):
        _match(part, others, [*known, *(points for points in given.values() if present(points).all())])


def _miscounted(part: Part, points: Array) -> str:
    return f"{part.name} has {len(points)} points, where the others have {part.n_landmarks}"


def _commonest(values: Iterable[H]) -> tuple[H, int]:
    return Counter(values).most_common(1)[0]


def _given_contour(name: str, kind: Kind, length: int, traces: Sequence[Trace]) -> Part | None:
    """The contour whose landmarks most traces list, if they also agree on which are fixed."""
    given = [trace for trace in traces if len(trace.points) == length and not trace.dense]
    if not given or length < KINDS[kind].fewest_landmarks:
        return None
    fixed, names = _commonest((trace.fixed, trace.names) for trace in given)[0]
    if sum(trace.fixed == fixed for trace in given) <= len(traces) / 2:
        return None
    part = Part(name, kind, length, fixed)
    return replace(part, names=names) if len(set(names)) == len(part.fixed) == len(names) else part


def _loose_part(name: str, traces: Sequence[Trace]) -> Part:
    """Points that the files name are gathered by name, so that one that a file leaves out is missing there."""
    fewest = max(2, int(RARE * len(traces)) + 1) if len(traces) >= 3 else 1
    named = sorted((trace for trace in traces if _is_named(trace)), key=lambda trace: -len(trace.names))
    seen = Counter(
        one for trace in named for one, shown in zip(trace.names, present(trace.points), strict=True) if shown
    )
    listed = Counter(one for trace in named for one in trace.names)
    shared = tuple(one for one in listed if seen[one] >= fewest or (listed[one] > len(traces) / 2 and seen[one]))
    if shared and sum(set(trace.names) <= set(shared) for trace in named) > len(traces) / 2:
        return Part(name, "points", len(shared), names=shared)
    return Part(name, "points", _commonest(len(trace.points) for trace in traces)[0])


def _is_named(trace: Trace) -> bool:
    return len(set(trace.names)) == len(trace.names) == len(trace.points)


def _by_name(part: Part, trace: Trace) -> Array:
    if not part.is_loose or not _is_named(trace) or not set(trace.names) <= set(part.names):
        return trace.points
    given = dict(zip(trace.names, trace.points, strict=True))
    return np.array([given.get(name, np.full(trace.points.shape[1], np.nan)) for name in part.names])


def _restarted(part: Part, polygons: dict[Candidate, Array], known: Sequence[Array]) -> dict[Candidate, Array]:
    """The polygons that were certainly begun elsewhere, renumbered. Those that may have been are doubted."""
    polygons = {candidate: points for candidate, points in polygons.items() if present(points).all()}
    if not polygons or len(polygons) + len(known) < 2:
        return {}
    renumbered, starts = {}, find_starts(np.array([*polygons.values(), *known]), len(known))
    for (candidate, points), start in zip(polygons.items(), starts, strict=False):
        if start and start.certain:
            renumbered[candidate] = points[list(start.order)]
            candidate.notes.append(f"{part.name} was begun at another corner than the rest, and was renumbered")
        elif start:
            settle = mention("correspond")
            candidate.doubts.append(f"{part.name} is turned, or starts at another point; if it is that, use {settle}")
    return renumbered


def _walkable(name: str, kind: Kind, traces: Traces) -> Traces:
    """The traces that have enough different points to be a contour."""
    walkable = {}
    for candidate, trace in traces.items():
        points = trace.span
        if len(points) and np.count_nonzero(np.diff(points, axis=0).any(axis=1)) + 1 >= KINDS[kind].fewest_landmarks:
            walkable[candidate] = trace
            if len(points) < len(trace.points):
                candidate.doubts.append(f"{name} has missing points, and its contour was drawn straight past them")
        elif len(points):
            candidate.refusal = f"{name} has too few different points for a contour"
    return walkable


def _match(part: Part, traces: Traces, examples: Sequence[Array]) -> None:
    """Place the part's landmarks on the traces. With no example to show where the fixed ones belong, the user must."""
    if not examples or not np.ptp(example := typical_shape(np.array(examples)), axis=0).any():
        if len(part.fixed) > (0 if part.is_closed else 2):
            for candidate, trace in traces.items():
                candidate.doubts.append(f"{part.name}: place {', '.join(part.names)}, as no accepted case shows where")
                candidate.outlines[part.name] = Outline(trace.span)
            return
        first = correspond(part.name, part.kind, list(traces.values()), part.n_landmarks)
        example = typical_shape(first.landmarks)[:: -1 if part.clockwise is False else 1]
    _take_computed(correspond_to(part, example, list(traces.values())), traces)


def _take_computed(found: Correspondence, traces: Traces) -> None:
    matched = zip(traces.items(), found.landmarks.round(3), found.mirrored, strict=True)
    for (candidate, trace), landmarks, mirrored in matched:
        candidate.outlines[found.part.name] = Outline(trace.span, landmarks[list(found.part.fixed)], landmarks)
        if mirrored:
            candidate.doubts.append(FLIPPED)
