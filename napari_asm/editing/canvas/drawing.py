"""From contours that the user draws and reshapes with the view's pens to edits of the outline."""

from collections.abc import Collection, Mapping
from typing import cast

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.annotation import Outline
from napari_asm.core.shapes.contours import resample
from napari_asm.core.shapes.pins import Pin
from napari_asm.editing.canvas.canvas import Canvas
from napari_asm.editing.canvas.corrector import Corrector, valid_pins
from napari_asm.editing.canvas.hit_testing import Pointer
from napari_asm.editing.drafts import surface_edits, template_edits
from napari_asm.editing.drafts.draft import Draft, add_contour, reshape_contour
from napari_asm.editing.view import ContourKey, Pen

FIRST_SURFACE = "object"
"""What a drawn surface is called until the user names it."""
PINS_A_SECTION = 10
"""A contour drawn on a slice of a model's surface becomes this many pins."""


class Drawing:
    """The contour being drawn, which is saved at every click and undone as one edit."""

    def __init__(self, canvas: Canvas, corrector: Corrector) -> None:
        self.canvas, self.editor, self.view, self.corrector = canvas, canvas.editor, canvas.view, corrector
        self.closed_pen: Pen = "polygon"
        self.chosen_part: str | None = None
        self._before: tuple[Draft, bool] | None = None

    @property
    def in_progress(self) -> bool:
        return self._before is not None

    @property
    def part(self) -> str:
        """The surface that a section drawn now belongs to."""
        draft = self.editor.draft
        surfaces = [name for name in draft.part_names if name not in {p.name for p in draft.parts if p.is_loose}]
        asked = draft.task.part.name if draft.task and draft.task.part.is_surface else None
        return (
            self.chosen_part or next(iter(draft.unmatched[::-1]), None) or asked or next(iter(surfaces), FIRST_SURFACE)
        )

    def begin(self) -> None:
        """The user has put the pen down on the image."""
        self._before = self.editor.draft, self.editor.is_defining
        self.corrector.jobs.cancel("search")

    def add(self, contour: Array, closed: bool, *, finished: bool = True) -> None:
        """Take a new contour, or as much of it as there is."""
        before, is_defining = self._before or (self.editor.draft, self.editor.is_defining)
        if finished:
            self._before = None
            self.canvas.redraw()
            self.corrector.jobs.post(self.follow_task)
        if self.view.pen in ("polygon", "lasso"):
            self.closed_pen = cast(Pen, self.view.pen)
        if len(np.unique(contour, axis=0)) < (3 if closed else 2):
            raise InputError("that contour has too few points")
        if contour.shape[1] == 3:
            draft = self._with_section(before, contour, closed, finished)
        else:
            draft = template_edits.add_part(before, contour, closed) if is_defining else add_contour(before, contour)
        self.editor.commit(draft, amend=self.editor.draft is not before)

    def reshaped(
        self, contours: Mapping[ContourKey, Array], removed: Collection[ContourKey] = (), *, follow: bool = True
    ) -> Draft:
        """The draft with some contours changed or removed. A surface follows its sections only on request."""
        draft, image = self.editor.draft, self.canvas.sight.image
        for name in dict.fromkeys(name for name, _ in [*contours, *removed]):
            if image.is_volume:
                own = enumerate(draft.annotation.outlines[name].sections)
                sections = [contours.get((name, n), old) for n, old in own if (name, n) not in removed]
                draft = surface_edits.with_sections(draft, name, sections, image, follow=follow)
                continue
            assert draft.template is not None
            part = draft.template.part(name)
            if (name, 0) not in removed:
                draft = reshape_contour(draft, part, contours[name, 0])
            elif self.editor.is_defining:
                draft = template_edits.remove_part(draft, part)
            else:
                draft = draft.with_outline(part, Outline()).with_pins(())
        return draft

    def end(self) -> None:
        """The view's pen has left the image, whether or not that made a contour."""
        self._before = None

    def finish(self) -> None:
        """End the contour that is being drawn, keeping it."""
        if self.in_progress:
            self.view.set_pen(None)
        self.end()

    def follow_task(self) -> None:
        """Take up the pen that the next step needs, or put it down."""
        draft, task = self.editor.draft, self.editor.draft.task
        if self.in_progress or self.canvas.image is None:
            return
        if self.editor.status in ("absent", "excluded") or self.canvas.sight.is_3d:
            self.view.set_pen(None)
        elif task and task.landmark is None:
            self.view.set_pen("path" if task.part.is_open else self.closed_pen)
        else:
            self.view.set_pen(self.closed_pen if draft.template is None or draft.unmatched else None)

    def _with_section(self, draft: Draft, contour: Array, closed: bool, finished: bool) -> Draft:
        """On a model's surface a contour pulls the surface onto itself; elsewhere it is one of its sections."""
        sight = self.canvas.sight
        if sight.slice is None:
            raise InputError("draw on a slice, not in the 3-D display")
        if draft.is_fitted and self.corrector.is_ready:
            points = np.insert(resample(contour[:, sight.axes], PINS_A_SECTION, closed), *sight.slice, axis=1)
            pins = [pin for pin in valid_pins(draft) if not sight.shows(np.array([pin.position]))[0]]
            return self.corrector.refit(draft, [*pins, *(Pin(tuple(point)) for point in points)])
        if not closed:
            raise InputError("a slice of a surface needs a closed contour")
        if not (self.editor.is_defining or any(part.is_surface for part in draft.parts)):
            raise InputError("this project has only loose points: click them")
        name, settled = self.part, not (self.chosen_part or draft.unmatched or draft.task)
        if settled and (near := Pointer(sight, contour[0]).vertex(draft, np.inf)):
            name = near.part
        return surface_edits.add_section(draft, name, contour, sight.image, follow=finished)
