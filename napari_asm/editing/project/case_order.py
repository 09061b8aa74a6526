"""The cases of a project as rows, in the order in which the user works through them."""

import math
from typing import Any, NamedTuple

from napari_asm.core.grouping import grouped
from napari_asm.editing.jobs import Jobs
from napari_asm.editing.project.case_states import SETTLED, CaseStates
from napari_asm.io.files import file_stamp
from napari_asm.io.project.case import Case, CaseInfo, Summary
from napari_asm.io.project.store import INDEX, Project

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
        self._groups: list[list[Case]] = []
        self._images: dict[str, list[Case]] = {}
        self._numbers: dict[str, int] = {}
        self._values: dict[str, float] = {}
        self._knew_states = False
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
        if len(self._images.get(image := self._image_of(case_id), ())) > 1 and image not in self._unfolded:
            self._unfolded.add(image)
            self._make_rows()

    def sort(self, heading: str, descending: bool = False) -> None:
        """Sort the images by a column. By confidence, those that wait for review come first."""
        self.sorting = heading, descending
        self._order()

    def set_filter(self, text: str = "", status: str | None = None) -> None:
        """Show the cases that have `text` in their name, note, subject or attributes, and that status or "review"."""
        self.filter = text, status
        self._order()

    def neighbour(self, case_id: str, step: int) -> str:
        if case_id not in self._numbers:
            return self.order[0] if self.order else case_id
        return self.order[min(max(self.order.index(case_id) + step, 0), len(self.order) - 1)]

    def next_to_do(self, case_id: str) -> str | None:
        """The next case shown that still needs a person, going round to the top."""
        after = self.order.index(case_id) + 1 if case_id in self._numbers else 0
        return next((c for c in self.order[after:] + self.order[:after] if self.summary(c).status not in SETTLED), None)

    def arrange(self) -> None:
        """Take up the project's cases as they are now."""
        self._index_stamp, self._case_ids = file_stamp(self.project.path / INDEX), self.project.case_ids
        cases = list(map(self.project.described, self._case_ids))
        images = grouped((case.image.relative, case) for case in cases)
        self._images = {name: sorted(own, key=lambda case: (case.plane, case.specimen)) for name, own in images.items()}
        self._has_stacks = any(case.plane and not case.volume for case in cases)
        self._order()

    def _order(self) -> None:
        """Filter and sort them."""
        groups = list(self._images.values())
        if any(self.filter):
            groups = [kept for group in groups if (kept := list(filter(self._passes, group)))]
        if self.sorting[0] != "Case":
            groups.sort(key=lambda group: min(self._key(case.id) for case in group))
        self._groups, self._knew_states = groups[::-1] if self.sorting[1] else groups, self.scanned
        self.order = [case.id for group in self._groups for case in group]
        self._make_rows()

    def _arrange_new(self) -> None:
        """After a scan. Rows keep their places unless the cases are others, or their states were not yet known."""
        knew_states = self._knew_states
        if self._case_ids != self.project.case_ids:
            self.arrange()
        elif self._index_stamp != (stamp := file_stamp(self.project.path / INDEX)):
            described = self.project.described
            self._images = {name: [described(case.id) for case in own] for name, own in self._images.items()}
            self._index_stamp = stamp
        if not knew_states:
            self.sort(*self.sorting)

    def _make_rows(self) -> None:
        self.rows, self._numbers = [], {}
        for group in self._groups:
            image, case_ids = group[0].image.relative, tuple(case.id for case in group)
            self._numbers |= dict.fromkeys(case_ids, len(self.rows))
            is_group = len(self._images[image]) > 1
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
