"""What a button, a menu or a key can ask for. Of the keys, napari's layers use only Enter, Escape and the pens'."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from napari_asm.editing.drafts import template_edits
from napari_asm.editing.drafts.draft import Draft, clear_fixed, skip_next
from napari_asm.editing.outliner import Outliner
from napari_asm.editing.project import actions
from napari_asm.editing.project.case_states import SETTLED
from napari_asm.editing.project.session import Session
from napari_asm.editing.search.player import Player
from napari_asm.io.project.case import Status

Test = Callable[[Any], object]


def _usable(outliner: Outliner) -> bool:
    return not outliner.problem


@dataclass(frozen=True)
class Command:
    """An action on an `Outliner`, or if it `needs_project` on a `Session`. `keys` are as napari spells them."""

    title: str
    tip: str
    keys: tuple[str, ...]
    run: Callable[[Any], object]
    when: Test = _usable
    checked: Callable[[Any], bool] | None = None
    needs_project: bool = False

    def enabled(self, outliner: Outliner | None) -> bool:
        return outliner is not None and self.applies_to(outliner) and bool(self.when(outliner))

    def applies_to(self, outliner: Outliner) -> bool:
        return isinstance(outliner, Session) or not self.needs_project


_of_project = partial(Command, needs_project=True)


def _tool(name: str, title: str, tip: str, *keys: str, when: Test = _usable, needs_project: bool = False) -> Command:
    """A tool or pen, which is put down by choosing it again."""

    def toggle(outliner: Outliner) -> None:
        outliner.choose("edit" if outliner.tool == name else name)

    return Command(title, tip, keys, toggle, when, lambda outliner: outliner.tool == name, needs_project)


def _verdict(status: Status, title: str, tip: str, *keys: str) -> Command:
    """Give the open case a status and go on, or take it away again."""

    def toggle(session: Session) -> None:
        session.prepare_for_edit()
        session.mark([session.case.id], None if session.editor.status == status else status)
        if session.editor.status == status:
            session.move_on()

    return _of_project(title, tip, keys, toggle, checked=lambda session: session.editor.status == status)


def _direction(title: str, letters: str, axis: int) -> Command:
    """The slices across one of the body's axes, or across `axis` of a volume that states no direction."""

    def own_axis(outliner: Outliner) -> int:
        direction = outliner.image and outliner.image.direction
        return next(n for n, letter in enumerate(direction) if letter in letters) if direction else axis

    def is_shown(outliner: Outliner) -> bool:
        return _has_volume(outliner) and getattr(outliner.view.slice, "axis", None) == own_axis(outliner)

    return Command(
        title, f"Show {title.lower()} slices.", (), lambda o: o.look_along(own_axis(o)), _has_volume, is_shown
    )


def _has_volume(outliner: Outliner) -> bool:
    return outliner.image is not None and outliner.image.is_volume


def _has_model(outliner: Outliner) -> bool:
    return _usable(outliner) and outliner.model is not None


def _is_finished(outliner: Outliner) -> bool:
    return _usable(outliner) and not outliner.editor.draft.problem


def _can_carry(session: Session) -> bool:
    return _has_model(session) and _is_finished(session) and bool(session.case.plane) and not session.readers.is_second


def _has_more(session: Session) -> bool:
    return _usable(session) and (session.drawing.in_progress or session.cases.n_left > 0)


def _enter(session: Session) -> None:
    if session.drawing.in_progress:
        session.drawing.finish()
    elif not session.is_loading:
        session.accept()


def _toggle_3d(outliner: Outliner) -> None:
    """A stack of planes is shown in 3-D by its labels."""
    if _has_volume(outliner):
        outliner.look_along(0 if outliner.view.slice is None else None)
    elif isinstance(outliner, Session) and outliner.problem:
        outliner.open(outliner.wanted)
    elif isinstance(outliner, Session):
        outliner.stack.add_labels(in_3d=True)


