"""What the workbench and the Segment dock share: one image, its outline, and everything that edits it."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Start
from napari_asm.core.shapes.labels import label_image
from napari_asm.editing.canvas.hit_testing import Pointer
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.surface_edits import surface_of
from napari_asm.editing.outline_state import OutlineState
from napari_asm.editing.search.mode_preview import show_modes
from napari_asm.editing.search.player import Player
from napari_asm.editing.view import Gesture, OpenImage, Pen, Slice


class Outliner(OutlineState):
    """What the user can do to one outline. A subclass says where the model and the outlines come from."""

    @abstractmethod
    def open_specimen(self, key: str) -> None:
        """Go on to edit one of `canvas.others`."""

    @abstractmethod
    def add_specimen(self, at: Array) -> None:
        """Outline one more object, at that place in the image."""

    @abstractmethod
    def remove_specimen(self, key: str) -> None:
        """Remove the open outline or one of `canvas.others`."""

    def require_model(self) -> Model:
        if (model := self.model) is None:
            raise InputError("there is no model yet: train or load one")
        return model

    def prepare_for_edit(self) -> None:
        """Before an action: insist that the image is on screen, finish a contour and stop what moves."""
        if self.problem:
            raise InputError(self.problem)
        self.stop_moving()

    def choose(self, tool: str) -> None:
        """Take up a `Pen`, or the tool of that name."""
        self.prepare_for_edit()
        is_pen = tool in get_args(Pen)
        self.tools.tool, self.tools.ruler, self.canvas.extra = "edit" if is_pen else tool, None, None
        self.view.set_pen(cast(Pen, tool) if is_pen else None)
        if is_pen:
            self.jobs.cancel("search")

    def choose_part(self, name: str) -> None:
        """Let the next sections belong to that surface."""
        self.choose(self.drawing.closed_pen)
        self.drawing.chosen_part = name

    def change(self, edit: Callable[[Draft], Draft]) -> None:
        self.prepare_for_edit()
        self.editor.commit(edit(self.editor.draft))
        self.drawing.follow_task()

    def undo(self, *, redo: bool = False) -> None:
        self.prepare_for_edit()
        self.editor.history.undo(self.editor.key, redo=redo)
        self.drawing.follow_task()

    def search(self, start: Start | None = None) -> None:
        """Search the open image and play the search. Among other specimens it starts from this one's outline."""
        model, draft = self.require_model(), self.editor.draft
        if start is None and self.canvas.others and draft.problem:
            self.choose("start")
        else:
            self.choose("edit")
            self.proposer.search(model, draft.shape if start is None and self.canvas.others else start)

    def watch(self, action: Callable[[Player], object]) -> None:
        """Work the player's controls."""
        if not self.player.showing:
            self.choose("edit")
        action(self.player)

    def show_modes(self, deviations: list[float], landmark: int | None = None) -> None:
        """Show the model's shape, so many standard deviations along its first modes."""
        if not self.canvas.is_moving or self.player.showing:
            self.choose("edit")
        show_modes(self.canvas, self.require_model(), deviations, landmark)

    def look_along(self, axis: int | None) -> None:
        """Show the slice along that axis through the outline's middle, or with None the 3-D display."""
        self.drawing.finish()
        draft, image = self.editor.draft, self.canvas.sight.image
        surface = surface_of(draft, self.part)
        points = surface[0] if surface else draft.shape[present(draft.shape)]
        middle = (points.min(axis=0) + points.max(axis=0)) / 2 if len(points) else np.array(image.shape) / 2
        self.view.look_at(None if axis is None else Slice(axis, int(np.clip(middle[axis], 0, image.shape[axis] - 1))))
        self.drawing.follow_task()

    def add_labels(self) -> None:
        """Hand the user the outline as a label image, with part i as label i + 1."""
        self.prepare_for_edit()
        draft = self.editor.draft
        if draft.template is None or draft.problem:
            raise InputError(f"no labels yet: {'accept the surface first' if draft.unmatched else draft.problem}")
        self._show_labels([draft, *self.canvas.others.values()])

    def grab(self, position: ArrayLike, *, button: int = 1, shift: bool = False) -> Gesture:
        """What a press of the mouse leads to. The view calls the gesture's `end` when the mouse is released."""
        if self.problem or self.canvas.sight.is_3d or (self.canvas.is_moving and self.tools.tool == "edit"):
            return Gesture()
        tools = self.tools
        pointer = Pointer(self.canvas.sight, np.asarray(position, float), shift)
        gestures: dict[str, Callable[[], Gesture]] = {
            "edit": partial(tools.edit, pointer, self._open_clicked),
            "move": partial(tools.move, pointer),
            "start": partial(tools.start, pointer, self.search),
            "scale": partial(tools.scale, pointer),
            "point": partial(tools.point, pointer),
            "measure": lambda: Gesture(click=lambda _: self.measuring.click(pointer)),
            "specimen": lambda: Gesture(click=lambda _: self._toggle_specimen(pointer)),
        }
        gesture = gestures.get(tools.tool, Gesture)() if button == 1 else Gesture(click=lambda _: tools.remove(pointer))
        if gesture.move:
            self.jobs.cancel("search")

        self.pressed = True
        return replace(tools.guarded(gesture), end=self._release)

    def lend_mouse(self, released: Callable[[], object]) -> Gesture:
        """The gesture for a press that goes to one of the view's own tools, during which nothing is redrawn."""

        def finish(_: Array) -> None:
            with self.jobs.reporting():
                released()

        self.pressed = True
        return Gesture(click=finish, drop=finish, end=self._release)

    def render(self) -> None:
        """Bring the view up to date."""
        if self.image is not None and not (self._to_build or self.pressed or self.drawing.in_progress):
            self.canvas.render(self.corrector.uncertain)

    def _show_labels(self, drafts: Sequence[Draft]) -> None:
        image = self.canvas.sight.image
        each = (label_image(one.template, one.shape, image.shape) for one in drafts if one.template and not one.problem)
        self.view.show_labels(reduce(lambda first, other: np.where(first, first, other), each), f"{image.name} labels")

    def _release(self) -> None:
        self.pressed = False
        if not self.player.showing:
            self.canvas.rest()
        self.render()
        self.jobs.touch()

    def stop_moving(self) -> None:
        """End the contour being drawn, and any animation."""
        self.drawing.finish()
        self.player.finish()
        self.canvas.rest()

    def leave(self) -> None:
        """Stop all that belongs to the open outline."""
        self.stop_moving()
        self.jobs.cancel("search")
        self.corrector.forget()
        self.player.load(None)
        self.tools.tool = self.tools.tool if self.tools.tool in ("specimen", "contrast") else "edit"
        self.tools.ruler = self.canvas.extra = self.canvas.overlaid = self.drawing.chosen_part = None

    def _show_image(self, image: OpenImage, then: Callable[[], object]) -> None:
        """Put an image on the view. Its slow steps run one at a time, so that the host can paint in between."""
        steps: Sequence[Callable[[], object]] = self.view.show_image(image)
        self.canvas.image, self._to_build = image, list(steps)
        self.canvas.redraw()
        self._build(self._to_build, then)

    def _build(self, steps: list[Callable[[], object]], then: Callable[[], object]) -> None:
        if steps is not self._to_build:
            return
        if steps:
            steps.pop(0)()
        if steps:
            self.jobs.post(partial(self._build, steps, then))
        else:
            then()

    def _open_clicked(self, pointer: Pointer) -> None:
        if (key := pointer.specimen(self.canvas.others)) is not None:
            self.open_specimen(key)

    def _toggle_specimen(self, pointer: Pointer) -> None:
        key = pointer.specimen({self.editor.key: self.editor.draft, **self.canvas.others})
        if key is None:
            self.add_specimen(pointer.position)
        else:
            self.remove_specimen(key)
