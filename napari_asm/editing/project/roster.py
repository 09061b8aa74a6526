"""Adding cases to the open project and removing them, each as one step to undo."""

from collections.abc import Sequence
from functools import partial

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.search.stage import Click
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.history import Change
from napari_asm.editing.project.long_jobs import count_of
from napari_asm.editing.project.open_case import OpenCase
from napari_asm.io.project.case import Case
from napari_asm.workflows.propose import fit_case, proposal_of


def remove_cases(session: OpenCase, case_ids: Sequence[str]) -> None:
    """Take cases out of the project. Their images stay where they are."""
    if session.readers.is_second:
        raise InputError("only the first reader can remove cases")
    if not set(session.project.case_ids) - set(case_ids):
        raise InputError("a project needs at least one case")
    session.stop_moving()
    session.editor.save_pending()
    cases = list(map(session.editor.read, case_ids))
    _take_out(session, cases)
    change = Change(case_ids[0], partial(_put_back, session, cases), partial(_take_out, session, cases))
    session.editor.history.record(change)
    session.jobs.tell(f"Removed {count_of(len(cases), 'case')}. This can be undone.")


def add_specimen(session: OpenCase, at: Array) -> None:
    """Search for one more object at a place in the open image or, with no model, open a case to draw it in."""
    model, project, case = session.model, session.project, session.case
    if model is None:
        _add(session, Draft.blank(project.template))
        return

    def work(_: object) -> Draft:
        return Draft(model.template, proposal_of(fit_case(project, model, case, Click(tuple(at)))))

    session.jobs.start("search", work, partial(_add, session), "Searching")


def _add(session: OpenCase, draft: Draft) -> None:
    """Give a new specimen's outline to the open case if that has none, or else to a new case."""
    editor, project = session.editor, session.project
    if draft.is_blank:
        session.tools.tool = "edit"
    if editor.draft.is_blank or editor.draft.shows_nothing:
        editor.commit(draft.under(editor.draft.template))
        session.open(editor.key)
        return
    case = project.add_specimen(session.case)
    if not draft.is_blank:
        case = project.save_case(case.annotated(draft.annotation, "proposed", session.readers.name))
    cases = [case]
    editor.history.record(Change(case.id, partial(_take_out, session, cases), partial(_put_back, session, cases)))
    session.cases.note(case)
    session.cases.arrange()
    session.open(case.id)


def _take_out(session: OpenCase, cases: list[Case]) -> None:
    """Remove cases, and leave in the list what they held at that moment, to be put back."""
    cases[:] = [session.editor.read(case.id) for case in cases]
    gone, order, current = {case.id for case in cases}, session.cases.order, session.case.id
    following = order[order.index(current) :] if current in order else []
    nearby = [*session.canvas.others, *following, *reversed(order), *session.project.case_ids]
    session.project.remove_cases(gone)
    session.cases.forget(gone)
    session.cases.arrange()
    if current in gone:
        session.leave()
        session.canvas.image = None
        session.open(next(key for key in nearby if key not in gone))


def _put_back(session: OpenCase, cases: list[Case]) -> None:
    session.project.add_cases(cases)
    session.cases.arrange()
    session.cases.scan()
