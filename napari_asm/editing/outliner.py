"""What the workbench and the Segment dock share: one image, its outline, and everything that edits it."""

from abc import ABC, abstractmethod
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
from napari_asm.editing import guidance
from napari_asm.editing.canvas.canvas import Canvas
from napari_asm.editing.canvas.corrector import Corrector
from napari_asm.editing.canvas.drawing import Drawing
from napari_asm.editing.canvas.hit_testing import Pointer
from napari_asm.editing.canvas.measuring import Measuring
from napari_asm.editing.canvas.tools import Tools
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.editor import Editor
from napari_asm.editing.drafts.surface_edits import surface_of
from napari_asm.editing.jobs import Jobs
from napari_asm.editing.search.mode_preview import show_modes
from napari_asm.editing.search.player import Player
from napari_asm.editing.search.proposer import Proposer
from napari_asm.editing.view import Gesture, OpenImage, Pen, Slice, View


class Outliner(ABC):
    """The controllers of one outline on one view. A subclass says where the model and the outlines come from."""

    def __init__(self, view: View, jobs: Jobs, editor: Editor) -> None:
        self.view, self.jobs, self.editor = view, jobs, editor
        self.canvas, self.corrector = Canvas(view, editor), Corrector(editor, jobs)
        self.drawing, self.player = Drawing(self.canvas, self.corrector), Player(self.canvas, jobs)
        self.tools, self.proposer = Tools(self.canvas, self.drawing), Proposer(self.drawing, self.player)
        self.measuring = Measuring(self.canvas, self.tools)
        self.pressed = False
        """Whether the mouse is down, during which keys and buttons wait."""
        self._to_build: list[Callable[[], object]] = []

    @property
    @abstractmethod
    def model(self) -> Model | None:
        """The model that searches and corrects."""

    @abstractmethod
    def open_specimen(self, key: str) -> None:
        """Go on to edit one of `canvas.others`."""

    @abstractmethod
    def add_specimen(self, at: Array) -> None:
        """Outline one more object, at that place in the image."""

    @abstractmethod
    def remove_specimen(self, key: str) -> None:
        """Remove the open outline or one of `canvas.others`."""

    @property
    def image(self) -> OpenImage | None:
        return self.canvas.image

    @property
    def is_loading(self) -> bool:
        return "open" in self.jobs.running or bool(self._to_build)

    @property
    def problem(self) -> str:
        """Why the outline cannot be edited now, or nothing."""
        if self.image is None or self._to_build:
            return "Opening the image." if self.is_loading else "No image is open."
        return self.view.problem

    @property
    def is_busy(self) -> bool:
        return bool(self.problem) or self.pressed or self.drawing.in_progress or self.is_loading

    @property
    def tool(self) -> str:
        """The pen or tool in the user's hand."""
        return self.view.pen or self.tools.tool

    @property
    def confidence(self) -> float | None:
        return self.editor.draft.annotation.confidence

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why the model's outline needs a look."""
        return self.editor.draft.annotation.reasons if self.editor.status == "proposed" else ()

    @property
    def part(self) -> str:
        return self.drawing.part

    @property
    def part_names(self) -> list[str]:
        return list(dict.fromkeys([*self.editor.draft.part_names, *filter(None, [self.drawing.chosen_part])]))

    @property
    def mode_shares(self) -> list[float]:
        """Each shape mode's share of the variance."""
        shapes = self.model and self.model.used_shape_model
        return (shapes.variances / shapes.total_variance).tolist() if shapes and shapes.n_modes else []

    @property
    def hint(self) -> str:
        """The next step, in the user's words."""
        if self.problem:
            return self.problem
        if self.player.showing:
            return "Watching the search. Esc skips to the result."
        if self.drawing.in_progress:
            return guidance.DRAWING
        if self.tools.ruler is not None:
            return "Type the line's length, then press Set scale."
        if self.measuring.kind:
            return self.measuring.hint
        if self.tool in guidance.TOOL_HINTS:
            return guidance.TOOL_HINTS[self.tool]
        if self.canvas.is_moving and not self.pressed:
            return "This is the model's shape. Esc goes back to the outline."
        if self.editor.draft.is_blank and "search" in self.jobs.running:
            return "Looking for the object."
        if self.canvas.sight.is_3d:
            return "Drag to turn the volume. Go back to a slice to edit."
        return self._next_step()

    @abstractmethod
    def _next_step(self) -> str:
        """The hint while no tool or animation has its own."""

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
