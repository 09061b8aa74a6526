"""The case being edited, as a value: what is still to do, and the edits that keep to the template."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.core.shapes.contours import arc_lengths, nearest_on_contour, points_at
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.template import Template

NOTHING_VISIBLE = "nothing is visible"


@dataclass(frozen=True)
class Task:
    """Draw the part's contour or, with `landmark`, place that one of its fixed landmarks."""

    part: Part
    landmark: int | None = None


@dataclass(frozen=True, eq=False)
class Draft:
    """An annotation with its template. An empty outline is still to be drawn; a part left out is not visible.

    A project's first volume has outlines and no template, which is made when it is accepted.
    """

    template: Template | None
    annotation: Annotation

    @classmethod
    def blank(cls, template: Template | None) -> "Draft":
        return cls(template, Annotation({part.name: Outline() for part in (template.parts if template else ())}))

    @classmethod
    def of(cls, template: Template | None, annotation: Annotation | None) -> "Draft":
        return cls.blank(template) if annotation is None else cls(template, annotation)

    @property
    def part_names(self) -> list[str]:
        """The template's parts, then the surfaces that it does not have yet."""
        drawn = (name for name, outline in self.annotation.outlines.items() if outline.sections)
        return list(dict.fromkeys([*(part.name for part in self.parts), *drawn]))

    @property
    def unmatched(self) -> list[str]:
        """The surfaces that have been drawn, and have no landmarks yet."""
        return [name for name, o in self.annotation.outlines.items() if o.sections and o.landmarks is None]

    @property
    def shows_nothing(self) -> bool:
        """Whether every part is said not to be visible."""
        return self.problem == NOTHING_VISIBLE

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.template.parts if self.template else ()

    @property
    def outlined(self) -> list[tuple[Part, Outline]]:
        outlines = self.annotation.outlines
        return [(part, outlines[part.name]) for part in self.parts if part.name in outlines]

    @property
    def is_blank(self) -> bool:
        outlines = self.annotation.outlines.values()
        return len(outlines) >= len(self.parts) and all(map(is_empty, outlines))

    @property
    def is_fitted(self) -> bool:
        """Whether it came from a model, so that a drag refits it."""
        return self.annotation.origin in ("proposal", "corrected") and not self.problem

    @property
    def task(self) -> Task | None:
        for part, outline in self.outlined:
            if not part.is_loose and is_empty(outline):
                return Task(part)
            if not part.is_surface and len(outline.fixed) < len(part.fixed):
                return Task(part, len(outline.fixed))
        return None

    @property
    def shape(self) -> Array:
        """The landmarks, with NaN throughout a part that is not finished."""
        return self._sampled[0]

    @property
    def problem(self) -> str:
        """Why it cannot be accepted, or nothing."""
        return self._sampled[1]

    @cached_property
    def _sampled(self) -> tuple[Array, str]:
        problems = [f"{name}: a drawn surface is finished by pressing Accept on it" for name in self.unmatched]
        if self.template is None:
            return np.empty((0, 2)), problems[0] if problems else "nothing is drawn"
        shape = np.full((self.template.n_landmarks, self.template.ndim), np.nan)
        for part, span in self.template.spans():
            try:
                if part.name in self.annotation.outlines:
                    shape[span] = self.annotation.outlines[part.name].sample(part, self.template.ndim)
            except InputError as error:
                problems.append(str(error))
        return shape, problems[0] if problems else "" if present(shape).any() else NOTHING_VISIBLE

    def with_outline(self, part: Part | str, outline: Outline | None) -> "Draft":
        outlines = {**self.annotation.outlines, part if isinstance(part, str) else part.name: outline}
        origin = "corrected" if self.annotation.origin == "proposal" else self.annotation.origin
        kept = {name: value for name, value in outlines.items() if value is not None}
        return Draft(self.template, replace(self.annotation, outlines=kept, origin=origin))

    def with_pins(self, pins: tuple[Pin, ...]) -> "Draft":
        return Draft(self.template, replace(self.annotation, pins=pins))

    def under(self, template: Template | None) -> "Draft":
        """The same outlines with today's template, whose parts may have been renamed since."""
        old, new = [part.name for part in self.parts], [part.name for part in (template.parts if template else ())]
        names = dict(zip(old, new, strict=True)) if len(old) == len(new) else {}
        outlines = {names.get(name, name): outline for name, outline in self.annotation.outlines.items()}
        return Draft(template, replace(self.annotation, outlines=outlines))


def is_empty(outline: Outline) -> bool:
    return not (len(outline.contour) or len(outline.fixed) or outline.sections) and outline.landmarks is None


def is_same_template(first: Template | None, second: Template | None) -> bool:
    """Whether they are equal, in their measurements too."""
    return first == second and (first is None or second is None or first.measurements == second.measurements)


