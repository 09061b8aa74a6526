"""Play, pause, step, scrub, speed and skip."""

from collections.abc import Callable

from qtpy.QtWidgets import QWidget

from napari_asm.gui.docks.widgets import button, choice, column, label, row, slider
from napari_asm.gui.player import Player

SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0)
Act = Callable[[Callable[[Player], object]], None]


class PlayerBar(QWidget):
    """`act` applies an action to the player."""

    def __init__(self, act: Act) -> None:
        super().__init__()
        self.play = button("Play", "Play or pause the last search.", lambda: act(Player.toggle))
        back = button("<", "One step back.", lambda: act(lambda player: player.step(-1)))
        forth = button(">", "One step on.", lambda: act(lambda player: player.step(1)))
        skip = button("End", "Skip to the result.", lambda: act(Player.finish))
        self.speed = choice((f"{speed:g} x" for speed in SPEEDS), "Speed")
        self.speed.setCurrentIndex(SPEEDS.index(1.0))
        self.scrubber = slider(0, 0, lambda step: act(lambda player: player.seek(step)))
        self.scrubber.setPageStep(1)
        self.caption = label(wrap=True)
        self.setLayout(column(row(self.play, back, forth, skip, self.speed), self.scrubber, self.caption))

    def refresh(self, player: Player) -> None:
        player.speed = SPEEDS[self.speed.currentIndex()]
        self.setEnabled(player.n_steps > 0)
        self.play.setText("Pause" if player.playing else "Play")
        self.scrubber.setMaximum(max(player.n_steps - 1, 0))
        self.scrubber.setValue(int(player.position))
        self.caption.setText(player.caption)
