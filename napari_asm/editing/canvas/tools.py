"""What the mouse does on the open image, while none of the view's own tools has it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from napari_asm.core.arrays import Array, present, to_complex
from napari_asm.core.imaging.prepared_image import affine
from napari_asm.core.search.stage import Box, Click
from napari_asm.core.shapes.pins import Pin
from napari_asm.editing.canvas import colours, scenes
from napari_asm.editing.canvas.canvas import Canvas
from napari_asm.editing.canvas.corrector import valid_pins
from napari_asm.editing.canvas.drawing import Drawing
from napari_asm.editing.canvas.hit_testing import REACH, Landmark, Pointer, Vertex
from napari_asm.editing.canvas.sight import Sight
from napari_asm.editing.drafts import template_edits
from napari_asm.editing.drafts.draft import Draft, move_fixed, move_whole, place_next
from napari_asm.editing.view import Gesture, Scene

SNAP_REACH = 30
"""How near, in screen pixels, a click must be to a contour to add a landmark to the template."""


class Tools:
    """The gestures of the tools that edit an outline. `ruler` is the scale tool's line, which waits for its length."""

    def __init__(self, canvas: Canvas, drawing: Drawing) -> None:
        self.canvas, self.editor, self.drawing, self.corrector = canvas, canvas.editor, drawing, drawing.corrector
        self.tool = "edit"
        self.ruler: Array | None = None

    def edit(self, pointer: Pointer, elsewhere: Callable[[Pointer], object]) -> Gesture:
        """Drag what is under the mouse, or click a landmark. A click that means neither goes `elsewhere`."""
        draft = self.editor.draft
        if self.editor.status in ("absent", "excluded"):
            return Gesture(click=lambda _: elsewhere(pointer))
        pin, fixed, vertex = pointer.pin(draft), pointer.landmark(draft), pointer.vertex(draft)
        held = pin is not None or fixed or vertex
        click = Gesture(click=lambda _: self._place(pointer) or held or elsewhere(pointer))
        if draft.is_fitted and held:
            return self._pinning(pointer, pin, fixed, vertex, click)
        if fixed:
            return self._drag(partial(move_fixed, draft, fixed.part, fixed.number), click)
        if vertex and vertex.stroke.key:
            dragging = self._drag(partial(self._move_vertex, vertex, follow=False), click)
            return replace(dragging, drop=lambda at: self.editor.commit(self._move_vertex(vertex, at)))
        return click

    def remove(self, pointer: Pointer) -> None:
        """Remove the pin, the landmark or the drawn section under the mouse."""
        draft = self.editor.draft
        if (pin := pointer.pin(draft)) is not None:
            self.corrector.remove_pin(pin)
        elif (fixed := pointer.landmark(draft)) and self.editor.is_defining:
            self.editor.commit(template_edits.remove_fixed(draft, fixed.part, fixed.number))
        elif fixed:
            self.editor.commit(move_fixed(draft, fixed.part, fixed.number, pointer.position * np.nan))
        elif pointer.sight.image.is_volume and (vertex := pointer.vertex(draft)) and vertex.stroke.key:
            self.editor.commit(self.drawing.reshaped({}, [vertex.stroke.key]))

    def move(self, pointer: Pointer) -> Gesture:
        """Move the whole outline within the screen's plane; with Shift, turn and scale it."""
        draft, axes, spacing = self.editor.draft, pointer.sight.axes, pointer.sight.image.spacing
        if not present(draft.shape).any() or draft.unmatched:
            return Gesture()

        def physical(point: Array) -> complex:
            return complex(to_complex((point * spacing)[axes]))

        centre, held, stretch = physical(np.nanmean(draft.shape, axis=0)), physical(pointer.position), [*spacing, 1]

        def moved(at: Array) -> Draft:
            now, matrix = physical(at), np.eye(len(stretch))
            factor = (now - centre) / (held - centre) if pointer.shift and centre not in (held, now) else 1.0
            shift = centre * (1 - factor) if pointer.shift else now - held
            matrix[np.ix_([*axes, -1], [*axes, -1])] = affine(factor, shift)
            return move_whole(draft, matrix * stretch / np.array(stretch)[:, None])

        return self._drag(moved, Gesture())

    def start(self, pointer: Pointer, search: Callable[[Click | Box], object]) -> Gesture:
        """A click on the object or a box around it. In a volume the box is as deep as it is wide, on average."""
        sight, pressed = pointer.sight, pointer.position

        def outline(at: Array) -> Array:
            across = np.eye(len(at), dtype=bool)[sight.axes[0]]
            return np.array([pressed, np.where(across, pressed, at), at, np.where(across, at, pressed), pressed])

        def box(at: Array) -> Box:
            depth = np.abs((at - pressed) * sight.image.spacing)[sight.axes].mean() / sight.image.spacing
            depth[sight.axes] = 0
            return Box(tuple(pressed - depth / 2), tuple(at + depth / 2))

        return Gesture(
            click=lambda at: search(Click(tuple(at))),
            move=lambda at: self._rubber_band(outline(at)),
            drop=lambda at: search(box(at)),
        )

    def scale(self, pointer: Pointer) -> Gesture:
        def drop(at: Array) -> None:
            line = self.ruler = np.array([pointer.position, at])
            self.canvas.extra = lambda scene, _: scenes.add_path(scene, colours.MEASUREMENT, line)

        return Gesture(move=lambda at: self._rubber_band(np.array([pointer.position, at])), drop=drop)

    def point(self, pointer: Pointer) -> Gesture:
        return Gesture(click=lambda at: self.editor.commit(template_edits.add_loose_point(self.editor.draft, at)))

    def guarded(self, gesture: Gesture) -> Gesture:
        """The gesture with its mistakes as notices. It does nothing once the outline or the image is another."""
        draft, image, jobs = self.editor.draft, self.canvas.image, self.corrector.jobs

        def guard(handle: Callable[[Array], object], at: Array) -> None:
            if self.editor.draft is draft and self.canvas.image is image:
                with jobs.reporting():
                    handle(np.asarray(at, float))

        def ending(handle: Callable[[Array], object] | None) -> Callable[[Array], None] | None:
            return None if handle is None else lambda at: jobs.attempt(partial(guard, handle, at))

        move = None if gesture.move is None else partial(guard, gesture.move)
        return Gesture(ending(gesture.click), move, ending(gesture.drop))

    def _pinning(
        self, pointer: Pointer, pin: int | None, fixed: Landmark | None, vertex: Vertex | None, click: Gesture
    ) -> Gesture:
        """A drag that pins. With Shift, or with no model, only the point held moves, and its pin keeps it there."""
        draft = self.editor.draft
        pins = valid_pins(draft)
        name = pins[pin].landmark if pin is not None else fixed.name if fixed else None
        others = tuple(old for n, old in enumerate(pins) if n != pin and (name is None or old.landmark != name))
        on_surface = pointer.sight.image.is_volume and not fixed
        if self.corrector.is_ready and (on_surface or not pointer.shift):
            grabbed = tuple(pointer.position) if pin is None else pins[pin].position
            return self._drag(
                lambda at: self.corrector.refit(draft, (*others, Pin(tuple(at), name, grabbed=grabbed))), click
            )

        def freely(at: Array) -> Draft:
            if fixed and name:
                moved = move_fixed(draft, fixed.part, fixed.number, at)
            else:
                moved = self._move_vertex(vertex, at) if vertex else draft
            return moved.with_pins((*others, Pin(tuple(at), name)))

        return click if on_surface else self._drag(freely, click)

    def _move_vertex(self, vertex: Vertex, point: Array, follow: bool = True) -> Draft:
        assert vertex.stroke.key is not None
        contour = vertex.stroke.points.copy()
        contour[vertex.number] = point
        return self.drawing.reshaped({vertex.stroke.key: contour}, follow=follow)

    def _drag(self, edit: Callable[[Array], Draft], click: Gesture) -> Gesture:
        return replace(click, move=lambda at: self.canvas.hold(edit(at)), drop=lambda at: self.editor.commit(edit(at)))

    def _rubber_band(self, path: Array) -> None:
        def paint(scene: Scene, sight: Sight) -> None:
            scenes.add_held(scene, sight, self.editor.draft)
            scenes.add_path(scene, colours.MEASUREMENT, path)

        self.canvas.move(paint)

    def _place(self, pointer: Pointer) -> bool:
        """Place the landmark that is asked for, or add one to the template. Says whether the click did either."""
        draft = self.editor.draft
        if draft.task and draft.task.landmark is not None:
            self.editor.commit(place_next(draft, pointer.position))
            self.corrector.jobs.post(self.drawing.follow_task)
        elif self.editor.is_defining and draft.template and draft.template.ndim == 2:
            near = pointer.vertex(draft, SNAP_REACH)
            if near and not pointer.landmark(draft, REACH / 2):
                self.editor.commit(template_edits.add_fixed(draft, draft.template.part(near.part), pointer.position))
        return self.editor.draft is not draft
