"""Long jobs on the whole of a project."""

from collections.abc import Callable
from typing import TypeVar

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.editing.project.case_states import CaseStates

T = TypeVar("T")


def run_batch(cases: CaseStates, title: str, work: Callable[[Progress], T], done: Callable[[T], object]) -> None:
    """Run `work`, read what it saved, then call `done`. One at a time, so that a second does not end the first."""
    if running := cases.jobs.running.get("batch"):
        raise InputError(f"wait until “{running.title}” ends, or cancel it")

    def run(progress: Progress) -> T:
        try:
            return work(progress)
        except Exception:
            cases.jobs.post(cases.scan)  # it may have saved some of its work
            raise

    cases.jobs.start("batch", run, lambda result: cases.scan(then=lambda: done(result)), title)


def count_of(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
