"""Driving the workbench and the segmenter on a view with no screen, for tests and benchmarks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.editing.front import Front
from napari_asm.editing.project.session import Session
from napari_asm.editing.workbench import Workbench


class Desk:
    """A user at a front, by default a new workbench. Positions are in the open image's pixels."""

    def __init__(self, front: Front | None = None) -> None:
        self.bench: Any = front or Workbench()
        self.view, self.jobs = self.bench.view, self.bench.jobs

    @property
    def session(self) -> Session:
        assert self.bench.outliner is not None
        return self.bench.outliner

    @property
    def draft(self):
        return self.session.editor.draft

    def open(self, path: Path, *, learning: bool = False) -> "Desk":
        before = self.bench.session
        self.bench.open(path)
        self.jobs.settle(until=lambda: self.bench.session is not before)
        if self.bench.session is not before:
            self.session.trainer.learning = learning
        self.settle()
        return self

    def settle(self) -> None:
        self.jobs.settle()

    def do(self, action: Callable[[Any], object]) -> None:
        self.bench.act(action)
        self.settle()

    def run(self, command: str) -> None:
        self.bench.run(command)
        self.settle()

    def key(self, name: str) -> None:
        self.bench.press(name)
        self.settle()

    def go(self, case_id: str) -> None:
        self.do(lambda session: session.open(case_id))

    def drag(self, *path: ArrayLike, button: int = 1, shift: bool = False) -> None:
        """With one point, a click."""
        gesture = self.session.grab(path[0], button=button, shift=shift)
        for point in path[1:] if gesture.move else ():
            gesture.move(point)
        if finish := gesture.drop if path[1:] else gesture.click:
            finish(path[-1])
        gesture.end()
        self.settle()

    def draw(self, contour: ArrayLike, closed: bool = True) -> None:
        self.do(lambda session: session.drawing.add(np.asarray(contour, float), closed))
