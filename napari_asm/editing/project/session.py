"""One open project in one view: what the user can do to its cases."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.editing import guidance
from napari_asm.editing.canvas.drawing import FIRST_SURFACE
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.history import Change
from napari_asm.editing.drafts.surface_edits import match_surfaces
from napari_asm.editing.drafts.template_edits import checked_name, new_name
from napari_asm.editing.jobs import Jobs
from napari_asm.editing.project import calibration, roster
from napari_asm.editing.project.case_states import SETTLED
from napari_asm.editing.project.long_jobs import count_of
from napari_asm.editing.project.open_case import OpenCase
from napari_asm.editing.project.place import place_of, read_place, return_to, write_place
from napari_asm.editing.project.results import Results
from napari_asm.editing.project.stack import OpenStack
from napari_asm.editing.project.thumbnails import CaseThumbnail, thumbnails_of
from napari_asm.editing.view import View
from napari_asm.io.project.case import Status
from napari_asm.io.project.store import Project
from napari_asm.workflows.segment.review import update_results

JOBS = ("open", "scan", "sort", "search", "prepare", "match", "train", "batch", "measure", "stack", "thumbnails")


class Session(OpenCase):
    """An open project, which begins where it was left."""

    def __init__(self, view: View, jobs: Jobs, project: Project) -> None:
        place = self._place = read_place(project)
        super().__init__(view, jobs, project, place.case if place.case in project.case_ids else project.case_ids[0])
        self._refusal: tuple[Draft | None, str | None] = None, None
        self.results, self.thumbnails = Results(self.trainer), thumbnails_of(self.cases)
        self.stack = OpenStack(self.editor, self.canvas, self.cases.stacks)
        return_to(self, place)
        self.cases.was_scanned.connect(self._update_batch)
        self.open(self.wanted)
        self.cases.scan()

    @property
    def is_defining(self) -> bool:
        return self.editor.is_defining

    @property
    def unsaved(self) -> bool:
        return bool(self.editor.unsaved)

    @property
    def pixel_size_text(self) -> str:
        return calibration.size_text(self.case)

    @property
    def primary_title(self) -> str:
        """What Enter does."""
        if self.drawing.in_progress:
            return "Finish contour"
        if self.editor.status in SETTLED:
            return "Next case" if self.cases.n_left else "All done"
        return "Confirm absent" if self.editor.draft.shows_nothing else "Accept"

    @property
    def reference(self) -> CaseThumbnail | None:
        """While something is asked for, the picture of a case that this reader has accepted."""
        draft = self.editor.draft
        if self.problem or draft.task is None or (draft.is_blank and "search" in self.jobs.running):
            return None
        accepted = [key for key, summary in self.cases.summaries.items() if summary.status == "accepted"]
        return self.thumbnails.get(min(accepted)) if accepted else None

    def accept(self) -> None:
        """Accept the case, learn from it, and go on to the next."""
        self.prepare_for_edit()
        draft = self.editor.draft
        if draft.unmatched and not draft.task:
            image, known = self.canvas.sight.image, self.trainer.known_shapes
            done = partial(self._matched, draft)
            self.jobs.start("match", lambda _: match_surfaces(draft, image, known()), done, "Making the surface")
            return
        if self.editor.status not in SETTLED and (refused := self.editor.mark([self.case.id], "accepted")):
            cause = refused[self.case.id]
            if draft.unmatched and draft.task:
                cause = f"“{draft.task.part.name}” is not drawn"
            self._refusal = draft, f"Not accepted: {cause}"
            raise InputError(self._refusal[1])
        self.move_on()

    def move_on(self) -> None:
        """Open the next case that needs a person."""
        self.editor.save_pending()
        self.trainer.retrain_if_changed()
        self.drawing.follow_task()
        if following := self.cases.next_to_do(self.case.id):
            self.open(following)

    def mark(self, case_ids: Sequence[str], status: Status | None) -> None:
        """Accept cases, or mark them as absent or excluded, or with None take that back, as one step to undo."""
        self.stop_moving()
        refused = self.editor.mark(case_ids, status)
        self._after_change()
        if refused:
            (first, cause), done = next(iter(refused.items())), len(case_ids) - len(refused)
            raise InputError(
                f"Accepted {done} of {len(case_ids)}. Not {first}: {cause}." if done else f"{first}: {cause}"
            )

    def clear(self, case_ids: Sequence[str]) -> None:
        self.stop_moving()
        self.editor.clear(case_ids)
        self._after_change()

    def set_note(self, text: str, case_id: str | None = None) -> None:
        self.editor.set_note(case_id or self.case.id, text.strip())

    def change(self, edit: Callable[[Draft], Draft]) -> None:
        super().change(edit)
        self.trainer.retrain_if_changed()

    def undo(self, *, redo: bool = False) -> None:
        """Undo or redo. If that concerns another case, as after accepting, go back to it."""
        self.prepare_for_edit()
        if (change := self.editor.history.undo(self.case.id, redo=redo)) is None:
            return
        if self.image is not None:  # or the open case has just been removed, and another is on its way
            self.jobs.cancel("open")
            self.wanted = self.case.id
        self._after_change()
        if change.key != self.wanted and change.key in self.project.case_ids:
            self.open(change.key)

    def remove(self, case_ids: Sequence[str]) -> None:
        roster.remove_cases(self, case_ids)

    def add_specimen(self, at: Array) -> None:
        roster.add_specimen(self, at)

    def remove_specimen(self, key: str) -> None:
        """The image's last specimen, and any of a second reader's, is marked as absent instead."""
        if self.canvas.others and not self.readers.is_second:
            self.remove([key])
        else:
            self.mark([key], "absent")

    def new_part(self) -> None:
        """Let the next contour begin another part."""
        if not self.is_defining:
            raise InputError("parts can be added only to the first outline, before another case is worked on")
        if self.case.volume:
            self.choose_part(new_name(FIRST_SURFACE, self.editor.draft.part_names))
        else:
            self.choose(self.drawing.closed_pen)

    def rename_part(self, old: str, new: str) -> None:
        """Rename a part in every case, and in the model."""
        self.prepare_for_edit()
        if (new := checked_name(new)) == old:
            return
        if new in self.part_names:
            raise InputError(f"there is a part named “{new}” already")
        draft = self.editor.draft
        if old in [part.name for part in draft.parts]:
            self.editor.save_pending()
            self._rename(old, new)
            undo, redo = partial(self._rename, new, old), partial(self._rename, old, new)
            self.editor.history.record(Change(self.case.id, undo, redo))
        elif old in draft.annotation.outlines:
            outlines = {new if name == old else name: one for name, one in draft.annotation.outlines.items()}
            self.editor.commit(Draft(draft.template, replace(draft.annotation, outlines=outlines)))
        self.drawing.chosen_part = new if self.drawing.chosen_part == old else self.drawing.chosen_part

    def set_scale(self, length: float, unit: str, *, everywhere: bool) -> None:
        """Give the ruler's length to the cases on this image, or to all that have no scale as well."""
        cases = map(self.project.described, self.project.case_ids if everywhere else ())
        size = calibration.size_from_ruler(self.case, self.tools.ruler, length)
        self._calibrate(size, unit, [case.id for case in cases if case.pixel_size is None])

    def set_pixel_size(self, size: float | Sequence[float], unit: str, *, everywhere: bool) -> None:
        """Give a typed size to the cases on this image, or to all."""
        self._calibrate(size, unit, self.project.case_ids if everywhere else [])

    def render(self) -> None:
        super().render()
        if self.editor.draft is not self._refusal[0] and self.jobs.notice == self._refusal[1]:
            self.jobs.tell("")
        if self.image is not None:
            self.stack.refresh()
            if (place := place_of(self)) != self._place:
                write_place(self.project, place)
                self._place = place

    def close(self) -> None:
        self.leave()
        self.jobs.cancel(*JOBS)
        self.view.clear()
        self.canvas.image, self._to_build = None, []
        self.cases.was_scanned.disconnect()
        self._update_batch()

    def _next_step(self) -> str:
        draft, status = self.editor.draft, self.editor.status
        if self.unsaved:
            return "Not saved yet: keep this window open. Free some space, or open the project from its new place."
        if status in SETTLED:
            return guidance.after_verdict(status, self.cases.n_left)
        if "match" in self.jobs.running:
            return "Making the surface."
        if draft.is_blank and self.canvas.target is not None:
            return f"Outline the object at the cross. {guidance.DRAWING}"
        if draft.is_blank and self.model and self.canvas.others:
            return "This image holds several objects. Press H and click this one, or outline it."
        waits = "train" in self.jobs.running and self.model is None and not self.readers.is_second
        if draft.is_blank and draft.template and waits and not self.editor.history.has_edits(self.case.id):
            return "A proposal follows when the model is ready; or start drawing now."
        step = guidance.drawing_step(draft, self.part, is_volume=self.case.volume, is_defining=self.is_defining)
        return step or guidance.checking_step(draft, "then press Enter to accept.")

    def _update_batch(self) -> None:
        """If this is the review of a batch, bring the batch's own tables and masks up to date with it."""
        self.jobs.start("update", lambda _: update_results(self.project), bool)

    def _after_change(self) -> None:
        if self.tools.tool == "edit":
            self.drawing.follow_task()
        self.trainer.retrain_if_changed()
        if self.editor.draft.is_fitted:
            self.offer()

    def _matched(self, before: Draft, draft: Draft) -> None:
        if self.editor.draft is before:
            self.editor.commit(draft, amend=True)
            self.accept()

    def _rename(self, old: str, new: str) -> None:
        model = self.trainer.model
        self.project.rename_part(old, new)
        self.trainer.follow_rename(model)
        self.editor.open(self.project.case(self.case.id))
        self.corrector.forget()
        self.cases.scan(then=self.offer)

    def _calibrate(self, size: float | Sequence[float], unit: str, others: Sequence[str]) -> None:
        self.choose("edit")
        count = calibration.calibrate(self.project, self.case, size, unit, others)
        described = self.project.described(self.case.id)
        self.jobs.tell(f"The pixel size of {count_of(count, 'case')} is now {calibration.size_text(described)}.")
        self.cases.changed.emit()
        self.open(self.case.id)
