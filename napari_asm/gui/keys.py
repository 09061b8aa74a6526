"""The workbench's keys. Apart from Enter and Escape, napari and its layers use none of them."""

from collections.abc import Callable

from napari_asm.editing.draft import skip_next
from napari_asm.gui.player import Player
from napari_asm.gui.session import Session


def enter(session: Session) -> None:
    """Finish the contour that is being drawn, or else accept."""
    if session.drawing.in_progress:
        session.drawing.finish()
    elif not session.is_loading:
        session.accept()


def toggle_move(session: Session) -> None:
    session.tools.choose("edit" if session.tools.tool == "move" else "move")


KEYS: dict[str, Callable[[Session], object]] = {
    "Enter": enter,
    "Escape": lambda session: session.tools.choose("edit"),
    "J": lambda session: session.step(1),
    "PageDown": lambda session: session.step(1),
    "K": lambda session: session.step(-1),
    "PageUp": lambda session: session.step(-1),
    "N": lambda session: session.change(skip_next),
    "G": toggle_move,
    "W": lambda session: session.search(),
    "H": lambda session: session.tools.choose("start"),
    "Q": lambda session: session.watch(Player.toggle),
    "Control-Z": lambda session: session.undo(),
    "Control-Shift-Z": lambda session: session.undo(redo=True),
}
