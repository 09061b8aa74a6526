"""The project's model, which learns from each accepted case in the background (Behiels' bootstrap)."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from psygnal import Signal

from napari_asm.core.errors import InputError
from napari_asm.core.methods import DEFAULT_METHOD, VOLUME_METHOD, make_settings
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.editing.drafts.draft import is_same_template
from napari_asm.editing.drafts.surface_edits import Known
from napari_asm.editing.project.case_states import CaseStates
from napari_asm.io.files import write_atomic
from napari_asm.io.model.file import load_model, save_model
from napari_asm.io.project.records import Versioned, read_record
from napari_asm.io.project.store import Project
from napari_asm.workflows.reference_shapes import reference_shapes
from napari_asm.workflows.train import train

FOLDER = "workbench"


class TrainingDigest(Versioned):
    """What the kept model learnt from: a digest of the judged cases, or nothing if it was loaded from a file."""

    digest: str = ""


class BackgroundTrainer:
    """Training that follows the accepted cases. The latest model is kept in the project, so reopening needs none.

    A first model is offered as soon as it has learnt from the accepted cases, and another once it has learnt from
    the images that nobody has outlined. That second part gives way as soon as there is a new case to learn from.
    """

    adopted = Signal()
    """There is a new model."""

    def __init__(self, cases: CaseStates) -> None:
        self.cases, self.project, self.jobs = cases, cases.project, cases.jobs
        self.settings: Mapping[str, Any] = {}
        self.learning, self.borrowed = True, False
        self.n_adopted = 0
        self._method = DEFAULT_METHOD
        self._model: Model | None = None
        self._tried = ""
        self._refining: object = None

    @property
    def method(self) -> str:
        is_3d = self.project.template is not None and self.project.template.ndim == 3
        return VOLUME_METHOD if is_3d else self._method

    @property
    def model(self) -> Model | None:
        """The latest model under the project's names and measurements, unless the landmarks have changed since."""
        model, template = self._model, self.project.template
        if model is None or template is None or not template.same_landmarks(model.template):
            return None
        if not is_same_template(model.template, template):
            self._model = replace(model, template=template)
        return self._model

    @property
    def n_accepted(self) -> int:
        return sum(summary.status == "accepted" for summary in self.cases.main.values())

    @property
    def about(self) -> str:
        if (model := self.model) is None:
            return "No model yet. It starts to learn when you accept a case."
        also = f" and {model.n_unlabelled} images with no outline" * bool(model.n_unlabelled)
        source = "This loaded model" if self.borrowed else "The model"
        return f"{source} has learnt from {model.n_cases} case{'s' * (model.n_cases != 1)}{also}."

    def set_learning(self, on: bool) -> None:
        self.learning = on
        self.retrain_if_changed()

    def recall(self) -> None:
        """Take up the model that the project keeps."""

        def done(kept: tuple[Model, str] | None) -> None:
            if kept:
                self._method, self.settings, self._tried = kept[0].method, _changed_settings(kept[0]), kept[1]
                self._adopt(kept[0], borrowed=not kept[1])
            self.retrain_if_changed()

        self.jobs.start("train", lambda _: _recall(self.project), done, "Loading the model")

    def retrain_if_changed(self) -> None:
        """Retrain if the judged cases have changed. A run that was cancelled or failed is not repeated."""
        free = self.jobs.running.get("train") in (None, self._refining)
        if self.learning and self.cases.scanned and free and self.n_accepted and self._digest() != self._tried:
            self.train(self.method, self.settings)

    def train(self, method: str, settings: Mapping[str, Any]) -> None:
        make_settings(method, settings)
        self._method, self.settings, self._tried = method, settings, (digest := self._digest())

        def take_first(model: Model) -> None:
            if self.jobs.running.get("train") is job:
                self._refining, job.title = job, "Learning from the other images"
                self._adopt(model)

        def work(progress: Progress) -> Model:
            def on_model(model: Model) -> None:
                self.jobs.post(partial(take_first, model))

            model = train(self.project, method=method, progress=progress, on_model=on_model, **settings)
            progress("Keeping the model", 1.0)
            _keep(self.project, model, digest)
            return model

        count = self.n_accepted
        self.jobs.start("train", work, self._adopt, f"Learning from {count} case{'s' * (count != 1)}")
        job = self.jobs.running["train"]

    def load(self, path: Path) -> None:
        """Use a saved model. It stays until the user trains or turns learning back on."""

        def work(_: Progress) -> Model:
            model, own = load_model(path), self.project.template
            if self.project.described(self.project.case_ids[0]).ndim != model.ndim:
                raise InputError(f"{path}: outlines {'volumes' if model.ndim == 3 else 'planes'}, unlike this project")
            if own is None:
                self.project.set_template(own := model.template)
            if not own.same_landmarks(model.template):
                raise InputError(f"{path}: its parts, names or counts are not this project's")
            _keep(self.project, model := replace(model, template=own), "")
            return model

        self._tried = ""
        self.jobs.start("train", work, lambda model: self._adopt(model, borrowed=True), "Loading the model")

    def save(self, path: Path) -> None:
        if (model := self.model) is None:
            raise InputError("there is no model yet: accept a case and let it learn")
        self.jobs.start("save", lambda _: save_model(model, path), lambda _: self.jobs.tell(f"Saved {path}"), "Saving")

    def known_shapes(self) -> list[Known]:
        """Shapes for a drawn surface to correspond with: the project's, or else the model's mean."""
        shapes = reference_shapes(self.project)
        if not shapes and (model := self.model):
            return [(model.shape_model.placed_mean, None, None)]
        return [(shape, case.search_size, case.direction) for case, shape in shapes.items()]

    def follow_rename(self, before: Model | None) -> None:
        """Keep the model that served before a part was renamed."""
        if before is not None and self.project.template is not None:
            model = self._model = replace(before, template=self.project.template)
            if self.borrowed:
                self.jobs.start("train", lambda _: _keep(self.project, model, ""), bool)

    def _adopt(self, model: Model, borrowed: bool = False) -> None:
        self.n_adopted += model is not self._model
        self._model, self.borrowed, self.learning = model, borrowed, self.learning and not borrowed
        self.adopted.emit()
        self.retrain_if_changed()

    def _digest(self) -> str:
        revisions = (one.revision for one in self.cases.main.values() if one.status in ("accepted", "absent"))
        judged = sorted(self.cases.first_revisions.get(revision, revision) for revision in revisions)
        template = self.project.template
        return hashlib.sha256(repr((template and template.parts, judged)).encode()).hexdigest()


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
