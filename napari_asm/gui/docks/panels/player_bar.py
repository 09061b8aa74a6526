"""The controls of a recorded search."""

from collections.abc import Callable
from typing import Any

from napari_asm.editing.front import Front
from napari_asm.gui.docks.kit.panel import Panel
from napari_asm.gui.docks.kit.theme import set_icon
from napari_asm.gui.docks.kit.widgets import Text, choice, column, icon_button, row, slider

SPEEDS = {f"{speed:g}\N{MULTIPLICATION SIGN}": speed for speed in (0.25, 0.5, 1.0, 2.0, 4.0)}


class PlayerBar(Panel):
    """Play, pause, step, scrub, speed and skip."""

    def __init__(self, front: Front) -> None:
        super().__init__(front, front.played)
        self.play = self.command_button("play", "play")
        back = icon_button("previous", "One step back", "", lambda: self._watch(lambda player: player.step(-1)))
        forth = icon_button("next", "One step on", "", lambda: self._watch(lambda player: player.step(1)))
        skip = icon_button("end", "Skip to the result (Esc)", "", lambda: self._watch(lambda player: player.finish()))
        self.speed = choice("Speed", lambda speed: self._watch(lambda player: player.set_speed(speed)), SPEEDS)
        self.speed.setMinimumContentsLength(2)
        self.scrubber = slider(0, 0, lambda step: self._watch(lambda player: player.seek(step)))
        self.scrubber.setPageStep(1)
        self.caption = Text("quiet")
        controls = row(self.play, back, forth, skip, self.scrubber, self.speed, gap=2, grow=self.scrubber)
        self.setLayout(column(controls, self.caption, gap=2))

    def refresh(self) -> None:
        player = self.outliner.player
        self.setEnabled(player.n_steps > 0)
        set_icon(self.play, "pause" if player.playing else "play")
        self.speed.setCurrentIndex(self.speed.findData(player.speed))
        self.scrubber.setMaximum(max(player.n_steps - 1, 0))
        self.scrubber.setValue(int(player.position))
        self.caption.say(player.caption)

    def _watch(self, action: Callable[[Any], object]) -> None:
        self.front.act(lambda outliner: outliner.watch(action))
