"""One line on the open outline: its state, its confidence, and why it needs a look."""

from collections.abc import Sequence

from qtpy.QtWidgets import QWidget

from napari_asm.gui.docks.kit.theme import state_colour
from napari_asm.gui.docks.kit.widgets import Text, label, row
from napari_asm.gui.docks.kit.wording import state_word


class Verdict(QWidget):
    """A coloured chip with the state, and the details beside it."""

    def __init__(self) -> None:
        super().__init__()
        self.chip, self.details = label(), Text("quiet")
        self.setLayout(row(self.chip, self.details, grow=self.details))

    def say(self, state: str, confidence: float | None, remarks: Sequence[str]) -> None:
        shade = state_colour(state)
        ground = f"rgba({shade.red()}, {shade.green()}, {shade.blue()}, 45)"
        style = f"color: {shade.name()}; background: {ground}; border-radius: 4px; padding: 1px 4px"
        if self.chip.styleSheet() != style:
            self.chip.setStyleSheet(style)
        self.chip.setText(state_word(state))
        sure = "" if confidence is None else f"Confidence {confidence:.2f}"
        self.details.say(" · ".join(filter(None, [sure, *remarks])))
