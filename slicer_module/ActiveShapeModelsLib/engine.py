"""The connection to the engine, which it sets up and starts as needed."""

import json
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ActiveShapeModelsLib.environment import EngineEnvironment
from ActiveShapeModelsLib.grids import Refusal
from ActiveShapeModelsLib.process import LineProcess

QUESTION = (
    "This module runs in a Python environment of its own, which takes about 1 GB in {folder}. "
    "Slicer's packages are not changed. Download and set it up now?"
)


class Engine:
    """The engine's process. `confirm` asks the user a question, and `job` says what the set-up is doing."""

    def __init__(self, environment: EngineEnvironment, confirm: Callable[[str], bool]) -> None:
        self.environment, self._confirm = environment, confirm
        self.process: LineProcess | None = None
        self.job: dict[str, Any] | None = None
        self._sent = self._done = 0
        self._scratch: Path | None = None

    @property
    def is_behind(self) -> bool:
        """Whether a request has not been answered yet."""
        return self._done < self._sent

    def temporary(self, suffix: str) -> Path:
        """A path for a file to hand over, in a folder that only this user can read and that `stop` deletes."""
        self._scratch = self._scratch or Path(tempfile.mkdtemp(prefix="napari-asm-"))
        return self._scratch / f"{uuid.uuid4().hex}{suffix}"

    def start(self) -> Iterator[None]:
        """Start it unless it runs, after setting it up if the user agrees. Yields while it waits."""
        if self.process is None and not self.environment.is_ready:
            yield from self._set_up()
        if self.process is None:
            command = self.environment.python, "-m", "napari_asm.engine"
            variables = {**self.environment.variables, "OPENBLAS_NUM_THREADS": "1"}
            variables.pop("PYTHONDONTWRITEBYTECODE", None)
            self.process = LineProcess(command, variables, self.temporary(".log"))

    def send(self, action: str, **arguments: Any) -> None:
        """Ask for something, without waiting."""
        if self.process is None:
            raise Refusal("The engine is not running. Press Segment again.")
        self._sent += 1
        self.process.send(json.dumps({"number": self._sent, "do": action, **arguments}))

    def receive(self) -> dict[str, Any]:
        """What the engine has said since the last call, the later over the earlier."""
        state: dict[str, Any] = {}
        if self.process is None:
            return state
        if (status := self.process.exit_status) is not None:
            words = self.process.last_words
            self.stop()
            raise Refusal(f"The engine stopped (status {status}). Your scene is unchanged; try again.\n{words}".strip())
        for line in self.process.exchange():
            news = json.loads(line)
            if "model" in news:
                state.pop("result", None)
            state |= news
        self._done = state.get("done", self._done)
        return state

    def stop(self) -> None:
        """End the process, and delete what was written for it."""
        if self.process is not None:
            self.process.stop()
        if self._scratch is not None:
            shutil.rmtree(self._scratch, ignore_errors=True)
        self.process = self._scratch = None
        self._sent = self._done = 0

    def _set_up(self) -> Iterator[None]:
        if not self._confirm(QUESTION.format(folder=self.environment.folder)):
            raise Refusal("Nothing was installed. The module needs its environment to work.")
        steps = self.environment.steps()
        for number, step in enumerate(steps):
            self.job = {"title": step.title, "fraction": number / len(steps)}
            process = LineProcess(step.command, step.variables, self.temporary(".log"))
            try:
                while process.exit_status is None:
                    process.exchange()
                    yield
                if process.exit_status:
                    raise Refusal(f"{step.title} failed. It needs the internet.\n{process.last_words}")
            finally:
                self.job = None
                process.stop()
        self.environment.mark_ready()
