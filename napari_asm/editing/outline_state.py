"""The controllers of one outline, and what a dock reads of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from napari_asm.core.search.model import Model
from napari_asm.editing import guidance
from napari_asm.editing.canvas.canvas import Canvas
from napari_asm.editing.canvas.corrector import Corrector
from napari_asm.editing.canvas.drawing import Drawing
from napari_asm.editing.canvas.measuring import Measuring
from napari_asm.editing.canvas.tools import Tools
from napari_asm.editing.drafts.editor import Editor
from napari_asm.editing.jobs import Jobs
from napari_asm.editing.search.player import Player
from napari_asm.editing.search.proposer import Proposer
from napari_asm.editing.view import OpenImage, View


class OutlineState(ABC):
    """The controllers of one outline on one view, and their state in the terms that a dock shows."""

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
