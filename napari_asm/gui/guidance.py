"""The next step, in words."""

from napari_asm.core.arrays import present
from napari_asm.core.search.stage import REVIEW_BELOW
from napari_asm.editing.draft import Task
from napari_asm.gui.session import Session

TOOL_HINTS = {
    "move": "Drag to move the whole outline; Shift+drag to turn and scale it. Esc when done.",
    "start": "Click the middle of the object, or drag a box around it.",
    "scale": "Drag a line along something of known length.",
    "point": "Click each loose point. Esc when done.",
}
DRAWING = "Click along the contour, then double-click or press Enter."


def next_step(session: Session) -> str:
    draft, case = session.editor.draft, session.editor.case
    if session.problem:
        return session.problem
    if session.editor.unsaved:
        return "Not saved yet: keep this window open. Free some space, or open the project from its new place."
    if session.player.showing:
        return "Watching the search. Esc skips to the result."
    if session.drawing.in_progress:
        return DRAWING
    if session.tools.ruler is not None:
        return "Type the line's length, then press Set scale."
    if session.tools.tool != "edit":
        return TOOL_HINTS[session.tools.tool]
    if session.live.showing and not session.tools.pressed:
        return "This is the model's shape. Esc goes back to the case."
    if draft.template is None:
        return f"Outline the object: this first case defines the template. {DRAWING}"
    if draft.is_blank and "search" in session.jobs.running:
        return "Looking for the object."
    if draft.is_blank and "train" in session.jobs.running and not session.editor.history.done:
        return "A proposal follows when the model is ready; or start drawing now."
    if draft.task:
        return _ask_for(draft.task)
    if draft.problem:
        return f"Cannot accept. {draft.problem}. Drag a landmark along the contour, or undo."
    if case.status == "accepted":
        left = len(session.project) - session.cases.counts["accepted"]
        return "Accepted. Enter opens the next case to do." if left else "All cases are accepted. See the Results tab."
    if session.is_defining:
        return (
            "Click the contour at each landmark you can find in every image; name them under Template. Enter accepts."
        )
    if draft.is_fitted:
        doubt = draft.annotation.origin == "proposal" and (draft.annotation.confidence or 0) < REVIEW_BELOW
        removal = " Right-click removes a pin." if draft.annotation.pins else ""
        return (
            f"{'The model is unsure. ' * doubt}Drag the contour where it is wrong, then press Enter to accept.{removal}"
        )
    missing = int((~present(draft.shape) & draft.template.is_fixed).sum())
    return f"Check the outline{f' ({missing} not visible)' if missing else ''}, then press Enter to accept."


def _ask_for(task: Task) -> str:
    if task.landmark is None:
        return f"Draw “{task.part.name}” ({task.part.kind}). {DRAWING} N if it is not visible."
    place = f"{task.landmark + 1} of {len(task.part.names)}"
    return f"Click “{task.part.names[task.landmark]}” on {task.part.name} ({place}). N if it is not visible."
