"""Searching the open case, and watching it."""

from collections.abc import Callable

from napari_asm.gui import project_actions
from napari_asm.gui.docks.player_bar import PlayerBar
from napari_asm.gui.docks.tab import Tab
from napari_asm.gui.docks.widgets import column, label, row
from napari_asm.gui.player import Player
from napari_asm.gui.session import Session
from napari_asm.gui.workbench import Workbench

LEGEND = (
    "Yellow lines are searched, and pink crosses are where the landmarks want to go. "
    "In the result, orange landmarks are uncertain and pink ones are your pins."
)


class SearchTab(Tab):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        search = self.button("Search", "Search this case and play it (W).", Session.search)
        tip = "Click the object or drag a box around it, to start the search there (H)."
        self.start = self.button("Start at…", tip, lambda s: s.tools.choose("start"), checkable=True)
        tip = "Start the search from the outline as it is now."
        self.here = self.button("From outline", tip, lambda s: s.search(s.editor.draft.shape))
        self.searches = search, self.start, self.here
        self.player = PlayerBar(self._act_on_player)
        labels = self.button("Add as a Labels layer", "Part i becomes label i + 1.", project_actions.add_labels_layer)
        self.setLayout(column(row(*self.searches), self.player, label(LEGEND, wrap=True), labels, None))

    def refresh(self, session: Session) -> None:
        for widget in self.searches:
            usable = widget is not self.here or not session.editor.draft.problem
            widget.setEnabled(usable and session.teacher.model is not None)
        self.start.setChecked(session.tools.tool == "start")
        self.player.refresh(session.player)

    def _act_on_player(self, action: Callable[[Player], object]) -> None:
        self.bench.act(lambda session: session.watch(action))
