"""What to do next, the tools for it, and the one main button."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMenu

from napari_asm.editing.commands import COMMANDS
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.cases.tab import ask_note
from napari_asm.gui.docks.kit.panel import ProjectPanel
from napari_asm.gui.docks.kit.widgets import Text, add_item, button, column, icon_button, menu, row, tooltip
from napari_asm.gui.docks.panels.tool_bar import ToolBar, VolumeBar

RESCUES = "save_again", "show_again"
"""While one of these commands applies, nothing else can be done, so it takes the main button."""


class StepPanel(ProjectPanel):
    """The hint, the tool bar, and the main button between those for the previous and the next case."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        is_volume = self.session.case.volume
        self.hint = Text(lines=3)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        drawing = ["edit", "polygon", "lasso", *["path"] * (not is_volume), "move"]
        finding = ["search", "start", *["specimen"] * (not is_volume)]
        bars = [ToolBar(bench, drawing, finding, ["contrast"], ["undo", "redo"])]
        bars += [VolumeBar(bench)] if is_volume else []
        self.primary = button("", "", lambda: self._run(self._primary_command()), "primary")
        back, forth = (self.command_button(name, name, "raised") for name in ("previous", "next"))
        more = icon_button("more", "More for this case", "", menu(self, self._fill_more), "raised")
        self.setLayout(column(self.hint, *bars, row(back, self.primary, forth, more, gap=4, grow=self.primary)))

    def refresh(self) -> None:
        super().refresh()
        self.hint.say(self.session.hint)
        command = COMMANDS[name := self._primary_command()]
        self.primary.setText(self.session.primary_title if name == "accept" else command.title)
        self.primary.setToolTip(tooltip(command.tip + " (Enter)" * (name == "accept")))
        self.primary.setEnabled(command.enabled(self.session))

    def _primary_command(self) -> str:
        return next((name for name in RESCUES if COMMANDS[name].enabled(self.session)), "accept")

    def _fill_more(self, shown: QMenu) -> None:
        self.add_commands(shown, "absent", "exclude", "unaccept")
        add_item(shown, "Note…", partial(ask_note, self, self.session.case.id))
        shown.addSeparator()
        self.add_commands(shown, "clear", "search_here", "labels")
        if self.session.canvas.others and not self.session.case.plane:
            self.add_commands(shown, "accept_stack")
        if self.session.case.plane:
            shown.addSeparator()
            self.add_commands(shown, "carry", "carry_stack", "accept_stack", "stack_labels", "view_3d")
