"""The one place where an outline changes, so that every edit can be undone."""

from functools import partial

from napari_asm.core.errors import InputError
from napari_asm.editing.drafts.draft import Draft, is_same_template
from napari_asm.editing.drafts.history import Change, History
from napari_asm.io.project.case import Status


def working_status(draft: Draft) -> Status:
    """The status of an outline on which nobody has passed judgement."""
    if draft.is_blank:
        return "empty"
    return "proposed" if draft.annotation.origin == "proposal" and not draft.annotation.pins else "draft"


class Editor:
    """The `draft` and `status` of the open outline, which `key` tells from others, and the history of them all."""

    def __init__(self) -> None:
        self.key, self.draft, self.history = "", Draft.blank(None), History()
        self.status: Status = "empty"

    @property
    def is_defining(self) -> bool:
        """Whether contours and clicks add to the template."""
        return False

    @property
    def can_undo(self) -> bool:
        return self.history.latest(self.key) is not None

    @property
    def can_redo(self) -> bool:
        return self.history.latest(self.key, undone=True) is not None

    def commit(self, draft: Draft, *, amend: bool = False, undoable: bool = True) -> None:
        """Make an edit; with `amend`, as part of the last. An accepted outline stays so while it is complete."""
        unchanged = draft.annotation is self.draft.annotation
        stays = unchanged or self.status == "excluded" or (self.status == "accepted" and not draft.problem)
        status = self.status if stays else working_status(draft)
        if undoable:
            before, was = self.draft, self.status
            if amend and (last := self.history.latest(self.key)) and last.before:
                self.history.done.remove(last)
                before, was = last.before, last.status
            undo, redo = partial(self._revert, draft, before, was), partial(self._revert, before, draft, status)
            self.history.record(Change(self.key, undo, redo, before, was))
        self._apply(draft, status)

    def _revert(self, source: Draft, target: Draft, status: Status) -> None:
        """Go from one side of an edit to the other. The template goes along only if this edit changed it."""
        if is_same_template(source.template, target.template):
            target = target.under(self.draft.template)
        elif not self._may_restructure(target):
            raise InputError("other cases now use these parts and landmarks, so they stay")
        self._apply(target, working_status(target) if status == "accepted" and target.problem else status)

    def _may_restructure(self, target: Draft) -> bool:
        return True

    def _apply(self, draft: Draft, status: Status) -> None:
        self.draft, self.status = draft, status
