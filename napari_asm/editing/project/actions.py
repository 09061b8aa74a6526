"""Proposing on many cases, and accepting them. Each job calls the workflow that the command line uses."""

from functools import partial

from napari_asm.core.errors import InputError
from napari_asm.editing.project.long_jobs import count_of, run_batch
from napari_asm.editing.project.session import Session
from napari_asm.workflows.propagate import propagate
from napari_asm.workflows.propose import Proposals, propose


def segment_rest(session: Session) -> None:
    """Propose on every case that nobody has worked on, then list the least confident first and open it."""
    model, started_on, n_adopted = session.require_model(), session.case.id, session.trainer.n_adopted

    def review(result: Proposals) -> None:
        alone = (key for key in result.proposed if not session.project.described(key).plane)
        session.proposed_by |= dict.fromkeys(alone, n_adopted)
        session.cases.sort("Confidence")
        _report(session, f"Proposed on {count_of(len(result.proposed), 'case')}.", result)
        waiting = session.wanted == started_on and not session.is_busy and session.editor.status != "draft"
        first = next(iter(session.cases.review_order), None)
        if waiting and first and session.cases.summary(first).status == "proposed":
            session.open(first)

    work = partial(propose, session.project, model)
    run_batch(session.cases, "Outlining the rest", lambda progress: work(progress=progress), review)


def carry_on(session: Session, *, whole_stack: bool) -> None:
    """Search the neighbouring planes from this outline, or all as far as the next that a person has worked on."""
    session.prepare_for_edit()
    model, draft = session.require_model(), session.editor.draft
    if draft.problem:
        raise InputError(f"finish this plane first: {draft.problem}")
    session.editor.save_pending()

    def done(result: Proposals) -> None:
        for case_id in result.proposed:
            session.proposed_by.pop(case_id, None)
        _report(session, f"Carried on to {count_of(len(result.proposed), 'plane')}.", result)

    work = partial(propagate, session.project, model, session.case.id, reach=None if whole_stack else 1)
    run_batch(session.cases, "Carrying the outline on", lambda progress: work(progress=progress), done)


def accept_image(session: Session) -> None:
    """Accept every plane and specimen of the open image, and go on if none is left."""
    session.prepare_for_edit()
    case_ids = [case.id for case in session.project.cases_on(session.case.image)]
    session.mark([key for key in case_ids if session.cases.summary(key).status != "excluded"], "accepted")
    session.jobs.tell(f"Accepted {session.case.image_name}.")
    session.move_on()


def _report(session: Session, done: str, result: Proposals) -> None:
    absent = f" On {len(result.absent)} the object seems to be absent." * bool(result.absent)
    failed = f" {len(result.failed)} failed, such as: {next(iter(result.failed.values()))}" if result.failed else ""
    session.jobs.tell(done + absent + failed, failed=bool(failed))