def snap(part: Part, contour: Array, points: Array) -> Array:
    """The nearest points on the contour. Missing points stay missing, and loose points where they are."""
    snapped, seen = points.copy(), present(points)
    if part.is_contour and len(contour) > 1:
        snapped[seen] = nearest_on_contour(contour, points[seen], part.is_closed)[0]
    return snapped


def is_landmarks_only(part: Part, outline: Outline) -> bool:
    """Whether the contour is no more than the landmarks joined up, as in a proposal."""
    kept = outline.landmarks
    if kept is None or len(kept) != part.n_landmarks:
        return False
    same_fixed = np.array_equal(kept[list(part.fixed)].ravel(), outline.fixed.ravel(), equal_nan=True)
    return same_fixed and (not part.is_contour or np.array_equal(kept[present(kept)], outline.contour))


def add_contour(draft: Draft, contour: Array) -> Draft:
    """Give a new contour to the first part that lacks one, or else put it in place of the nearest."""
    outlines = draft.annotation.outlines
    parts = [part for part in draft.parts if part.is_contour]
    if not parts:
        raise InputError("this template has only loose points: click them")

    def rank(part: Part) -> tuple[int, float]:
        if part.name not in outlines:
            return 1, 0.0
        old = outlines[part.name].contour
        return (2, float(np.hypot(*(old.mean(axis=0) - contour.mean(axis=0))))) if len(old) else (0, 0.0)

    part = min(parts, key=rank)
    old = outlines.get(part.name, Outline())
    outline = Outline(contour, snap(part, contour, old.fixed)) if len(old.contour) else Outline(contour)
    edited = draft.with_outline(part, outline)
    return Draft(draft.template, replace(edited.annotation, origin="drawn", confidence=None, pins=(), reasons=()))


def reshape_contour(draft: Draft, part: Part, contour: Array) -> Draft:
    """The contour after its vertices were edited. The fixed landmarks stay on the edges that they were on."""
    old, closed = draft.annotation.outlines[part.name], part.is_closed
    if len(contour) != len(old.contour):
        return draft.with_outline(part, Outline(contour, snap(part, contour, old.fixed)))
    if old.landmarks is not None and is_landmarks_only(part, old):
        landmarks = old.landmarks.copy()
        landmarks[present(landmarks)] = contour
        return draft.with_outline(part, Outline.from_landmarks(part, landmarks))
    fixed, seen = old.fixed.copy(), present(old.fixed)
    along = nearest_on_contour(old.contour, fixed[seen], closed)[1]
    along = np.interp(along, arc_lengths(old.contour, closed), arc_lengths(contour, closed))
    fixed[seen] = points_at(contour, along, closed)
    return draft.with_outline(part, Outline(contour, fixed))


def place_next(draft: Draft, point: Array) -> Draft:
    """Put the landmark that is asked for on the contour, nearest to `point`."""
    task = draft.task
    if task is None or task.landmark is None:
        raise InputError("no landmark is being asked for")
    outline = draft.annotation.outlines[task.part.name]
    fixed = np.concatenate([outline.fixed.reshape(-1, len(point)), snap(task.part, outline.contour, point[None])])
    return draft.with_outline(task.part, Outline(outline.contour, fixed))


def skip_next(draft: Draft) -> Draft:
    """Mark the landmark or the part that is asked for as not visible."""
    task = draft.task
    if task and task.landmark is None:
        return draft.with_outline(task.part, None)
    return place_next(draft, np.full(draft.shape.shape[1], np.nan))


def move_fixed(draft: Draft, part: Part, number: int, point: Array) -> Draft:
    """Slide a fixed landmark along its contour, or with NaN mark it as not visible."""
    outline = draft.annotation.outlines[part.name]
    if outline.landmarks is not None and is_landmarks_only(part, outline):
        landmarks = outline.landmarks.copy()
        landmarks[part.fixed[number]] = point
        return draft.with_outline(part, Outline.from_landmarks(part, landmarks))
    fixed = outline.fixed.copy()
    fixed[number] = snap(part, outline.contour, point[None])
    return draft.with_outline(part, Outline(outline.contour, fixed))


def clear_fixed(draft: Draft) -> Draft:
    """Keep the contours, and ask for the fixed landmarks again."""
    for part, outline in draft.outlined:
        draft = draft if part.is_surface else draft.with_outline(part, Outline(outline.contour))
    return draft.with_pins(())


def move_whole(draft: Draft, matrix: Array) -> Draft:
    """Everything through an affine matrix. Pins mark places in the image, so they are dropped."""
    for part, outline in draft.outlined:
        landmarks = None if outline.landmarks is None else transform(matrix, outline.landmarks)
        if landmarks is not None and is_landmarks_only(part, outline):
            moved = Outline.from_landmarks(part, landmarks)
        else:
            contour, fixed = (points.reshape(-1, len(matrix) - 1) for points in (outline.contour, outline.fixed))
            moved = Outline(transform(matrix, contour), transform(matrix, fixed), landmarks)
        draft = draft.with_outline(part, moved)
    return draft.with_pins(())
