"""The cases of a project with their states, in the order that the user works through them."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any, Literal

from napari_asm.editing.jobs import Jobs
from napari_asm.io.project.case import Case, Summary
from napari_asm.io.project.store import Project

Column = Literal["case", "status", "confidence"]
STATES = ("draft", "proposed", "empty", "accepted")
EMPTY = Summary()
POLL_SECONDS = 1.0


def state_of(summary: Summary) -> str:
    """The status, with `draft` for a case that a person has begun and not accepted."""
    return "draft" if summary.status != "accepted" and not summary.untouched else summary.status


class CaseList:
    """States are read in the background, so a project opens at once whatever its size. `version` counts changes."""

    def __init__(self, project: Project, jobs: Jobs, on_scanned: Callable[[], object]) -> None:
        self.project, self.jobs, self._on_scanned = project, jobs, on_scanned
        self.order = project.case_ids
        self.summaries: dict[str, Summary] = {}
        self.counts: Counter[str] = Counter()
        self.sorting: tuple[Column, bool] = "case", False
        self.scanned, self.version = False, 0
        self._noted: dict[str, Summary] = {}
        self._stamp: object = None
        self._polled = time.monotonic()

    def summary(self, case_id: str) -> Summary:
        return self.summaries.get(case_id, EMPTY)

    def note(self, case: Case) -> None:
        """Take up a case that has just been read or saved."""
        self.counts[state_of(self.summary(case.id))] -= 1
        self.summaries[case.id] = self._noted[case.id] = case.summary
        self.counts[state_of(case.summary)] += 1
        self.version += 1

    def others_worked_on(self, case_id: str) -> bool:
        own = not self.summary(case_id).untouched
        return not self.scanned or self.counts["accepted"] + self.counts["draft"] > own

    def sort(self, column: Column, descending: bool = False) -> None:
        """By confidence, the cases that wait for review come first. Rows keep their places until the next sort."""

        def key(case_id: str) -> Any:
            summary = self.summary(case_id)
            if column == "status":
                return STATES.index(state_of(summary))
            return summary.confidence is None, summary.status == "accepted", summary.confidence or 0.0

        order = self.project.case_ids if column == "case" else sorted(self.project.case_ids, key=key)
        self.order, self.sorting = order[::-1] if descending else order, (column, descending)
        self.version += 1

    def neighbour(self, case_id: str, step: int) -> str:
        return self.order[min(max(self.order.index(case_id) + step, 0), len(self.order) - 1)]

    def next_to_do(self, case_id: str) -> str | None:
        """The next case that is not accepted, going round to the top."""
        after = self.order.index(case_id) + 1
        return next((c for c in self.order[after:] + self.order[:after] if self.summary(c).status != "accepted"), None)

    def poll(self) -> None:
        """Now and then, look for what another window or a command has saved."""
        if time.monotonic() - self._polled > POLL_SECONDS and "scan" not in self.jobs.running:
            self._polled = time.monotonic()
            if self.project.change_stamp() != self._stamp:
                self.scan()

    def scan_again(self) -> None:
        """At the next poll, whether or not anything has changed."""
        self._stamp = None

    def scan(self, then: Callable[[], object] | None = None) -> None:
        def work(_: object) -> dict[str, Summary]:
            self.project.reload()
            return self.project.summaries()

        def done(summaries: dict[str, Summary]) -> None:
            self._scanned(summaries)
            if then:
                then()

        self._stamp, self._noted = self.project.change_stamp(), {}
        self.jobs.start("scan", work, done)

    def _scanned(self, summaries: dict[str, Summary]) -> None:
        self.summaries, self.scanned = summaries | self._noted, True
        self.counts = Counter(map(state_of, self.summaries.values()))
        if len(self.order) != len(self.project):
            self.sort(*self.sorting)
        self.version += 1
        self._on_scanned()
