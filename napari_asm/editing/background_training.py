"""The project's model, which learns from each accepted case in the background (Behiels' bootstrap)."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_asm.core.errors import InputError
from napari_asm.core.methods import DEFAULT_METHOD, make_settings
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.editing.case_list import CaseList
from napari_asm.io.files import write_atomic
from napari_asm.io.model.file import load_model, save_model
from napari_asm.io.project.records import Versioned, read_record
from napari_asm.io.project.store import Project
from napari_asm.workflows.train import train

FOLDER = "workbench"


class TrainingDigest(Versioned):
    """What the kept model learnt from: a digest of the accepted cases, or nothing if it was loaded from a file."""

    digest: str = ""


class BackgroundTrainer:
    """The latest model is kept in the project, so reopening it needs no training."""

    def __init__(self, cases: CaseList, on_model: Callable[[], object]) -> None:
        self.cases, self.project, self.jobs, self._on_model = cases, cases.project, cases.jobs, on_model
        self.method: str = DEFAULT_METHOD
        self.settings: Mapping[str, Any] = {}
        self.learning, self.borrowed = True, False
        self._model: Model | None = None
        self._tried = ""

    @property
    def model(self) -> Model | None:
        """The latest model, unless the template has changed since."""
        return self._model if self._model and self._model.template == self.project.template else None

    def recall(self) -> None:
        """Take up the model that the project keeps."""

        def done(kept: tuple[Model, str] | None) -> None:
            if kept:
                self.method, self.settings, self._tried = kept[0].method, _changed_settings(kept[0]), kept[1]
                self._adopt(kept[0], borrowed=not kept[1])
            self.catch_up()

        self.jobs.start("train", lambda _: _recall(self.project), done, "Loading the model")

    def catch_up(self) -> None:
        """Retrain if the accepted cases have changed. A run that was cancelled or failed is not repeated."""
        idle = self.learning and self.cases.scanned and "train" not in self.jobs.running
        if idle and self.cases.counts["accepted"] and self._digest() != self._tried:
            self.train(self.method, self.settings)

    def train(self, method: str, settings: Mapping[str, Any]) -> None:
        make_settings(method, settings)
        self.method, self.settings, self._tried = method, settings, (digest := self._digest())

        def work(progress: Progress) -> Model:
            model = train(self.project, method=method, progress=progress, **settings)
            _keep(self.project, model, digest)
            return model

        count = self.cases.counts["accepted"]
        self.jobs.start("train", work, self._adopt, f"Training on {count} case{'s' * (count != 1)}")

    def load(self, path: Path) -> None:
        """Use a saved model. It stays until the user trains or turns learning back on."""

        def work(_: Progress) -> Model:
            model = load_model(path)
            if self.project.template not in (None, model.template):
                raise InputError(f"{path}: its parts, names or counts are not this project's")
            self.project.set_template(model.template)
            _keep(self.project, model, "")
            return model

        self._tried = ""
        self.jobs.start("train", work, lambda model: self._adopt(model, borrowed=True), "Loading the model")

    def save(self, path: Path) -> None:
        model = self.require_model()
        self.jobs.start("save", lambda _: save_model(model, path), lambda _: self.jobs.tell(f"Saved {path}"), "Saving")

    def require_model(self) -> Model:
        if (model := self.model) is None:
            raise InputError("there is no model yet: accept a case and let it train, or load one")
        return model

    def _adopt(self, model: Model, borrowed: bool = False) -> None:
        self._model, self.borrowed, self.learning = model, borrowed, self.learning and not borrowed
        self._on_model()
        self.catch_up()

    def _digest(self) -> str:
        accepted = sorted(s.revision for s in self.cases.summaries.values() if s.status == "accepted")
        return hashlib.sha256(repr((self.project.template, accepted)).encode()).hexdigest()


def _keep(project: Project, model: Model, digest: str) -> None:
    """A model can be trained again, so a project that is read-only or has moved simply does not keep it."""
    with suppress(InputError):
        project.reload()
        save_model(model, project.inside(FOLDER, "model.asm"))
        write_atomic(project.inside(FOLDER, "lesson.json"), TrainingDigest(digest=digest).model_dump_json())


def _recall(project: Project) -> tuple[Model, str] | None:
    with suppress(InputError):
        digest = read_record(project.inside(FOLDER, "lesson.json"), TrainingDigest).digest
        return load_model(project.inside(FOLDER, "model.asm")), digest
    return None


def _changed_settings(model: Model) -> dict[str, Any]:
    """The model's settings that are not simply its method's defaults, or its preset's."""
    preset = {name: value for name, value in model.settings.items() if name == "preset" and value}
    defaults = make_settings(model.method, preset).model_dump(mode="json")
    return preset | {name: value for name, value in model.settings.items() if value != defaults.get(name, value)}
