"""Searches on the open image, and the proposals that they lead to."""

from collections.abc import Callable
from functools import partial

from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Fit, Start
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.editing.canvas.corrector import valid_pins, warm_up_refit
from napari_asm.editing.canvas.drawing import Drawing
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.search.player import Player
from napari_asm.editing.search.recording import Recording, record
from napari_asm.workflows.propose import proposal_of


class Proposer:
    """Background searches, whose result is used only if the outline is exactly as it was when they began."""

    def __init__(self, drawing: Drawing, player: Player) -> None:
        self.drawing, self.player, self.jobs = drawing, player, player.jobs
        self.canvas, self.editor, self.corrector = drawing.canvas, drawing.editor, drawing.corrector

    def search(
        self,
        model: Model,
        start: Start | None = None,
        *,
        asked: bool = True,
        annotate: Callable[[Fit], Annotation] = proposal_of,
    ) -> None:
        """Search, and propose what `annotate` makes of the fit. Only what the user `asked` for is played and undone."""
        image = self.canvas.sight.image

        def work(progress: Progress) -> tuple[Recording, Annotation]:
            recording = record(model, image, start, progress)
            warm_up_refit(model, recording.fit)
            return recording, annotate(recording.fit)

        self.jobs.start("search", work, partial(self._found, model, self.editor.draft, asked), "Searching")

    def _found(self, model: Model, before: Draft, asked: bool, found: tuple[Recording, Annotation]) -> None:
        editor, (recording, annotation) = self.editor, found
        if editor.draft is not before or self.drawing.in_progress or not model.template.same_landmarks(before.template):
            return
        self.corrector.use(model, recording.fit)
        self.player.load(recording)
        self.canvas.view.set_pen(None)
        if asked:
            self.player.play()
        is_models = before.is_fitted or before.annotation.origin == "proposal"
        if not (is_models or before.is_blank) or editor.status in ("accepted", "excluded"):
            self.jobs.tell("Your outline is kept. To replace it with the model's, press Clear and search again.")
            return
        proposal, pins = Draft(before.template, annotation), valid_pins(before)
        editor.commit(self.corrector.refit(proposal, pins) if pins else proposal, undoable=asked)
