"""How far every case of a project has come, kept in memory."""

from collections import Counter
from collections.abc import Callable, Iterable

from psygnal import Signal

from napari_asm.editing.jobs import Jobs
from napari_asm.io.project.case import MAIN_OBSERVER, Case, Summary
from napari_asm.io.project.store import Project

EMPTY = Summary()
SETTLED = ("accepted", "absent", "excluded")
"""The statuses on which a person has passed judgement."""
LOOK_AFTER = 0.5
"""Seconds between a change in the project's folder and reading it, in which many changes become one."""


class CaseStates:
    """The summaries of one `observer`, read in the background, so that a project opens at once whatever its size.

    `main` has those of the observer whose outlines train.
    """

    changed = Signal()
    """A summary, or the set of cases, has changed."""
    was_scanned = Signal()
    """What others have saved has been read."""

    def __init__(self, project: Project, jobs: Jobs) -> None:
        self.project, self.jobs, self.observer = project, jobs, MAIN_OBSERVER
        self.summaries: dict[str, Summary] = {}
        self.main: dict[str, Summary] = {}
        self.observers = [MAIN_OBSERVER]
        self.counts: Counter[str] = Counter()
        self.scanned = False
        self.first_revisions: dict[str, str] = {}
        """For a revision that left the main outline and status alone, the earliest known that has them."""
        self._noted: dict[str, Case] = {}
        self._stamp: object = None
        self._after_scan: list[Callable[[], object]] = []

    def summary(self, case_id: str) -> Summary:
        return self.summaries.get(case_id, EMPTY)

    def stamp(self, case_id: str) -> object:
        """A value that changes with anything that the case's picture and measurements depend on."""
        case, template = self.project.described(case_id), self.project.template
        measurements = template and template.measurements
        return self.summary(case_id).revision, self.observer, case.info, template, measurements

    def note(self, case: Case) -> None:
        """Take up a case that has just been read or saved."""
        self._noted[case.id] = case
        if case.id in self.summaries:
            self.counts[self.summaries[case.id].status] -= 1
        self.summaries[case.id], self.main[case.id] = case.summary_of(self.observer), case.summary
        self.counts[self.summaries[case.id].status] += 1
        self.changed.emit()

    def forget(self, case_ids: Iterable[str]) -> None:
        """Drop cases that have been removed."""
        for case_id in case_ids:
            self.main.pop(case_id, None)
            if summary := self.summaries.pop(case_id, None):
                self.counts[summary.status] -= 1

    def others_worked_on(self, case_id: str) -> bool:
        """Whether an outline that is not this case's may depend on the template."""
        if not self.scanned or len(self.observers) > 1:
            return True
        return any(key != case_id and s.origin and not s.replaceable for key, s in self.summaries.items())

    def look_soon(self) -> None:
        """Something in the project's folder has changed: read it if it is a case, or the list of them."""
        self.jobs.later(LOOK_AFTER, self._look)

    def scan_again(self) -> None:
        """Scan soon, whether or not anything has changed."""
        self._stamp = None
        self.look_soon()

    def scan(self, then: Callable[[], object] | None = None) -> None:
        """Read what has been saved by others, or by a job."""
        observer, project = self.observer, self.project

        def work(_: object) -> tuple[dict[str, Summary], dict[str, Summary], list[str]]:
            project.reload()
            main = project.summaries()
            return dict(main) if observer == MAIN_OBSERVER else project.summaries(observer), main, project.observers

        self._stamp, self._noted = project.change_stamp(), {}
        self._after_scan += [then] if then else []
        self.jobs.start("scan", work, lambda read: self._take(*read))

    def _look(self) -> None:
        if "scan" in self.jobs.running:
            self.look_soon()
        elif self.project.change_stamp() != self._stamp:
            self.scan()

    def _take(self, own: dict[str, Summary], main: dict[str, Summary], observers: list[str]) -> None:
        known = set(self.project.case_ids)
        noted = [case for case in self._noted.values() if case.id in known]
        self.summaries = own | {case.id: case.summary_of(self.observer) for case in noted}
        self.main = main | {case.id: case.summary for case in noted}
        self.forget(self.main.keys() - known)
        self.observers, self.scanned = list(dict.fromkeys([*observers, self.observer])), True
        self.counts = Counter(summary.status for summary in self.summaries.values())
        self.changed.emit()
        self.was_scanned.emit()
        calls, self._after_scan = self._after_scan, []
        for call in calls:
            call()
