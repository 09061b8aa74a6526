"""The one place where a case changes: every edit is saved at once, and can be undone."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Template
from napari_asm.editing.case_list import CaseList
from napari_asm.editing.draft import Draft
from napari_asm.io.project.case import MAIN_OBSERVER, Case, Status


@dataclass(frozen=True)
class Edit:
    before: tuple[Draft, Status]
    after: tuple[Draft, Status]


@dataclass
class History:
    done: list[Edit] = field(default_factory=list)
    undone: list[Edit] = field(default_factory=list)


class Editor:
    """Each case has its own history, which lasts while the project is open.

    An edit that cannot be written, as when the disk is full or the folder has moved, waits in `unsaved`.
    """

    def __init__(self, cases: CaseList, case: Case) -> None:
        self.cases, self.project = cases, cases.project
        self.unsaved: dict[str, tuple[Case, Template | None]] = {}
        self._histories: dict[str, History] = {}
        self.open(case)

    @property
    def history(self) -> History:
        return self._histories.setdefault(self.case.id, History())

    def open(self, case: Case) -> None:
        self.case, template = self.unsaved.get(case.id, (case, self.project.template))
        self.draft = Draft(template, self.case.annotation) if self.case.annotation else Draft.blank(template)
        self.cases.note(self.case)

    def commit(self, draft: Draft, *, amend: bool = False) -> None:
        """Make and save an edit; with `amend`, as part of the last. An accepted case stays so while it is complete."""
        accepted = self.case.status == "accepted" and not draft.problem
        self._record(draft, "accepted" if accepted else "empty" if draft.is_blank else "proposed", amend)

    def accept(self) -> None:
        if self.draft.problem:
            raise InputError(f"Not accepted: {self.draft.problem}")
        if self.case.status != "accepted":
            self._record(self.draft, "accepted", amend=False)
        self.save_pending()

    def undo(self) -> None:
        if self.history.done:
            edit = self.history.done[-1]
            draft = self._rebased(edit.after[0], edit.before[0])
            self.history.undone.append(self.history.done.pop())
            self._apply(draft, edit.before[1])

    def redo(self) -> None:
        if self.history.undone:
            edit = self.history.undone[-1]
            draft = self._rebased(edit.before[0], edit.after[0])
            self.history.done.append(self.history.undone.pop())
            self._apply(draft, edit.after[1])

    def save_pending(self) -> None:
        """Write every edit that is waiting: the template first, as a case must never be ahead of it."""
        conflict = None
        for case, template in list(self.unsaved.values()):
            try:
                if template != self.project.template:
                    self.project.set_template(template)
                conflict = case if self.project.conflicts_with(case) else conflict
                saved = self.project.save_case(case)
            except InputError as error:
                raise InputError(f"Not saved yet, keep this window open. {error}") from None
            del self.unsaved[case.id]
            self.cases.note(saved)
            self.case = saved if saved.id == self.case.id else self.case
        if conflict:
            self.cases.jobs.tell(f"{conflict.id} was also edited in another window; that version is in conflicts/.")

    def _record(self, draft: Draft, status: Status, amend: bool) -> None:
        if draft.template != self.draft.template and not self.unsaved:
            self._require_current_template()
        before = self.history.done.pop().before if amend and self.history.done else (self.draft, self.case.status)
        self.history.done.append(Edit(before, (draft, status)))
        self.history.undone.clear()
        self._apply(draft, status)

    def _require_current_template(self) -> None:
        with suppress(InputError):
            self.project.reload()
        if self.project.template != self.draft.template:
            self.open(self.case)
            raise InputError("the template has just been changed in another window; make this edit again")

    def _rebased(self, source: Draft, target: Draft) -> Draft:
        """`target` as a step from now: the template goes back only if this edit changed it and no case needs it."""
        if source.template == target.template:
            return Draft(self.draft.template, target.annotation)
        if _structure(target) != _structure(self.draft) and self.cases.others_worked_on(self.case.id):
            raise InputError("other cases now use this template, so its parts and fixed landmarks stay")
        return target

    def _apply(self, draft: Draft, status: Status) -> None:
        case = self.case.annotated(draft.annotation, status)
        if draft.is_blank:
            case = replace(case, annotations={k: v for k, v in case.annotations.items() if k != MAIN_OBSERVER})
        follows_project = draft.template == self.draft.template and case.id not in self.unsaved
        self.case, self.draft = case, draft
        self.unsaved.pop(case.id, None)
        self.unsaved[case.id] = case, self.project.template if follows_project else draft.template
        self.save_pending()


def _structure(draft: Draft) -> list[tuple[str, str, int]]:
    return [(part.name, part.kind, len(part.fixed)) for part in draft.parts]
