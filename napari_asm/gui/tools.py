"""What the mouse does on the open case, while none of napari's own tools has it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from napari_asm.core.arrays import Array, present, to_complex
from napari_asm.core.imaging.prepared_image import affine
from napari_asm.core.shapes.pins import Pin
from napari_asm.editing import template_edits
from napari_asm.editing.draft import MISSING, Draft, move_fixed, move_whole, place_next, reshape_contour
from napari_asm.editing.hit_testing import REACH, Handle, contour_at, fixed_at, pin_at
from napari_asm.gui.corrector import valid_pins
from napari_asm.gui.viewer.mouse import Gesture, follow, mouse_is_free, start_gesture

if TYPE_CHECKING:
    from napari_asm.gui.session import Session

Tool = Literal["edit", "move", "start", "scale", "point"]
SNAP_REACH = 30
"""How near, in screen pixels, a click must be to a contour to add a landmark to the template."""


class Tools:
    """`ruler` is the line last drawn with the scale tool, which waits for its length."""

    def __init__(self, session: "Session") -> None:
        self.session, self.editor = session, session.editor
        self.tool: Tool = "edit"
        self.ruler: Array | None = None
        self._press: object = None

    @property
    def pressed(self) -> bool:
        return self._press is not None

    def choose(self, tool: Tool) -> None:
        self.session.calm()
        self.tool, self.ruler = tool, None
        self.session.drawing.set_mode("pan_zoom")

    def on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        session, press = self.session, object()
        if session.problem:
            return
        self._press = press
        try:
            with session.jobs.reporting():
                if mouse_is_free(viewer):
                    yield from self._follow(event)
                else:
                    while event.type != "mouse_release":
                        yield
                    session.drawing.save_so_far()
        finally:
            self._press = None if self._press is press else self._press

    def _follow(self, event: Any) -> Iterator[None]:
        session, draft = self.session, self.editor.draft
        point, shift = session.overlays.plane.point(event.position), "Shift" in event.modifiers
        if session.live.showing and self.tool == "edit":
            return
        gestures: dict[Tool, Callable[[], Gesture]] = {
            "edit": partial(self._edit, draft, point, shift),
            "move": partial(self._move, draft, point, shift),
            "start": partial(start_gesture, session.live, point, session.search),
            "scale": partial(self._measure, point),
            "point": lambda: Gesture(click=lambda at: self.editor.commit(template_edits.add_loose_point(draft, at))),
        }
        gesture = gestures[self.tool]() if event.button == 1 else Gesture(click=partial(self._remove, draft))
        if gesture.move:
            session.jobs.cancel("search")
        try:
            yield from follow(event, session.overlays, gesture, lambda: self.editor.draft is draft)
        finally:
            if gesture.move and self.ruler is None:
                session.render()
                session.live.hide()

    def _edit(self, draft: Draft, point: Array, shift: bool) -> Gesture:
        reach = REACH * self.session.overlays.screen_pixel
        pin, fixed, vertex = pin_at(draft, point, reach), fixed_at(draft, point, reach), contour_at(draft, point, reach)
        click = partial(self._place, draft)
        if draft.is_fitted and (pin is not None or fixed or vertex):
            return self._drag(self._pinning(draft, point, pin, fixed, vertex, shift), click)
        if fixed:
            return self._drag(partial(move_fixed, draft, fixed.part, fixed.number), click)
        return self._drag(partial(_move_vertex, draft, vertex), click) if vertex else Gesture(click=click)

    def _pinning(
        self, draft: Draft, point: Array, pin: int | None, fixed: Handle | None, vertex: Handle | None, shift: bool
    ) -> Callable[[Array], Draft]:
        """A drag that pins. With Shift, or with no model, only the point held moves, and its pin keeps it there."""
        corrector, pins = self.session.corrector, valid_pins(draft)
        name: str | int | None = f"{fixed.part.name}/{fixed.part.names[fixed.number]}" if fixed else None
        name = name if pin is None else pins[pin].landmark
        others = tuple(old for n, old in enumerate(pins) if n != pin and (name is None or old.landmark != name))
        if corrector.is_ready and not shift:
            grabbed = tuple(point) if pin is None else pins[pin].position
            return lambda at: corrector.refit(draft, (*others, Pin(tuple(at), name, grabbed=grabbed)))

        def freely(at: Array) -> Draft:
            if fixed and name:
                moved = move_fixed(draft, fixed.part, fixed.number, at)
            else:
                moved = _move_vertex(draft, vertex, at) if vertex else draft
            return moved.with_pins((*others, Pin(tuple(at), name)))

        return freely

    def _move(self, draft: Draft, pressed: Array, shift: bool) -> Gesture:
        if not present(draft.shape).any():
            return Gesture()
        rows, cols = self.session.overlays.plane.pixel_size
        stretch = np.diag([rows, cols, 1.0])
        centre, held = (complex(to_complex(p * (rows, cols))) for p in (np.nanmean(draft.shape, axis=0), pressed))

        def moved(at: Array) -> Draft:
            now = complex(to_complex(at * (rows, cols)))
            factor = (now - centre) / (held - centre) if shift and centre not in (held, now) else 1.0
            matrix = affine(factor, centre * (1 - factor) if shift else now - held)
            return move_whole(draft, np.linalg.solve(stretch, matrix @ stretch))

        return self._drag(moved)

    def _measure(self, pressed: Array) -> Gesture:
        def drop(at: Array) -> None:
            self.ruler = np.array([pressed, at])

        self.ruler = None
        return Gesture(move=lambda at: self.session.live.show_path(np.array([pressed, at])), drop=drop)

    def _drag(self, edit: Callable[[Array], Draft], click: Callable[[Array], None] | None = None) -> Gesture:
        return Gesture(click, lambda at: self.session.preview(edit(at)), lambda at: self.editor.commit(edit(at)))

    def _place(self, draft: Draft, point: Array) -> None:
        size = self.session.overlays.screen_pixel
        near = contour_at(draft, point, SNAP_REACH * size)
        if draft.task and draft.task.landmark is not None:
            self.editor.commit(place_next(draft, point))
            self.session.jobs.post(self.session.drawing.follow_task)
        elif self.session.is_defining and near and not fixed_at(draft, point, REACH * size / 2):
            self.editor.commit(template_edits.add_fixed(draft, near.part, point))

    def _remove(self, draft: Draft, point: Array) -> None:
        reach = REACH * self.session.overlays.screen_pixel
        if (pin := pin_at(draft, point, reach)) is not None:
            self.session.corrector.remove_pin(pin)
        elif (fixed := fixed_at(draft, point, reach)) and self.session.is_defining:
            self.editor.commit(template_edits.remove_fixed(draft, fixed.part, fixed.number))
        elif fixed:
            self.editor.commit(move_fixed(draft, fixed.part, fixed.number, MISSING[0]))


def _move_vertex(draft: Draft, vertex: Handle, point: Array) -> Draft:
    contour = draft.annotation.outlines[vertex.part.name].contour.copy()
    contour[vertex.number] = point
    return reshape_contour(draft, vertex.part, contour)
