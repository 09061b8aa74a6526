"""Correcting a proposal with pins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Fit
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.pins import MET, Pin
from napari_asm.core.stats.alignment import rms_radius
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.editor import Editor
from napari_asm.editing.jobs import Jobs
from napari_asm.editing.view import OpenImage

UNCERTAIN_ABOVE = 0.04
"""A landmark is uncertain if its expected error is more than this share of the shape's radius."""
MOST_UNCERTAIN = 0.15
"""No larger share of the landmarks is coloured, so that the colour says where to look first."""


class Corrector:
    """One model and its prepared image, held for as long as an outline is open, whatever is trained meanwhile."""

    def __init__(self, editor: Editor, jobs: Jobs) -> None:
        self.editor, self.jobs = editor, jobs
        self._prepared: tuple[Model, Fit] | None = None
        self._last: Fit | None = None

    @property
    def is_ready(self) -> bool:
        draft = self.editor.draft
        return (
            self._prepared is not None and draft.is_fitted and self._prepared[0].template.same_landmarks(draft.template)
        )

    @property
    def uncertain(self) -> Array | None:
        """Which landmarks to colour: those in doubt that the user has not moved or accepted.

        The last refit speaks only for as long as its pins stand; once they are undone, the proposal does.
        """
        if not self.is_ready or self._prepared is None or self.editor.status == "accepted":
            return None
        draft, last = self.editor.draft, self._last
        fit = last if last and set(last.pins) <= set(draft.annotation.pins) else self._prepared[1]
        pins = np.reshape([pin.position for pin in draft.annotation.pins], (-1, draft.shape.shape[1]))
        pinned = (np.abs(draft.shape[:, None] - pins).max(axis=-1) < MET).any(axis=1)
        bound = max(UNCERTAIN_ABOVE * rms_radius(fit.landmarks), float(np.quantile(fit.errors, 1 - MOST_UNCERTAIN)))
        return (fit.errors > bound) & ~pinned

    def forget(self) -> None:
        self.jobs.cancel("prepare")
        self._prepared = self._last = None

    def use(self, model: Model, fit: Fit) -> None:
        self._prepared, self._last = (model, fit), fit

    def prepare(self, model: Model, image: OpenImage) -> None:
        """Get ready, in the background, to refit the saved proposal that is open."""
        shape = self.editor.draft.shape

        def work(_: Progress) -> Fit:
            fit = model.resume(np.asarray(image.pixels), shape, image.search_size, direction=image.direction)
            warm_up_refit(model, fit)
            return fit

        self.jobs.start("prepare", work, lambda fit: self.use(model, fit))

    def refit(self, draft: Draft, pins: Sequence[Pin]) -> Draft:
        """`draft` through `pins`. Landmarks marked as not visible stay so."""
        assert self._prepared is not None
        model, fit = self._prepared
        seen = present(draft.shape)[:, None]
        last = self._last = model.refit(replace(fit, landmarks=np.where(seen, draft.shape, fit.landmarks)), pins)
        shape = np.where(seen, last.landmarks, np.nan)
        return Draft(
            draft.template, Annotation.from_shape(model.template, shape, "corrected", last.confidence, last.pins)
        )

    def remove_pin(self, number: int) -> None:
        """Go back to the outline as it was before any pin, and refit that through the other pins."""
        draft = self.editor.draft
        pins = tuple(pin for n, pin in enumerate(valid_pins(draft)) if n != number)
        free = next((d for d in self.editor.history.drafts_of(self.editor.key) if not d.annotation.pins), draft)
        free = free.under(draft.template) if free is not draft and free.template == draft.template else draft
        free = free if free.is_fitted else draft
        if self.is_ready and (pins or free is draft):
            free = self.refit(free, pins)
        elif pins:
            free = draft
        self.editor.commit(free.with_pins(pins))


def valid_pins(draft: Draft) -> tuple[Pin, ...]:
    """The pins, without any name that no longer means the landmark under them, as after new names or counts."""
    named = draft.template and any(pin.landmark is not None for pin in draft.annotation.pins)
    places = dict(zip(draft.template.landmark_names, draft.shape, strict=True)) if named and draft.template else {}
    return tuple(
        pin if np.allclose(places.get(str(pin.landmark), np.nan), pin.position, atol=MET) else Pin(pin.position)
        for pin in draft.annotation.pins
    )


def warm_up_refit(model: Model, fit: Fit) -> None:
    """Refit once on a job's thread, so that the first drag finds everything compiled and computed."""
    model.refit(fit, [Pin(tuple(fit.landmarks[0] + 1))])
