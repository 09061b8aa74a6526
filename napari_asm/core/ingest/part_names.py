"""Deciding which trace of each specimen is which part."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Candidate, Specimen, Trace
from napari_asm.core.limits import MAX_PARTS
from napari_asm.core.shapes.template import Template

DEFAULT_NAMES = {"closed": "outline", "open": "curve", "points": "landmarks", "surface": "surface", None: "landmarks"}
_GENERIC = re.compile(r"(outline|curve|landmarks|surface|label_\d+)(_\d+)?")


def is_generic(name: str) -> bool:
    """Whether no person chose this name."""
    return not name or bool(_GENERIC.fullmatch(name))


def name_parts(specimens: Sequence[Specimen], template: Template | None) -> tuple[list[str], list[Candidate]]:
    """The parts' names, which are the template's if there is one, and each specimen's traces under them."""
    candidates = [
        Candidate(specimen, notes=list(specimen.notes), doubts=list(specimen.doubts)) for specimen in specimens
    ]
    grouped = _group(specimens, template)
    names: list[str] = []
    for name in dict.fromkeys(name for groups in sorted(grouped, key=len, reverse=True) for name in groups):
        having = [
            (candidate, groups[name]) for candidate, groups in zip(candidates, grouped, strict=True) if name in groups
        ]
        names += _number_pieces(name, having)
        if len(names) > MAX_PARTS:
            raise InputError(
                f"the annotations hold over {MAX_PARTS} parts ({', '.join(names[:3])}, ...); "
                "each may be a specimen of its own",
                option="instances",
            )
    if template is None:
        counts = Counter(name for candidate in candidates for name in candidate.traces)
        names = [name for name in names if counts[name] > 1 or len(candidates) < 5] or names
    else:
        _adopt_names(candidates, names, template)
        names = [part.name for part in template.parts]
    for candidate in candidates:
        _drop_others(candidate, names)
    return names, candidates


def _group(specimens: Sequence[Specimen], template: Template | None) -> list[dict[str, list[Trace]]]:
    """Traces by name, in the first spelling seen. A lone trace that is named after its specimen counts as unnamed."""
    spellings = {part.name.casefold(): part.name for part in template.parts} if template else {}
    given = {trace.name.casefold() for specimen in specimens for trace in specimen.traces} - set(spellings)
    personal = all(len(specimen.traces) <= 1 for specimen in specimens) and len(given) > max(1, len(specimens) / 2)
    grouped: list[dict[str, list[Trace]]] = [{} for _ in specimens]
    for groups, specimen in zip(grouped, specimens, strict=True):
        for trace in specimen.traces:
            name = DEFAULT_NAMES[trace.kind] if personal or not trace.name else trace.name
            if not trace.is_empty:
                groups.setdefault(spellings.setdefault(name.casefold(), name), []).append(trace)
    return grouped


def _number_pieces(name: str, having: Sequence[tuple[Candidate, list[Trace]]]) -> list[str]:
    """Several traces of one name, such as both lungs in a binary mask, become as many parts as is usual."""
    usual = Counter(len(traces) for _, traces in having).most_common(1)[0][0]
    names = [name] if usual == 1 else [f"{name}_{number + 1}" for number in range(usual)]
    centres = np.array(
        [np.sort([_centre(t) for t in traces], axis=0) for _, traces in having if len(traces) == usual > 1]
    )
    axis = int(np.median(np.diff(centres, axis=1).min(axis=1), axis=0).argmax()) if usual > 1 else 0
    for candidate, traces in having:
        if len(traces) != usual:
            candidate.doubts.append(f"{name} is in {len(traces)} pieces, where most have {usual}")
            largest = sorted(traces, key=_extent, reverse=True)[:usual]
            traces = [trace for trace in traces if trace in largest]
        if usual > 1 and all(trace.kind == "closed" for trace in traces):
            traces = sorted(traces, key=lambda trace: _centre(trace)[axis])
        candidate.traces.update(zip(names, traces, strict=False))
    return names


def _adopt_names(candidates: Sequence[Candidate], names: Sequence[str], template: Template) -> None:
    """Give the template's names to labels by number, and to unnamed traces in order."""
    wanted = [part.name for part in template.parts]
    strange, open_names = [name for name in names if name not in wanted], [name for name in wanted if name not in names]
    renamed = {f"label_{number + 1}": name for number, name in enumerate(wanted) if name in open_names}
    if not set(strange) <= set(renamed):
        unnamed = any(all(map(is_generic, side)) for side in (strange, open_names)) or len(wanted) == 1
        renamed = dict(zip(strange, open_names, strict=True)) if unnamed and len(strange) == len(open_names) else {}
    for candidate in candidates:
        listed = [
            trace.points
            for name, trace in candidate.traces.items()
            if is_generic(name) and not trace.dense and not trace.voxels
        ]
        if len(listed) == len(candidate.traces) != len(wanted) and sum(map(len, listed)) == template.n_landmarks:
            shape = np.concatenate(listed)
            candidate.traces = {part.name: Trace(shape[span], part.kind) for part, span in template.spans()}
        else:
            candidate.traces = {renamed.get(name, name): trace for name, trace in candidate.traces.items()}


def _drop_others(candidate: Candidate, names: Sequence[str]) -> None:
    others = [name for name in candidate.traces if name not in names]
    candidate.traces = {name: trace for name, trace in candidate.traces.items() if name in names}
    if others and not candidate.traces:
        candidate.refusal = f"has the parts {', '.join(others)}, where the template has {', '.join(names)}"
    elif others:
        candidate.doubts.append(f"{', '.join(others)} is not a part that the others have, and was left out")


def _centre(trace: Trace) -> np.ndarray:
    points = trace.span
    return (points.min(axis=0) + points.max(axis=0)) / 2 if len(points) else np.zeros(points.shape[1])


def _extent(trace: Trace) -> float:
    points = trace.span
    return float(np.ptp(points, axis=0).prod()) if len(points) else 0.0
