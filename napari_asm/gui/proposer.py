"""Searches on the open case, and the proposals that they lead to."""

from functools import partial

from napari_asm.core.arrays import Array
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Start
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.editing.draft import Draft
from napari_asm.editing.editor import Editor
from napari_asm.editing.recording import Recording, record
from napari_asm.gui.corrector import Corrector, rehearse, valid_pins
from napari_asm.gui.player import Player
from napari_asm.gui.viewer.drawing import Drawing


class Proposer:
    """A result is used only if the case is exactly as it was when the search began."""

    def __init__(self, editor: Editor, corrector: Corrector, player: Player, drawing: Drawing) -> None:
        self.editor, self.corrector, self.player, self.jobs = editor, corrector, player, editor.cases.jobs
        self.drawing = drawing
        self.proposed_by: dict[str, int] = {}
        """For the proposals made unasked, how many cases their model had learnt from."""

    def offer(self, model: Model, pixels: Array) -> None:
        """Propose on an empty case or renew an older model's proposal; else get ready to correct what is there."""
        case, draft = self.editor.case, self.editor.draft
        outdated = self.proposed_by.get(case.id, model.n_cases) != model.n_cases or draft.problem
        if case.summary.untouched and (draft.is_blank or outdated):
            if sum(other.plane == case.plane for other in self.editor.project.cases_on(case.image)) == 1:
                self.search(model, pixels, asked=False)
            else:
                self.jobs.tell("This image holds several specimens: press H and click this case's.")
        elif draft.is_fitted and not self.corrector.is_ready:
            self.corrector.prepare(model, pixels)

    def search(self, model: Model, pixels: Array, start: Start | None = None, *, asked: bool = True) -> None:
        pixel_size = self.editor.case.pixel_size

        def work(progress: Progress) -> Recording:
            recording = record(model, pixels, pixel_size, start, progress)
            rehearse(model, recording.fit)
            return recording

        self.jobs.start("search", work, partial(self._found, model, self.editor.draft, asked), "Searching")

    def _found(self, model: Model, before: Draft, asked: bool, recording: Recording) -> None:
        editor, fit = self.editor, recording.fit
        if editor.draft is not before or self.drawing.in_progress or model.template != before.template:
            return
        if not self.drawing.view.is_whole:
            return
        self.corrector.use(model, fit)
        self.player.load(recording)
        self.drawing.set_mode("pan_zoom")
        if asked:
            self.player.play()
        proposal = Draft(
            model.template, Annotation.from_shape(model.template, fit.landmarks, "proposal", fit.confidence)
        )
        if editor.case.status == "accepted" or not (editor.case.summary.untouched or before.is_fitted):
            self.jobs.tell("Your outline is kept. To replace it with the model's, press Clear and search again.")
            return
        self.proposed_by.pop(editor.case.id, None)
        if not asked:
            self.proposed_by[editor.case.id] = model.n_cases
        pins = valid_pins(before)
        editor.commit(self.corrector.refit(proposal, pins) if pins else proposal)
