"""The engine's own Python environment, which shares no package with Slicer's."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BIN = "Scripts" if os.name == "nt" else "bin"


@dataclass(frozen=True)
class Step:
    """One command of the set-up."""

    title: str
    command: tuple[object, ...]
    variables: Mapping[str, str]


@dataclass(frozen=True)
class EngineEnvironment:
    """An environment under `folder`.

    `host_python` is Slicer's own, which runs with `host_variables` and only fetches uv. Everything else runs with
    `variables`, those that Slicer was started with, so that none of its libraries is found.
    """

    folder: Path
    host_python: str
    host_variables: Mapping[str, str]
    variables: Mapping[str, str]

    @property
    def python(self) -> Path:
        """The engine's interpreter."""
        return self.folder / "environment" / BIN / ("python.exe" if os.name == "nt" else "python")

    @property
    def is_ready(self) -> bool:
        """Whether it was set up to the end, for this copy of the repository and its present requirements."""
        return self.python.exists() and self._stamp.exists()

    def steps(self) -> list[Step]:
        """The commands that set it up. The package is linked, so it stays in step with this module."""
        tools, target = self.folder / "tools", self.python.parents[1]
        uv = tools / "bin" / ("uv.exe" if os.name == "nt" else "uv")
        variables = {**self.variables, "UV_PYTHON_INSTALL_DIR": str(self.folder / "python")}
        fetch = self.host_python, "-m", "pip", "install", "--quiet", "--upgrade", "--target", tools, "uv>=0.8"
        return [
            Step("Fetching the installer", fetch, self.host_variables),
            Step("Making an environment", (uv, "venv", "--clear", "--python", ">=3.11,<3.14", target), variables),
            Step("Installing napari-asm", (uv, "pip", "install", "--python", self.python, "-e", REPOSITORY), variables),
        ]

    def mark_ready(self) -> None:
        """Record that every step has succeeded."""
        self._stamp.touch()

    @property
    def _stamp(self) -> Path:
        digest = hashlib.sha256(os.fsencode(REPOSITORY) + (REPOSITORY / "pyproject.toml").read_bytes()).hexdigest()
        return self.python.parents[1] / f"ready-{digest[:16]}"
