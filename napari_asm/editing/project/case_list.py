"""The cases of a project as a table."""

from collections.abc import Callable
from functools import cache
from typing import get_args

from napari_asm.core.progress import Progress
from napari_asm.editing.canvas.readouts import Readout, readouts
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.jobs import Jobs
from napari_asm.editing.project.case_order import STATES, CaseOrder, Row, by_confidence
from napari_asm.editing.project.case_states import SETTLED
from napari_asm.editing.project.lazy import LazyValues
from napari_asm.editing.project.long_jobs import count_of
from napari_asm.editing.project.stack import StackValues, stack_values, volume_readouts
from napari_asm.io.project.case import CaseInfo, Status
from napari_asm.io.project.store import Project

FILTERS = (*get_args(Status), "review")
FACTS = ("Case", "Status", "Confidence")


class CaseList(CaseOrder):
    """The cells of the rows. Measurements are worked out only for the rows that are looked at, or to sort by them."""

    def __init__(self, project: Project, jobs: Jobs) -> None:
        super().__init__(project, jobs)
        self.measurements = LazyValues(jobs, "measure", self._measure, self.stamp, batch=64, most=2000)
        self.stacks = stack_values(self)
        for values in (self.measurements, self.stacks):
            values.ready.connect(self._measured)
        self._columns: tuple[object, list[str]] = None, []

    @property
    def columns(self) -> list[str]:
        """The headings: the facts, the named measurements, each part's main size and stacks' volume, the note."""
        if (template := self.project.template) is not self._columns[0]:
            found = readouts(Draft.blank(template), self._any_case()) if template else []
            sizes = {one.part: one.name for one in reversed(found) if not one.named}
            self._columns = template, [*(one.name for one in found if one.named), *reversed(sizes.values())]
        stacked = template.regions if template and self._has_stacks else ()
        return [*FACTS, *self._columns[1], *(f"{part.name} volume" for part, _ in stacked), "Note"]

    @property
    def counts_text(self) -> str:
        shown, total = len(self.order), len(self.project)
        counts = [f"{self.counts[state]} {state}" for state in STATES[::-1] if state != "empty" and self.counts[state]]
        cases = count_of(total, "case")
        return ", ".join([cases if shown == total else f"{shown} of {cases}", *counts])

    @property
    def n_left(self) -> int:
        return len(self.project) - sum(self.counts[status] for status in SETTLED)

    def status(self, row: Row) -> str:
        """A case's status, or the most urgent of a group's."""
        return min((self.summary(case_id).status for case_id in row.case_ids), key=STATES.index)

    def needs_review(self, row: Row) -> bool:
        return any(self.summary(case_id).needs_review for case_id in row.case_ids)

    def cell(self, row: Row, column: int) -> str:
        """The text of a cell. That of a measurement is empty until it has been worked out."""
        summaries, columns = [self.summary(case_id) for case_id in row.case_ids], self.columns
        if column == 0:
            return row.label
        if not self.scanned:
            return "…" if column == 1 else ""
        if column == 1 and row.is_group:
            return f"{sum(summary.status in SETTLED for summary in summaries)} of {len(summaries)} done"
        if column == 1:
            is_empty_proposal = summaries[0].status == "proposed" and summaries[0].origin is None
            return "absent?" if is_empty_proposal else summaries[0].status
        if column == 2:
            least = min(summaries, key=by_confidence).confidence
            return "" if least is None else f"{least:.2f}"
        if column >= len(columns) - 1:
            return "; ".join(summary.note for summary in summaries if summary.note)
        if not any(summary.origin for summary in summaries):
            return ""
        case_id = row.case_ids[0]
        found = self._volumes(case_id, self.stacks.get) if row.is_group else self.measurements.get(case_id)
        return next((one.text for one in found or () if one.name == columns[column]), "")

    def sort(self, heading: str, descending: bool = False) -> None:
        self.jobs.cancel("sort")
        if heading not in self.columns[len(FACTS) : -1]:
            super().sort(heading, descending)
            return
        self.sorting = heading, descending
        case_ids, by_volume = (
            [key for key, one in self.summaries.items() if one.origin],
            heading not in self._columns[1],
        )
        of_stack = cache(self.stacks.make)

        def work(progress: Progress) -> dict[str, float]:
            values: dict[str, float] = {}
            for number, case_id in enumerate(case_ids):
                progress("", number / len(case_ids))
                found = self._volumes(case_id, of_stack) if by_volume else self._measure(case_id)
                values.update((case_id, one.value) for one in found if one.name == heading and one.text)
            return values

        def done(values: dict[str, float]) -> None:
            self._values = values
            self._order()

        self.jobs.start("sort", work, done, "Measuring")

    def tip(self, row: Row) -> str:
        summary = self.summary(row.case_ids[0])
        reasons = summary.reasons if summary.status == "proposed" else ()
        return row.label if row.is_group else "\n".join(filter(None, [row.case_ids[0], *reasons, summary.note]))

    def _any_case(self) -> CaseInfo:
        assert self.project.template is not None
        case = self.project.described(self.project.case_ids[0])
        return CaseInfo(case.id, case.image, volume=self.project.template.ndim == 3)

    def _measure(self, case_id: str) -> list[Readout]:
        case = self.project.case(case_id)
        annotation = None if case.status_of(self.observer) == "absent" else case.annotations.get(self.observer)
        return readouts(Draft.of(self.project.template, annotation), case)

    def _volumes(self, case_id: str, values_of: Callable[[str], StackValues | None]) -> list[Readout]:
        """The volumes of the case's image, if that is one stack."""
        first = self.project.cases_on(self.project.described(case_id).image)[0]
        values = values_of(first.id) if first.plane else None
        names = Draft.blank(self.project.template).part_names
        return volume_readouts(values.stacks[0], names) if values and len(values.stacks) == 1 else []

    def _measured(self, case_id: str) -> None:
        self.jobs.later(0.0, self._announce)

    def _announce(self) -> None:
        self.changed.emit()
