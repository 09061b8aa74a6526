"""Playing a recorded search."""

import time
from collections.abc import Callable

import numpy as np

from napari_asm.editing.recording import Recording
from napari_asm.gui.viewer.preview_layer import PreviewLayer

SECONDS = 4.0
"""About how long a search plays at speed 1."""


class Player:
    """`position` counts steps. It follows the clock, so a slow screen skips frames and takes no longer."""

    def __init__(self, live: PreviewLayer, clock: Callable[[], float] = time.monotonic) -> None:
        self.live, self.clock = live, clock
        self.recording: Recording | None = None
        self.position, self.speed = 0.0, 1.0
        self.playing = self.showing = False
        self._then = 0.0

    @property
    def n_steps(self) -> int:
        return len(self.recording.steps) if self.recording else 0

    @property
    def caption(self) -> str:
        if not self.recording or not self.n_steps:
            return ""
        step, levels = self.recording.steps[int(self.position)], sorted({step.level for step in self.recording.steps})
        return f"{step.stage}, iteration {step.iteration + 1} (stage {levels.index(step.level) + 1} of {len(levels)})"

    def load(self, recording: Recording | None) -> None:
        self.recording = recording
        self.finish()

    def play(self) -> None:
        if self.n_steps:
            self.seek(self.position if self.showing and self.position < self.n_steps - 1 else 0)
            self.playing, self._then = True, self.clock()

    def toggle(self) -> None:
        if self.playing:
            self.step(0)
        else:
            self.play()

    def step(self, by: int) -> None:
        self.seek(int(self.position) + by)

    def seek(self, position: float) -> None:
        """Pause there."""
        self.playing = False
        if self.n_steps:
            self._show(float(np.clip(position, 0, self.n_steps - 1)))

    def finish(self) -> None:
        """Skip to the end, and show the result."""
        self.position = max(self.n_steps - 1, 0)
        if self.showing:
            self.live.hide()
        self.playing = self.showing = False

    def tick(self) -> None:
        if self.playing:
            then, self._then = self._then, self.clock()
            position = self.position + min(self._then - then, 0.25) * self.speed * max(self.n_steps / SECONDS, 2.0)
            if position < self.n_steps:
                self._show(position)
            else:
                self.finish()

    def _show(self, position: float) -> None:
        assert self.recording is not None
        self.position, self.showing = position, True
        step, following = (self.recording.steps[min(int(position) + ahead, self.n_steps - 1)] for ahead in (0, 1))
        shape = step.shape + (position % 1) * (following.shape - step.shape)
        self.live.show_blur(self.recording.blurred.get(step.blur))
        self.live.show(self.recording.fit.template, shape, step.lines, step.targets)
