"""The next step on an outline, in the user's words."""

from napari_asm.core.arrays import present
from napari_asm.editing.drafts.draft import Draft, Task
from napari_asm.editing.drafts.editor import working_status
from napari_asm.io.project.case import Summary

TOOL_HINTS = {
    "move": "Drag to move the whole outline; Shift+drag to turn and resize it. Esc when done.",
    "start": "Click the middle of the object, or drag a box around it.",
    "scale": "Drag a line along something of known length.",
    "point": "Click each point. Esc when done.",
    "specimen": "Click an object that was missed to add it, or an outline to remove it. Esc when done.",
    "contrast": "Drag up or down for brightness, left or right for contrast; click to reset. Esc when done.",
}
DRAWING = "Click along the edge, then double-click or press Enter."


def drawing_step(draft: Draft, part: str, *, is_volume: bool, is_defining: bool) -> str:
    """What is still to be drawn or placed, or nothing."""
    if is_volume and draft.unmatched:
        count = len(draft.annotation.outlines[part].sections) if part in draft.unmatched else 0
        if count < 3:
            return f"Scroll to another slice, or turn the volume, and outline “{part}” there. Three to five will do."
        following = draft.task.part.name if draft.task else None
        rest = f"Then choose “{following}”." if following else "Enter accepts."
        return f"Scroll through, and outline “{part}” wherever the surface is off. {rest}"
    if draft.template is None:
        return f"Outline the object{' on a slice through its middle' * is_volume}. {DRAWING}"
    if draft.task:
        return _ask_for(draft.task)
    if is_defining and not is_volume and not draft.problem:
        return (
            "For a second part, press P and outline it too. Click the outline at any landmark that you can find in "
            "every image. Enter accepts."
        )
    return ""


def checking_step(draft: Draft, then: str) -> str:
    """How to check a finished outline. `then` says what follows."""
    annotation = draft.annotation
    if draft.shows_nothing:
        subject = "The model finds nothing here" if annotation.origin == "proposal" else "Nothing is visible"
        return f"{subject}. Enter confirms that; W searches again."
    if draft.problem:
        return f"Not finished: {draft.problem}. Drag a landmark along the outline, or undo."
    if not draft.is_fitted:
        missing = int((~present(draft.shape) & draft.template.is_fixed).sum()) if draft.template else 0
        return f"Check the outline{f' ({missing} not visible)' if missing else ''}, {then}"
    doubt = ""
    if Summary.of(working_status(draft), annotation, "", "").needs_review:
        doubt = f"Check this one: {'; '.join(annotation.reasons) or 'the model is unsure'}. "
    return f"{doubt}Drag the outline where it is wrong, {then}{' Right-click removes a pin.' * bool(annotation.pins)}"


def after_verdict(status: str, n_left: int) -> str:
    """What a case's status means, and where to go from it."""
    said = {"accepted": "Accepted", "absent": "Not in this image", "excluded": "Left out of every result"}[status]
    return f"{said}. Enter opens the next case to do." if n_left else f"{said}. All cases are done: see Results."


def _ask_for(task: Task) -> str:
    part = task.part
    if task.landmark is None:
        how = " on a few slices" if part.is_surface else ", an open line" if part.is_open else ""
        return f"Outline “{part.name}”{how}. {DRAWING} N if it is not visible."
    place = f"{task.landmark + 1} of {len(part.names)}"
    return f"Click “{part.names[task.landmark]}” on {part.name} ({place}). N if it is not visible."
