"""The cases of a project as rows, in the order in which the user works through them."""

import math
from collections import Counter
from typing import Any, NamedTuple

from napari_asm.editing.jobs import Jobs
from napari_asm.editing.project.case_states import SETTLED, CaseStates
from napari_asm.io.project.case import CaseInfo, Summary
from napari_asm.io.project.store import Project

STATES = ("draft", "proposed", "empty", *SETTLED)
"""The statuses, most urgent first."""


class Row(NamedTuple):
    """A case, or the group of the planes and specimens of one image. A case within a group has `depth` 1."""

    label: str
    case_ids: tuple[str, ...]
    is_group: bool = False
    depth: int = 0


class CaseOrder(CaseStates):
    """The `rows` to show, and the `order` of the cases in them. Both stay as they are until the next sort or filter."""

    def __init__(self, project: Project, jobs: Jobs) -> None:
        super().__init__(project, jobs)
        self.sorting = "Case", False
        self.filter: tuple[str, str | None] = "", None
        self.rows: list[Row] = []
        self.order: list[str] = []
        self._has_stacks = False
        self._unfolded: set[str] = set()
        self._groups: list[list[CaseInfo]] = []
        self._sizes: Counter[str] = Counter()
        self._numbers: dict[str, int] = {}
        self._values: dict[str, float] = {}
        self._arranged: tuple[object, ...] = ()
        self.was_scanned.connect(self._arrange_new)
        self.arrange()

    @property
    def review_order(self) -> list[str]:
        """The cases shown, with the least confident proposals first."""
        return sorted(self.order, key=lambda case_id: by_confidence(self.summary(case_id)))

    def row_of(self, case_id: str) -> int | None:
        """The number of the case's row, or of its group's if that is folded."""
        return self._numbers.get(case_id)

    def is_open(self, row: Row) -> bool:
        return row.is_group and self._image_of(row.case_ids[0]) in self._unfolded

    def toggle(self, row: Row) -> None:
        """Fold or unfold a group."""
        self._unfolded ^= {self._image_of(row.case_ids[0])}
        self._make_rows()

    def reveal(self, case_id: str) -> None:
        """Unfold the case's group."""
        if self._sizes[image := self._image_of(case_id)] > 1 and image not in self._unfolded:
            self._unfolded.add(image)
            self._make_rows()

    def sort(self, heading: str, descending: bool = False) -> None:
        """Sort the images by a column. By confidence, those that wait for review come first."""
        self.sorting = heading, descending
        self.arrange()

    def set_filter(self, text: str = "", status: str | None = None) -> None:
        """Show the cases that have `text` in their name, note, subject or attributes, and that status or "review"."""
        self.filter = text, status
        self.arrange()

    def neighbour(self, case_id: str, step: int) -> str:
        if case_id not in self._numbers:
            return self.order[0] if self.order else case_id
        return self.order[min(max(self.order.index(case_id) + step, 0), len(self.order) - 1)]

    def next_to_do(self, case_id: str) -> str | None:
        """The next case shown that still needs a person, going round to the top."""
        after = self.order.index(case_id) + 1 if case_id in self._numbers else 0
        return next((c for c in self.order[after:] + self.order[:after] if self.summary(c).status not in SETTLED), None)

    def arrange(self) -> None:
        """Group, filter and sort the cases as they are now."""
        case_ids, groups = self.project.case_ids, dict[str, list[CaseInfo]]()
        cases = list(map(self.project.described, case_ids))
        for case in filter(self._passes, cases):
            groups.setdefault(case.image.relative, []).append(case)
        self._sizes, self._arranged = Counter(case.image.relative for case in cases), (case_ids, self.scanned)
        self._has_stacks = any(case.plane and not case.volume for case in cases)
        self._groups = [sorted(group, key=lambda case: (case.plane, case.specimen)) for group in groups.values()]
        if self.sorting[0] != "Case":
            self._groups.sort(key=lambda group: min(self._key(case.id) for case in group))
        self._groups = self._groups[::-1] if self.sorting[1] else self._groups
        self.order = [case.id for group in self._groups for case in group]
        self._make_rows()

    def _arrange_new(self) -> None:
        if self._arranged[0] != self.project.case_ids:
            self.arrange()
        elif not self._arranged[1]:
            self.sort(*self.sorting)

    def _make_rows(self) -> None:
        self.rows, self._numbers = [], {}
        for group in self._groups:
            image, case_ids = group[0].image.relative, tuple(case.id for case in group)
            self._numbers |= dict.fromkeys(case_ids, len(self.rows))
            is_group = self._sizes[image] > 1
            self.rows.append(Row(group[0].image_name if is_group else case_ids[0], case_ids, is_group))
            if is_group and image in self._unfolded:
                several = any(case.specimen for case in group)
                self._numbers |= {case_id: len(self.rows) + number for number, case_id in enumerate(case_ids)}
                self.rows += [Row(_label(case, several), (case.id,), depth=1) for case in group]
        self.changed.emit()

    def _passes(self, case: CaseInfo) -> bool:
        (text, status), summary = self.filter, self.summary(case.id)
        if status and self.scanned and not (summary.needs_review if status == "review" else summary.status == status):
            return False
        about = (case.id, summary.note, case.subject or "", *case.attributes.values())
        return not text or text.strip().casefold() in "\n".join(about).casefold()

    def _key(self, case_id: str) -> Any:
        summary, heading = self.summary(case_id), self.sorting[0]
        if heading == "Status":
            return STATES.index(summary.status)
        if heading == "Confidence":
            return by_confidence(summary)
        if heading == "Note":
            return not summary.note, summary.note.casefold()
        return self._values.get(case_id, -math.inf if self.sorting[1] else math.inf)

    def _image_of(self, case_id: str) -> str:
        return self.project.described(case_id).image.relative


def by_confidence(summary: Summary) -> tuple[bool, bool, float]:
    """A key that puts first what waits for review, the least confident ahead."""
    is_unrated = summary.confidence is None and summary.status != "proposed"
    return summary.status in SETTLED, is_unrated, summary.confidence or 0


def _label(case: CaseInfo, several: bool) -> str:
    plane = f"{'frame' if case.volume else 'plane'} {', '.join(map(str, case.plane))}" if case.plane else ""
    specimen = f"specimen {case.specimen_id or case.specimen + 1}" if several else ""
    return ", ".join(filter(None, [plane, specimen])) or case.id
