"""Edits that change the template: those on the first case, and of names and counts at any time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.annotation import Outline
from napari_asm.core.shapes.contours import arc_lengths, nearest_on_contour, signed_area
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.template import Template
from napari_asm.editing.drafts.draft import Draft, snap
from napari_asm.io.names import unused_name

N_LANDMARKS, FEWEST, MOST = 40, 12, 80
"""Points on the first contour, and the bounds for later ones. With 40, a circle loses 0.4 % of its area."""


def add_part(draft: Draft, contour: Array, closed: bool) -> Draft:
    """A new part, with its points about as far apart as the first's. An open contour's ends are fixed landmarks."""
    name, n_landmarks = new_name("outline", draft.part_names), N_LANDMARKS
    if first := next(((p, o.contour) for p, o in draft.outlined if len(o.contour)), None):
        ratio = arc_lengths(contour, closed)[-1] / arc_lengths(first[1], first[0].is_closed)[-1]
        n_landmarks = int(np.clip(round(first[0].n_landmarks * ratio), FEWEST, MOST))
    if closed:
        return _with_part(draft, None, Part(name, "closed", n_landmarks, clockwise=True), Outline(contour))
    return _with_part(draft, None, Part(name, "open", n_landmarks), Outline(contour, contour[[0, -1]]))


def remove_part(draft: Draft, part: Part) -> Draft:
    parts = tuple(other for other in draft.parts if other.name != part.name)
    return Draft(_template(draft, parts) if parts else None, draft.with_outline(part, None).annotation)


def add_loose_point(draft: Draft, point: Array) -> Draft:
    for part, outline in draft.outlined:
        if part.is_loose:
            return _with_fixed(draft, part, np.vstack([outline.fixed, point]), [*part.names, ""])
    part = Part(new_name("points", draft.part_names), "points", 1)
    template = Template((part,), len(point)) if draft.template is None else _template(draft, [*draft.parts, part])
    return Draft(template, draft.with_outline(part, Outline(fixed=point[None])).annotation)


def add_fixed(draft: Draft, part: Part, point: Array) -> Draft:
    """A new fixed landmark, in its place along the contour. The first three clicks set a closed part's direction."""
    outline = draft.annotation.outlines[part.name]
    fixed, names = np.vstack([outline.fixed, snap(part, outline.contour, point[None])]), [*part.names, ""]
    if part.is_closed and len(fixed) == 3:
        along = _along(replace(part, clockwise=True), outline.contour, fixed)
        part = replace(part, clockwise=bool(along[1] < along[2]))
    along = _along(part, outline.contour, fixed)
    if np.abs(along[:-1] - along[-1]).min(initial=np.inf) < 1e-6:
        raise InputError("there is a landmark at that place already")
    order = np.argsort(along)
    return _with_fixed(draft, part, fixed[order], [names[number] for number in order])


def remove_fixed(draft: Draft, part: Part, number: int) -> Draft:
    if part.is_open and len(part.fixed) == 2:
        raise InputError(f"{part.name}: an open contour needs a fixed landmark at each end")
    if part.is_loose and len(part.fixed) == 1:
        return remove_part(draft, part)
    fixed = np.delete(draft.annotation.outlines[part.name].fixed, number, axis=0)
    return _with_fixed(draft, part, fixed, part.names[:number] + part.names[number + 1 :])


def rename_fixed(draft: Draft, part: Part, number: int, name: str) -> Draft:
    return _with_part(
        draft, part, replace(part, names=(*part.names[:number], checked_name(name), *part.names[number + 1 :]))
    )


def set_count(draft: Draft, part: Part, number: int, between: int) -> Draft:
    """Change how many equidistant points follow a fixed landmark. Every case is resampled from its contour."""
    if not part.is_contour:
        raise InputError(f"{part.name}: only a contour has points between its landmarks")
    counts = [*part.between[:number], between, *part.between[number + 1 :]]
    return _with_part(draft, part, Part.from_counts(part.name, part.kind, part.names, counts, part.clockwise))


def allow_mirrored(draft: Draft) -> Draft:
    """Let the landmarks of closed contours run either way round."""
    for part in draft.parts:
        draft = _with_part(draft, part, replace(part, clockwise=None))
    return draft


def _template(draft: Draft, parts: Sequence[Part]) -> Template:
    return Template(tuple(parts)) if draft.template is None else draft.template.with_parts(parts)


def _with_part(draft: Draft, old: Part | None, new: Part, outline: Outline | None = None) -> Draft:
    parts = [new if old and part.name == old.name else part for part in draft.parts] + ([] if old else [new])
    return Draft(_template(draft, parts), (draft if outline is None else draft.with_outline(new, outline)).annotation)


def _with_fixed(draft: Draft, part: Part, fixed: Array, names: Sequence[str]) -> Draft:
    """The part with these fixed landmarks, numbered unless named, and its points shared out by length."""
    contour = draft.annotation.outlines[part.name].contour
    names = [name if name and not name.isdigit() else str(number + 1) for number, name in enumerate(names)]
    between = [] if part.is_loose else [part.n_landmarks]
    if between and len(fixed):
        along = _along(part, contour, fixed)
        along = np.sort(np.append(along, arc_lengths(contour, True)[-1]) if part.is_closed else along)
        steps = part.n_landmarks - part.is_open
        between = np.maximum(np.diff(np.round((along - along[0]) / np.ptp(along) * steps)) - 1, 0).astype(int).tolist()
    changed = Part.from_counts(part.name, part.kind, names, between, part.clockwise)
    return _with_part(draft, part, changed, Outline(contour, fixed))


def _along(part: Part, contour: Array, fixed: Array) -> Array:
    """How far along the contour each landmark is: on a closed one, from the first and in the part's direction."""
    if part.is_open:
        along = nearest_on_contour(contour, fixed, closed=False)[1]
        return along if along[0] <= along[1] else -along
    walked = contour if (signed_area(contour) > 0) == (part.clockwise is not False) else contour[::-1]
    along = nearest_on_contour(walked, fixed, closed=True)[1]
    return np.mod(along - along[0], arc_lengths(contour, closed=True)[-1])


def new_name(stem: str, taken: Sequence[str]) -> str:
    return unused_name(stem, {name.casefold() for name in taken})


def checked_name(name: str) -> str:
    if not name.strip():
        raise InputError("a name cannot be empty")
    return name.strip()
