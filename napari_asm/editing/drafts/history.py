"""What can be undone."""

from collections.abc import Callable
from dataclasses import dataclass

from napari_asm.editing.drafts.draft import Draft
from napari_asm.io.project.case import Status


@dataclass(frozen=True, eq=False)
class Change:
    """One undoable action on the case `key`. An edit of its outline holds the draft and `status` `before` it.

    Any other, such as accepting, is undone from whichever case is open, since the user has been moved on by it.
    """

    key: str
    undo: Callable[[], object]
    redo: Callable[[], object]
    before: Draft | None = None
    status: Status = "empty"

    def reaches(self, key: str) -> bool:
        return self.before is None or self.key == key


class History:
    """The changes to all cases, in order. Undo takes the latest that reaches the open case."""

    def __init__(self) -> None:
        self.done: list[Change] = []
        self.undone: list[Change] = []

    def record(self, change: Change) -> None:
        self.done.append(change)
        self.undone = [old for old in self.undone if not old.reaches(change.key) and change.before is not None]

    def latest(self, key: str, *, undone: bool = False) -> Change | None:
        return next((c for c in reversed(self.undone if undone else self.done) if c.reaches(key)), None)

    def undo(self, key: str, *, redo: bool = False) -> Change | None:
        """Undo or redo the latest change, and return it. One that is refused stays where it is."""
        if change := self.latest(key, undone=redo):
            (change.redo if redo else change.undo)()
            source, target = (self.undone, self.done) if redo else (self.done, self.undone)
            source.remove(change)
            target.append(change)
        return change

    def drafts_of(self, key: str) -> list[Draft]:
        """The case's earlier drafts, latest first."""
        return [change.before for change in reversed(self.done) if change.key == key and change.before]

    def has_edits(self, key: str) -> bool:
        return any(change.key == key and change.before for change in (*self.done, *self.undone))