COMMANDS = {
    "edit": Command(
        "Edit",
        "Click to place landmarks; drag to correct; Shift+drag moves one point; right-click removes.",
        ("Escape",),
        lambda o: o.choose("edit"),
        checked=lambda o: o.tool == "edit",
    ),
    "polygon": _tool("polygon", "Polygon", "Draw a closed outline click by click.", "P"),
    "lasso": _tool("lasso", "Lasso", "Draw a closed outline freehand.", "Shift-P"),
    "path": _tool("path", "Line", "Draw an open line click by click.", "Shift-L"),
    "move": _tool("move", "Move", "Move the whole outline; with Shift, turn and resize it.", "G"),
    "start": _tool("start", "Start at", "Search from a click on the object, or a box around it.", "H", when=_has_model),
    "contrast": _tool("contrast", "Contrast", "Drag to set window and level. The right button does so too.", "U"),
    "specimen": _tool(
        "specimen",
        "Objects",
        "Click an object to add it, or an outline to remove it.",
        when=lambda o: _usable(o) and o.editor.draft.template,
    ),
    "scale": _tool("scale", "Scale", "Set the pixel size from a line of known length.", needs_project=True),
    "point": _tool(
        "point",
        "Points",
        "Add landmarks that lie on no outline.",
        when=lambda s: _usable(s) and s.is_defining,
        needs_project=True,
    ),
    "undo": Command("Undo", "Undo.", ("Control-Z",), lambda o: o.undo(), lambda o: o.editor.can_undo),
    "redo": Command("Redo", "Redo.", ("Control-Shift-Z",), lambda o: o.undo(redo=True), lambda o: o.editor.can_redo),
    "clear": Command(
        "Clear",
        "Empty this outline, to draw it by hand. This can be undone.",
        (),
        lambda o: o.change(lambda draft: Draft.blank(draft.template)),
        lambda o: _usable(o) and not o.editor.draft.is_blank and (isinstance(o, Session) or not _has_volume(o)),
    ),
    "skip": Command(
        "Not visible",
        "The landmark or part that is asked for cannot be seen.",
        ("N",),
        lambda o: o.change(skip_next),
        lambda o: _usable(o) and o.editor.draft.task,
    ),
    "search": Command("Search", "Look for the object, and watch it.", ("W",), lambda o: o.search(), _has_model),
    "search_here": Command(
        "From outline",
        "Search again from the outline as it is now.",
        (),
        lambda o: o.search(o.editor.draft.shape),
        lambda o: _has_model(o) and _is_finished(o),
    ),
    "play": Command(
        "Play", "Play or pause the last search.", ("Q",), lambda o: o.watch(Player.toggle), lambda o: o.player.n_steps
    ),
    "labels": Command("Labels", "Add the outline as a Labels layer.", (), lambda o: o.add_labels(), _is_finished),
    "view_axial": _direction("Axial", "SI", 0),
    "view_coronal": _direction("Coronal", "PA", 1),
    "view_sagittal": _direction("Sagittal", "LR", 2),
    "view_3d": Command(
        "3-D",
        "Show the surface in three dimensions.",
        (),
        _toggle_3d,
        lambda o: _has_volume(o) or (isinstance(o, Session) and o.case.plane),
        lambda o: _has_volume(o) and o.view.slice is None,
    ),
    "accept": _of_project(
        "Accept", "Accept this case, learn from it and open the next.", ("Enter",), _enter, _has_more
    ),
    "next": _of_project("Next", "The next case.", ("J", "Down", "PageDown"), lambda s: s.step(1), bool),
    "previous": _of_project("Previous", "The previous case.", ("K", "Up", "PageUp"), lambda s: s.step(-1), bool),
    "absent": _verdict("absent", "Not in this image", "The object is not here. The model learns that too.", "Shift-N"),
    "exclude": _verdict("excluded", "Exclude", "Leave this case out of training and of every result."),
    "unaccept": _of_project(
        "Reopen",
        "Take back the accepting or excluding of this case.",
        (),
        lambda s: s.mark([s.case.id], None),
        lambda s: s.editor.status in SETTLED,
    ),
    "new_part": _of_project(
        "New part", "Outline one more part.", (), Session.new_part, lambda s: _usable(s) and s.is_defining
    ),
    "accept_stack": _of_project(
        "Accept all of this image",
        "Accept every plane and object of this image at once.",
        ("Shift-Enter",),
        actions.accept_image,
        lambda s: _usable(s) and (s.case.plane or s.canvas.others),
    ),
    "carry": _of_project(
        "Carry to neighbours",
        "Search the planes on either side, starting from this outline.",
        (),
        partial(actions.carry_on, whole_stack=False),
        _can_carry,
    ),
    "carry_stack": _of_project(
        "Through the stack",
        "Carry this outline from plane to plane, as far as the next that you have worked on.",
        (),
        partial(actions.carry_on, whole_stack=True),
        _can_carry,
    ),
    "stack_labels": _of_project(
        "Stack as labels",
        "Add the outlines of all planes as one Labels layer.",
        (),
        lambda s: s.stack.add_labels(),
        lambda s: _usable(s) and s.case.plane and not s.case.volume,
    ),
    "segment_rest": _of_project(
        "Segment all the rest",
        "Propose on every case that you have not worked on, then list the least confident first.",
        (),
        actions.segment_rest,
        lambda s: s.model and not s.readers.is_second,
    ),
    "place_again": _of_project(
        "Place again",
        "Keep this case's outlines, and place its landmarks again.",
        (),
        lambda s: s.change(clear_fixed),
        lambda s: _usable(s) and not s.is_defining and not s.editor.draft.is_blank,
    ),
    "allow_mirrored": _of_project(
        "Allow mirrored",
        "Accept specimens whose landmarks run the other way round.",
        (),
        lambda s: s.change(template_edits.allow_mirrored),
        lambda s: _usable(s) and any(part.clockwise is not None for part in s.editor.draft.parts),
    ),
    "save_again": _of_project(
        "Save again", "Write the edits that are waiting.", (), lambda s: s.editor.save_pending(), lambda s: s.unsaved
    ),
    "show_again": _of_project(
        "Show the case again",
        "Nothing was lost.",
        (),
        lambda s: s.open(s.wanted),
        lambda s: s.problem and not s.is_loading,
    ),
}
KEYS = {key: name for name, command in COMMANDS.items() for key in command.keys}
