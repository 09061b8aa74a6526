"""The tools, as icons."""

from collections.abc import Sequence

from napari_asm.editing.front import Front
from napari_asm.gui.docks.kit.panel import Panel
from napari_asm.gui.docks.kit.widgets import Item, choice, frame, offer, row

VIEWS = "view_axial", "view_coronal", "view_sagittal", "view_3d"


class ToolBar(Panel):
    """Groups of commands, with a line between one group and the next."""

    def __init__(self, front: Front, *groups: Sequence[str]) -> None:
        super().__init__(front)
        items: list[Item] = []
        for group in groups:
            items += [frame("rule"), *(self.command_button(name, name) for name in group)]
        self.setLayout(row(*items[1:], gap=2))


class VolumeBar(Panel):
    """The direction in which a volume is seen, and the part to which a drawn slice goes."""

    def __init__(self, front: Front) -> None:
        super().__init__(front)
        views = [self.command_button(name, role="small") for name in VIEWS]
        self.part = choice("The part that you draw", lambda name: front.act(lambda o: o.choose_part(name)))
        self.setLayout(row(*views, self.part, gap=3, grow=self.part))

    def refresh(self) -> None:
        super().refresh()
        offer(self.part, {name: name for name in self.outliner.part_names})
        self.part.setCurrentText(self.outliner.part or "")
        self.part.setEnabled(self.part.count() > 1)
