"""The base of the workbench's panels."""

from collections.abc import Callable

from qtpy.QtWidgets import QPushButton, QWidget

from napari_asm.gui.docks.widgets import button
from napari_asm.gui.session import Session
from napari_asm.gui.workbench import Workbench


class Tab(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.bench = bench

    def button(
        self, text: str, tip: str, action: Callable[[Session], object], *, checkable: bool = False
    ) -> QPushButton:
        """A button that acts on the open project."""
        return button(text, tip, lambda: self.act(action), checkable=checkable)

    def act(self, action: Callable[[Session], object]) -> None:
        """After a click in the dock, keys go to the viewer."""
        self.bench.take_keyboard()
        self.bench.act(action)

    def refresh(self, session: Session) -> None:
        raise NotImplementedError
