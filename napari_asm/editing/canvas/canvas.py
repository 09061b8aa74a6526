"""Keeping the view in step with the outline."""

from collections.abc import Callable

import numpy as np
from psygnal import Signal

from napari_asm.core.arrays import Array
from napari_asm.editing.canvas import colours, scenes
from napari_asm.editing.canvas.sight import Sight
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.editor import Editor
from napari_asm.editing.view import OpenImage, Scene, View

Painter = Callable[[Scene, Sight], object]


class Canvas:
    """The open `image`, and what is drawn over it: the editor's draft at rest, or something that moves.

    `others` are the image's other specimens, and `overlaid` is another reader's outline of this one. `target` is where
    the object to outline lies, and `extra` adds to the scene at rest. Each is replaced whole, never changed in place.
    """

    measured = Signal()
    """The draft under the mouse has changed."""

    def __init__(self, view: View, editor: Editor) -> None:
        self.view, self.editor = view, editor
        self.image: OpenImage | None = None
        self.others: dict[str, Draft] = {}
        self.overlaid: Draft | None = None
        self.target: tuple[float, ...] | None = None
        self.extra: Painter | None = None
        self._moving: Painter | None = None
        self._held: Draft | None = None
        self._drawn: tuple[object, ...] = ()
        self._drawn_for: Sight | None = None
        self._background: tuple[tuple[object, ...], Sight, Scene] | None = None

    @property
    def sight(self) -> Sight:
        assert self.image is not None
        return Sight(self.image, np.ones(self.image.ndim) * self.view.screen_pixel, self.view.slice)

    @property
    def is_moving(self) -> bool:
        return self._moving is not None

    @property
    def draft(self) -> Draft:
        """The draft under the mouse, or else the editor's."""
        return self._held or self.editor.draft

    def move(self, paint: Painter) -> None:
        """Show a frame in place of the draft."""
        self._moving, self._drawn, sight = paint, (), self.sight
        scene, self._drawn_for = self._begin_scene(sight), sight
        paint(scene, sight)
        self.view.show_moving(scene)

    def hold(self, draft: Draft) -> None:
        """Show a draft that a drag would lead to."""
        self._held = draft
        self.move(lambda scene, sight: scenes.add_held(scene, sight, draft))
        self.measured.emit()

    def follow(self, draft: Draft) -> None:
        """Measure a draft that one of the view's own tools is showing."""
        self._held = draft
        self.measured.emit()

    def rest(self) -> None:
        """Go back to the editor's draft, at the next `render`."""
        self._moving = self._held = None

    def redraw(self) -> None:
        """Have the next `render` draw, whether or not anything has changed."""
        self._drawn = ()

    def render(self, uncertain: Array | None) -> None:
        """Draw the scene if it has changed. `uncertain` says which landmarks are in doubt."""
        sight, editor = self.sight, self.editor
        if self._moving:
            if not sight.is_like(self._drawn_for):
                self.move(self._moving)
            return
        doubts = None if uncertain is None else uncertain.tobytes()
        state = editor.draft, editor.status, doubts, self.others, self.overlaid, self.target, self.extra
        if state == self._drawn and sight.is_like(self._drawn_for):
            return
        scene = self._begin_scene(sight)
        if editor.status in ("absent", "excluded"):
            scenes.add_background(scene, sight, editor.draft, colours.SET_ASIDE)
        else:
            scenes.add_draft(scene, sight, editor.draft, accepted=editor.status == "accepted", uncertain=uncertain)
        if self.target and editor.draft.is_blank:
            scenes.add_crosses(scene, sight, colours.PIN, sight.onto_slice(np.array([self.target])), 8)
        if self.extra:
            self.extra(scene, sight)
        self.view.show(scene)
        self._drawn, self._drawn_for = state, sight

    def _begin_scene(self, sight: Sight) -> Scene:
        """A scene with the other outlines, which are worked out once for all frames of a drag."""
        state, kept = (self.others, self.overlaid), self._background
        if kept is None or kept[0] != state or not sight.is_like(kept[1]):
            kept = self._background = state, sight, Scene()
            for draft in self.others.values():
                scenes.add_background(kept[2], sight, draft)
            if self.overlaid:
                scenes.add_background(kept[2], sight, self.overlaid, colours.OTHER_READER)
        return Scene(meshes=list(kept[2].meshes), segments=dict(kept[2].segments))
