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
from napari_asm.editing.draft import Draft
from napari_asm.editing.editor import Editor
from napari_asm.gui.viewer.result_layers import uncertain


class Corrector:
    """Holds one model and its prepared image for as long as a case is open, whatever is trained meanwhile."""

    def __init__(self, editor: Editor) -> None:
        self.editor, self.jobs = editor, editor.cases.jobs
        self._prepared: tuple[Model, Fit] | None = None
        self._last: Fit | None = None

    @property
    def is_ready(self) -> bool:
        draft = self.editor.draft
        return self._prepared is not None and self._prepared[0].template == draft.template and draft.is_fitted

    @property
    def uncertain(self) -> Array | None:
        """Which landmarks to colour: those in doubt that the user has not moved or accepted.

        The last refit speaks only for as long as its pins stand; once they are undone, the proposal does.
        """
        if not self.is_ready or self._prepared is None or self.editor.case.status == "accepted":
            return None
        draft, last = self.editor.draft, self._last
        fit = last if last and set(last.pins) <= set(draft.annotation.pins) else self._prepared[1]
        return uncertain(fit) & ~self.pinned(draft.shape)

    def pinned(self, shape: Array) -> Array:
        positions = np.reshape([pin.position for pin in self.editor.draft.annotation.pins], (-1, 2))
        return (np.abs(shape[:, None] - positions).max(axis=-1) < MET).any(axis=1)

    def forget(self) -> None:
        self.jobs.cancel("prepare")
        self._prepared = self._last = None

    def use(self, model: Model, fit: Fit) -> None:
        self._prepared, self._last = (model, fit), fit

    def prepare(self, model: Model, pixels: Array) -> None:
        """Get ready, in the background, to refit the saved proposal that is open."""
        shape, pixel_size = self.editor.draft.shape, self.editor.case.pixel_size

        def work(_: Progress) -> Fit:
            fit = model.resume(pixels, shape, pixel_size)
            rehearse(model, fit)
            return fit

        self.jobs.start("prepare", work, lambda fit: self.use(model, fit))

    def refit(self, draft: Draft, pins: Sequence[Pin]) -> Draft:
        """`draft` through `pins`. Landmarks marked as not visible stay so."""
        assert self._prepared is not None
        model, fit = self._prepared
        seen = present(draft.shape)[:, None]
        self._last = model.refit(replace(fit, landmarks=np.where(seen, draft.shape, fit.landmarks)), pins)
        shape = np.where(seen, self._last.landmarks, np.nan)
        annotation = Annotation.from_shape(model.template, shape, "corrected", self._last.confidence, self._last.pins)
        return Draft(draft.template, annotation)

    def remove_pin(self, number: int) -> None:
        """Go back to the outline as it was before any pin, and refit that through the other pins."""
        draft = self.editor.draft
        pins = tuple(pin for n, pin in enumerate(valid_pins(draft)) if n != number)
        earlier = (edit.before[0] for edit in reversed(self.editor.history.done))
        free = next((d for d in earlier if not d.annotation.pins), draft)
        if not free.is_fitted or free.template != draft.template:
            free = draft
        if self.is_ready and (pins or free is draft):
            free = self.refit(free, pins)
        elif pins:
            free = draft
        self.editor.commit(free.with_pins(pins))


def valid_pins(draft: Draft) -> tuple[Pin, ...]:
    """The pins, without any name that no longer means the landmark under them, as after new names or counts."""
    places = dict(zip(draft.template.landmark_names if draft.template else (), draft.shape, strict=True))
    return tuple(
        pin if np.allclose(places.get(str(pin.landmark), np.nan), pin.position, atol=MET) else Pin(pin.position)
        for pin in draft.annotation.pins
    )


def rehearse(model: Model, fit: Fit) -> None:
    """Refit once off the GUI thread, so that the first drag finds everything compiled and computed."""
    model.refit(fit, [Pin(tuple(fit.landmarks[0] + 1))])
