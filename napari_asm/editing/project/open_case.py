"""Which case of a project is open, and keeping it in step with the model and with what others save."""

from dataclasses import replace
from functools import partial

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import REVIEW_BELOW, Fit
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.editing.drafts.draft import is_same_template
from napari_asm.editing.drafts.surface_edits import surface_of
from napari_asm.editing.jobs import Call, Jobs
from napari_asm.editing.outliner import Outliner
from napari_asm.editing.project.background_training import BackgroundTrainer
from napari_asm.editing.project.case_list import CaseList
from napari_asm.editing.project.project_editor import ProjectEditor
from napari_asm.editing.project.readers import Readers
from napari_asm.editing.view import OpenImage, View
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project
from napari_asm.workflows.organ_ends import BEYOND_THE_ENDS, DOUBTFUL
from napari_asm.workflows.propose import absence, proposal_of, propose, stack_cases


class OpenCase(Outliner):
    """An outliner on a project. The open case changes only once its image is read, so an edit lands on what is seen.

    `wanted` is the case that is being opened, or else the open one.
    """

    editor: ProjectEditor

    def __init__(self, view: View, jobs: Jobs, project: Project, first: str) -> None:
        self.project, self.wanted, self.cases = project, first, CaseList(project, jobs)
        super().__init__(view, jobs, ProjectEditor(self.cases, project.described(first)))
        self.trainer, self.readers = BackgroundTrainer(self.cases), Readers(self.editor, self._switch_reader)
        self.proposed_by: dict[str, int] = {}
        """For each proposal made unasked, the trainer's `n_adopted` then, so that a later model renews it."""
        self._others_stamp: object = None
        self._recalled = False
        self.cases.was_scanned.connect(self._on_scanned)
        self.trainer.adopted.connect(self._on_model)

    @property
    def case(self) -> Case:
        return self.editor.case

    @property
    def model(self) -> Model | None:
        return None if self.readers.is_second and self.readers.blind_to_model else self.trainer.model

    @property
    def problem(self) -> str:
        return "The case could not be opened." if self.image is None and not self.is_loading else super().problem

    def require_model(self) -> Model:
        if self.model is None and self.trainer.model is not None:
            raise InputError("this reader works without the model")
        if self.model is None:
            raise InputError("there is no model yet: accept a case and let it learn, or load one")
        return self.model

    def open(self, case_id: str) -> None:
        def work(_: object) -> tuple[Case, OpenImage]:
            case = self.project.case(case_id)
            pixels, file = self.project.load_plane(case), self.project.read_image(case)
            image = OpenImage(case.id, pixels, case.pixel_size, case.unit, case.direction, case.volume)
            if case.plane and not case.volume:
                depth = case.slice_spacing or file.info.with_pixel_size(case.pixel_size, case.unit).slice_spacing
                image = replace(image, stack=file.pixels, index=case.plane, slice_spacing=depth)
            draft = self.editor.draft_of(case)
            for name in draft.part_names if case.volume else ():
                surface_of(draft, name)  # it is kept, and would hold up the first frame
            return case, image

        self.wanted = case_id
        self.jobs.start("open", work, lambda loaded: self._show(*loaded))

    def open_specimen(self, key: str) -> None:
        self.open(key)

    def step(self, by: int) -> None:
        self.open(self.cases.neighbour(self.wanted, by))

    def go_to_plane(self, index: tuple[int, ...]) -> None:
        """Open the case on another plane of the open stack, as the view's sliders have moved there."""
        if index == self.case.plane:
            self.jobs.cancel("open")
            self.wanted = self.case.id
        elif there := self.project.cases_on_plane(replace(self.case, plane=index)):
            self.open(min(there, key=lambda case: case.specimen != self.case.specimen).id)

    def render(self) -> None:
        if self.image is not None:
            self._read_others()
            old, new = self.canvas.overlaid, self.readers.overlaid_draft
            if (old and old.annotation) is not (new and new.annotation):
                self.canvas.overlaid = new
        super().render()

    def _show(self, case: Case, image: OpenImage) -> None:
        if self.project.described(case.id).info != case.info:  # it was calibrated while it was being read
            self.open(case.id)
            return
        self.leave()
        if self.cases.main.get(case.id, case.summary).revision != case.revision:  # or edited
            case = self.project.case(case.id)
        self.wanted = case.id
        self.editor.open(case)
        self.cases.reveal(case.id)
        self.canvas.target = self.readers.target
        self._show_image(image, self._begin)

    def _begin(self) -> None:
        self.render()
        if self.tools.tool == "edit":
            self.drawing.follow_task()
        if not self._recalled:
            self._recalled = True
            self.trainer.recall()
        self.trainer.retrain_if_changed()
        self.offer()

    def _read_others(self) -> None:
        """Keep the canvas's other specimens as they are saved."""
        others = [case.id for case in self.project.cases_on_plane(self.case) if case.id != self.case.id]
        shown = [key for key in others if self.cases.summary(key).status not in ("absent", "excluded")]
        stamp = [(key, self.cases.summary(key).revision) for key in shown], self.readers.name, self.project.template
        if stamp != self._others_stamp:
            self._others_stamp = stamp
            with self.jobs.reporting():
                self.canvas.others = {key: self.editor.draft_of(self.editor.read(key)) for key in shown}

    def offer(self) -> None:
        """Propose on an empty case or renew an older model's proposal; else get ready to correct what is there."""
        model, draft, key = self.model, self.editor.draft, self.case.id
        if model is None or self.image is None:
            return
        outdated = self.proposed_by.get(key, self.trainer.n_adopted) != self.trainer.n_adopted
        wanting = draft.is_blank or (not draft.shows_nothing and (outdated or bool(draft.problem)))
        is_alone = len(self.project.cases_on_plane(self.case)) == 1
        if self.cases.summary(key).replaceable and wanting and is_alone:
            self.proposed_by[key] = self.trainer.n_adopted
            if model.several and not self.readers.is_second:
                work = partial(_propose_all, self.project, model, key)
                self.jobs.start("search", work, lambda _: self.cases.scan(), "Searching")
            else:
                self._search_unasked(model)
        elif draft.is_fitted and not self.corrector.is_ready:
            self.corrector.prepare(model, self.image)

    def _search_unasked(self, model: Model) -> None:
        """In a stack, start from an accepted neighbour, and take a loss of confidence for the object's end."""
        stack = stack_cases(self.project, self.case) if self.case.plane else []
        adjacent = [other.id for other in stack if np.abs(np.subtract(other.plane, self.case.plane)).sum() == 1]
        by_status = {self.cases.summary(key).status: key for key in adjacent}
        start, bound = None, REVIEW_BELOW if "absent" in by_status else 0.0
        if "accepted" in by_status:
            start, bound = self.editor.draft_of(self.editor.read(by_status["accepted"])).shape, DOUBTFUL
        annotate = partial(_proposal_or_absence, self.project, self.case, bound)
        self.proposer.search(model, start, asked=False, annotate=annotate)

    def _on_model(self) -> None:
        """A new model serves the open case only if that has no proposal yet, and the user has not begun on it."""
        self.editor.template_is_fixed = self.trainer.borrowed
        if not self.is_busy:
            self._take_up_changes()
            draft, begun = self.editor.draft, self.editor.history.has_edits(self.case.id)
            if (draft.is_blank and not begun) or (draft.is_fitted and not self.corrector.is_ready):
                self.offer()

    def _on_scanned(self) -> None:
        if not self._recalled:
            return
        if self.pressed or self.drawing.in_progress or self.is_loading:
            self.cases.scan_again()
        elif self.image is not None and self._take_up_changes():
            self.offer()
        self.trainer.retrain_if_changed()

    def _take_up_changes(self) -> bool:
        """Show what another window or a background job has saved of the open case, and say whether there was any."""
        editor, project = self.editor, self.project
        if editor.unsaved:
            return False
        if editor.key not in project.case_ids:
            self.open(self.cases.neighbour(editor.key, 0))
            return False
        if project.described(editor.key).info != self.case.info:
            self.open(editor.key)
            return False
        same = self.cases.main.get(editor.key, self.case.summary).revision == self.case.revision
        if same and is_same_template(editor.draft.template, project.template):
            return False
        editor.open(project.case(editor.key))
        self.drawing.follow_task()
        return True

    def _switch_reader(self, change: Call) -> None:
        self.leave()
        change()
        self.editor.open(self.case)
        self.proposed_by.clear()
        self.cases.scan(then=self.cases.arrange)
        self.open(self.wanted)


def _proposal_or_absence(project: Project, case: Case, bound: float, fit: Fit) -> Annotation:
    """The fit as a proposal, or on a slice the proposal of absence if its confidence is below `bound`."""
    is_beyond = fit.confidence < bound and not case.volume and project.image_info(case).is_volume
    return absence(BEYOND_THE_ENDS) if is_beyond else proposal_of(fit)


def _propose_all(project: Project, model: Model, case_id: str, progress: object) -> None:
    if failed := propose(project, model, [case_id]).failed:
        raise InputError(failed[case_id])
