"""Playing a recorded search."""

import time
from collections.abc import Callable

import numpy as np
from psygnal import Signal

from napari_asm.editing.canvas import colours, scenes
from napari_asm.editing.canvas.canvas import Canvas
from napari_asm.editing.canvas.sight import Sight
from napari_asm.editing.jobs import Jobs
from napari_asm.editing.search.recording import Recording
from napari_asm.editing.view import Scene

SECONDS = 4.0
"""About how long a search plays at speed 1."""
FRAME_SECONDS = 1 / 60


class Player:
    """A recording on the canvas. `position` counts steps and follows the clock, so a slow screen skips frames."""

    played = Signal()
    """Another frame is shown."""

    def __init__(self, canvas: Canvas, jobs: Jobs) -> None:
        self.canvas, self.jobs = canvas, jobs
        self.clock: Callable[[], float] = time.monotonic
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
        return f"Step {int(self.position) + 1} of {self.n_steps}: {self.recording.steps[int(self.position)].stage}"

    def set_speed(self, speed: float) -> None:
        self.speed = speed

    def load(self, recording: Recording | None) -> None:
        self.recording = recording
        self.finish()

    def play(self) -> None:
        if self.n_steps:
            self.seek(self.position if self.showing and self.position < self.n_steps - 1 else 0)
            self.playing, self._then = True, self.clock()
            self.jobs.later(FRAME_SECONDS, self.advance)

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
            self.canvas.rest()
            self.jobs.touch()
        self.playing = self.showing = False

    def advance(self) -> None:
        """Show the frame that the clock has come to."""
        if self.playing:
            then, self._then = self._then, self.clock()
            position = self.position + min(self._then - then, 0.25) * self.speed * max(self.n_steps / SECONDS, 2.0)
            if position < self.n_steps:
                self._show(position)
                self.jobs.later(FRAME_SECONDS, self.advance)
            else:
                self.finish()

    def _show(self, position: float) -> None:
        recording = self.recording
        assert recording is not None
        self.position, self.showing = position, True
        step, following = (recording.steps[min(int(position) + ahead, self.n_steps - 1)] for ahead in (0, 1))
        shape = step.shape + (position % 1) * (following.shape - step.shape)

        def paint(scene: Scene, sight: Sight) -> None:
            scene.blurred = recording.blurred.get(step.blur)
            if step.lines is not None and not sight.image.is_volume:
                scenes.add_lines(scene, colours.SEARCH_LINE, step.lines)
            scenes.add_shape(scene, sight, recording.fit.template, shape)
            if step.targets is not None and not sight.is_3d:
                scenes.add_crosses(scene, sight, colours.PIN, step.targets, 3)

        self.canvas.move(paint)
        self.played.emit()
