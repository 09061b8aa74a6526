"""What a dock, or any other host, talks to."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

from psygnal import Signal

from napari_asm.editing.commands import COMMANDS, KEYS
from napari_asm.editing.jobs import Jobs
from napari_asm.editing.outliner import Outliner
from napari_asm.editing.view import NullView, View


class Front(ABC):
    """A view, its jobs, and the outliner on it if there is one. Every signal is emitted on the host's thread."""

    changed = Signal()
    """An action, a gesture or a job has ended, and the view is up to date."""
    measured = Signal()
    """The measurements have changed under the mouse."""
    played = Signal()
    """The player shows another frame."""

    def __init__(self, view: View | None = None) -> None:
        self.view: View = view or NullView()
        self.jobs = Jobs()
        self.jobs.acted.connect(self._refresh)

    @property
    @abstractmethod
    def outliner(self) -> Outliner | None:
        """What commands, keys and the mouse act on."""

    def act(self, action: Callable[[Any], object]) -> None:
        """Do to the outliner what the user asked for. In the middle of a drag, keys and buttons wait."""
        if self.outliner is not None and not self.outliner.pressed:
            self.jobs.attempt(partial(action, self.outliner))

    def run(self, name: str) -> None:
        """Run one of `COMMANDS`."""
        if self.outliner is not None and COMMANDS[name].applies_to(self.outliner):
            self.act(COMMANDS[name].run)

    def press(self, key: str) -> None:
        """Run the command of a key, if it has one."""
        if key in KEYS:
            self.run(KEYS[key])

    def _relay(self, outliner: Outliner) -> None:
        outliner.canvas.measured.connect(self.measured.emit)
        outliner.player.played.connect(self.played.emit)

    def _refresh(self) -> None:
        try:
            if self.outliner is not None:
                with self.jobs.reporting():
                    self.outliner.render()
        finally:
            self.changed.emit()
