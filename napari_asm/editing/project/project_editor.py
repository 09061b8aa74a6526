"""The editor of a project's cases, which saves every change at once."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import reorientation
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.template import Template
from napari_asm.editing.drafts.draft import Draft, is_same_template
from napari_asm.editing.drafts.editor import Editor, working_status
from napari_asm.editing.drafts.history import Change
from napari_asm.editing.drafts.reference import lacks_landmarks, like_reference
from napari_asm.editing.project.case_states import SETTLED, CaseStates
from napari_asm.io.project.case import Case, Status

State = tuple[Annotation | None, Status]


class ProjectEditor(Editor):
    """The open `case`, as the current observer has it.

    A change that cannot be written, as when the disk is full or the folder has moved, waits in `unsaved`. With
    `template_is_fixed`, not even the first case adds parts or landmarks.
    """

    def __init__(self, cases: CaseStates, case: Case) -> None:
        super().__init__()
        self.cases, self.project, self.case = cases, cases.project, case
        self.unsaved: dict[str, tuple[Case, Template | None]] = {}
        self.template_is_fixed = False
        self.key = case.id

    @property
    def is_defining(self) -> bool:
        """Contours and clicks add to the template until a second case depends on it."""
        draft = self.draft
        if draft.template is None:
            return True
        own = draft.annotation.origin == "drawn" and draft.task is None and not self.template_is_fixed
        return own and not self.cases.others_worked_on(self.key)

    def open(self, case: Case) -> None:
        self.case, template = self.unsaved.get(case.id, (case, self.project.template))
        self.key, (annotation, self.status) = case.id, self._state(self.case)
        self.draft = Draft.of(template, annotation)
        self.cases.note(self.case)

    def read(self, case_id: str) -> Case:
        """A case with any change that is still waiting."""
        if case_id in self.unsaved:
            return self.unsaved[case_id][0]
        return self.case if case_id == self.key else self.project.case(case_id)

    def draft_of(self, case: Case) -> Draft:
        return Draft.of(self.draft.template if case.id == self.key else self.project.template, self._state(case)[0])

    def commit(self, draft: Draft, *, amend: bool = False, undoable: bool = True) -> None:
        if not is_same_template(draft.template, self.draft.template) and not self.unsaved:
            with suppress(InputError):
                self.project.reload()
            if not is_same_template(self.project.template, self.draft.template):
                self.open(self.case)
                raise InputError("the parts have just been changed in another window; make this edit again")
        if draft.annotation is not self.draft.annotation and lacks_landmarks(draft):
            draft = self._like_first_accepted(draft)
        super().commit(draft, amend=amend, undoable=undoable)

    def mark(self, case_ids: Iterable[str], status: Status | None) -> dict[str, str]:
        """Give cases one of the `SETTLED` statuses, or with None take it away. Returns why some were not accepted."""
        wanted: dict[str, State] = {}
        refused = {}
        for case in map(self.read, case_ids):
            draft, (annotation, now) = self.draft_of(case), self._state(case)
            new = "absent" if status == "accepted" and (now == "absent" or draft.shows_nothing) else status
            if new == "accepted" and draft.problem:
                refused[case.id] = "nothing is drawn" if draft.is_blank else draft.problem
            elif new == "absent" and (working_status(draft) != "draft" or draft.shows_nothing):
                wanted[case.id] = None, "absent"
            else:
                wanted[case.id] = annotation, new or working_status(draft)
        self._change(wanted)
        return refused

    def clear(self, case_ids: Iterable[str]) -> None:
        self._change(dict.fromkeys(case_ids, (None, "empty")))

    def set_note(self, case_id: str, note: str) -> None:
        if note != (case := self.read(case_id)).note:
            self._save(case, replace(case, note=note), self.project.template)

    def save_pending(self) -> None:
        """Write every change that is waiting: the template first, as a case must never be ahead of it."""
        conflict = None
        for case, template in list(self.unsaved.values()):
            try:
                if not is_same_template(template, self.project.template):
                    self.project.set_template(template)
                conflict = case if self.project.conflicts_with(case) else conflict
                saved = self.project.save_case(case)
            except InputError as error:
                raise InputError(f"Not saved yet, keep this window open. {error}") from None
            del self.unsaved[case.id]
            self.cases.note(saved)
            self.case = saved if saved.id == self.key else self.case
        if conflict:
            self.cases.jobs.tell(f"{conflict.id} was also edited in another window; that version is in conflicts/.")

    def _like_first_accepted(self, draft: Draft) -> Draft:
        accepted = (key for key, one in self.cases.main.items() if one.status == "accepted" and key != self.key)
        with suppress(InputError):  # it cannot be read, or shows another plane of the body
            if (key := min(accepted, default=None)) is not None:
                first, turn = self.project.case(key), np.eye(2)
                if first.direction and self.case.direction:
                    turn = reorientation(first.direction, self.case.direction).linear
                return like_reference(draft, Draft.of(draft.template, first.annotation), turn)
        return draft

    def _state(self, case: Case) -> State:
        return case.annotations.get(self.cases.observer), case.status_of(self.cases.observer)

    def _change(self, wanted: Mapping[str, State]) -> None:
        """Set the states of several cases as one undoable change."""
        before = {case_id: self._state(self.read(case_id)) for case_id in wanted}
        changed = [key for key, (annotation, status) in wanted.items() if _differ(before[key], annotation, status)]
        before, after = ({key: states[key] for key in changed} for states in (before, wanted))
        if changed:
            key = self.key if self.key in changed else changed[0]
            self.history.record(
                Change(key, partial(self._restate, after, before), partial(self._restate, before, after))
            )
            self._restate(before, after)

    def _restate(self, source: Mapping[str, State], target: Mapping[str, State]) -> None:
        """Go from one side of a change to the other. An outline that a person has made since then stays."""
        for case_id in set(target).intersection(self.project.case_ids):
            case, (annotation, status) = self.read(case_id), target[case_id]
            own, was = self._state(case)[0], source[case_id][0]
            if annotation is was or (was is None and working_status(self.draft_of(case)) == "draft"):
                annotation = own
            draft = Draft.of(self.project.template, annotation)
            status = (
                status if status in SETTLED and not (status == "accepted" and draft.problem) else working_status(draft)
            )
            if case_id == self.key:
                self.draft, self.status = self.draft if annotation is own else draft, status
            self._save(case, case.annotated(annotation, status, self.cases.observer), self.draft.template)

    def _may_restructure(self, target: Draft) -> bool:
        same = target.template is not None and target.template.same_parts(self.draft.template)
        return same or not self.cases.others_worked_on(self.key)

    def _apply(self, draft: Draft, status: Status) -> None:
        follows_project = is_same_template(draft.template, self.draft.template) and self.key not in self.unsaved
        super()._apply(draft, status)
        case = self.case.annotated(None if draft.is_blank else draft.annotation, status, self.cases.observer)
        self._save(self.case, case, self.project.template if follows_project else draft.template)

    def _save(self, old: Case, case: Case, template: Template | None) -> None:
        is_same = case.id not in self.unsaved and not _differ(
            (old.annotation, old.status), case.annotation, case.status
        )
        self.case = case if case.id == self.key else self.case
        self.unsaved.pop(case.id, None)
        self.unsaved[case.id] = case, template
        with self.cases.jobs.reporting():
            self.save_pending()
            if is_same:
                firsts = self.cases.first_revisions
                firsts[self.cases.main[case.id].revision] = firsts.get(old.revision, old.revision)


def _differ(state: State, annotation: Annotation | None, status: Status) -> bool:
    return state[0] is not annotation or state[1] != status
