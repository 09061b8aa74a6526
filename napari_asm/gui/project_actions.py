"""Jobs on the whole of the open project. Each calls the workflow that the command line uses."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.editing.case_list import state_of
from napari_asm.gui.session import Session
from napari_asm.gui.viewer.result_layers import labels_layer
from napari_asm.workflows.propagate import carry
from napari_asm.workflows.propose import Proposals, propose

T = TypeVar("T")


def run_batch(session: Session, title: str, work: Callable[[Progress], T], done: Callable[[T], object]) -> None:
    """One at a time, so that starting a second does not silently end the first."""
    if running := session.jobs.running.get("batch"):
        raise InputError(f"wait until “{running.title}” ends, or cancel it")

    def finish(result: T) -> None:
        session.cases.scan()
        done(result)

    session.jobs.start("batch", work, finish, title)


def segment_rest(session: Session) -> None:
    """Propose on every case that nobody has worked on, then list the least confident first and open it."""
    model, project, started_on = session.teacher.require_model(), session.project, session.editor.case.id

    def review(result: Proposals) -> None:
        session.proposer.proposed_by |= dict.fromkeys(result.proposed, model.n_cases)
        session.cases.scan(then=partial(_review, session, started_on))
        failures = (
            f" {len(result.failed)} failed, such as: {next(iter(result.failed.values()))}" if result.failed else ""
        )
        session.jobs.tell(f"Proposed on {len(result.proposed)} cases.{failures}", failed=bool(failures))

    run_batch(session, "Segmenting the rest", lambda progress: propose(project, model, progress=progress), review)


def carry_on(session: Session, *, whole_stack: bool) -> None:
    session.calm()
    model, case, draft = session.teacher.require_model(), session.editor.case, session.editor.draft
    if draft.problem:
        raise InputError(f"finish this plane first: {draft.problem}")

    def done(carried: list[str]) -> None:
        for case_id in carried:
            session.proposer.proposed_by.pop(case_id, None)
        session.jobs.tell(f"Carried on to {len(carried)} planes. Planes that you have worked on were left as they are.")

    work = partial(carry, session.project, model, case, draft.shape, math.inf if whole_stack else 1)
    run_batch(session, "Carrying the outline on", work, done)


def relink(session: Session, folder: Path) -> None:
    def done(count: int) -> None:
        session.jobs.tell(f"Found the images of {count} cases.")
        session.open(session.wanted)

    run_batch(session, "Looking for the images", lambda _: session.project.relink(folder), done)


def add_labels_layer(session: Session) -> None:
    session.calm()
    draft = session.editor.draft
    if draft.template is None or draft.problem:
        raise InputError(f"no labels yet: {draft.problem}")
    name = f"{session.editor.case.id} labels"
    session.viewer.add_layer(labels_layer(session.overlays.plane, draft.template, draft.shape, name))
    session.drawing.follow_task()


def _review(session: Session, started_on: str) -> None:
    """A user who has gone on working in the meantime stays where they are."""
    session.cases.sort("confidence")
    waiting = session.wanted == started_on and not session.is_busy and state_of(session.editor.case.summary) != "draft"
    if waiting and session.cases.summary(session.cases.order[0]).status != "accepted":
        session.open(session.cases.order[0])
