"""The front that outlines any image with a model, without a project."""

from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Click, Fit, Start
from napari_asm.editing import guidance
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.editor import Editor, working_status
from napari_asm.editing.drafts.history import Change, History
from napari_asm.editing.front import Front
from napari_asm.editing.outliner import Outliner
from napari_asm.editing.project.loose_outlines import add_outlines, save_outlines
from napari_asm.editing.view import OpenImage, View
from napari_asm.io.model.file import load_model
from napari_asm.workflows.propose import proposal_of


class Segmenter(Front, Outliner):
    """A model on one image at a time. What was drawn on an earlier image stays in the view as the user's own.

    With no view it still searches and corrects: `open` an image, `segment`, `jobs.settle()`, and read `drafts`.
    """

    def __init__(self, view: View | None = None) -> None:
        Front.__init__(self, view)
        Outliner.__init__(self, self.view, self.jobs, Editor())
        self.model_name = ""
        self._model: Model | None = None
        self._keys = map(str, count())
        self._relay(self)

    @property
    def outliner(self) -> Outliner:
        return self

    @property
    def model(self) -> Model | None:
        return self._model

    @property
    def drafts(self) -> list[Draft]:
        """The finished outline of every object, in the order in which they were found."""
        drafts = sorted(self._specimens.items(), key=lambda item: int(item[0] or 0))
        return [draft.under(self.editor.draft.template) for _, draft in drafts if not draft.problem]

    @property
    def has_result(self) -> bool:
        return self.image is not None and bool(self.drafts)

    @property
    def hint(self) -> str:
        if self._model is None:
            return "Choose a model. The Workbench trains and saves one."
        return "Choose an image, and press Segment." if self.image is None else super().hint

    def load(self, path: Path) -> None:
        def work(progress: Progress) -> Model:
            model = load_model(path)
            self.view.warm_up(progress)
            return model

        self.jobs.start("load", work, partial(self.use, name=path.name), "Loading the model")

    def use(self, model: Model, name: str) -> None:
        self.close()
        self._model, self.model_name = model, name

    def close(self) -> None:
        """Let go of the image, and leave its outline to the user: as labels if it is a surface, or one of several."""
        self.leave()
        self.render()
        as_labels = self.image is not None and self.has_result and (self.image.is_volume or len(self.drafts) > 1)
        if as_labels:
            self._show_labels(self.drafts)
        self.view.clear(keep=self.has_result and not as_labels)
        self.canvas.image, self._to_build = None, []
        self.jobs.touch()

    def open(self, image: OpenImage) -> None:
        """Work on this image from now on. If it is the open one, its outline and pins stay."""
        model = self.require_model()
        if image is self.image and not self.problem:
            return
        if image.ndim != model.ndim:
            raise InputError(f"{image.name}: this model outlines {'volumes' if model.ndim == 3 else 'planes'}")
        if image is not self.image:
            self.close()
            self.editor.history = History()
            self._set_specimens({(key := next(self._keys)): Draft.blank(model.template)}, key)
        self._show_image(image, bool)
        while self._to_build:
            self._to_build.pop(0)()

    def segment(self, image: OpenImage | None = None, start: Start | None = None) -> None:
        """Search an image, by default the open one. A model that learnt from images of several objects finds all."""
        if image is not None:
            self.open(image)
        self.prepare_for_edit()
        model, shown = self.require_model(), self.canvas.sight.image
        if not model.several or start is not None or self.has_result:
            self.search(start)
            return

        def work(_: Progress) -> list[Fit]:
            return model.fit_all(np.asarray(shown.pixels), shown.search_size, direction=shown.direction)

        self.jobs.start("search", work, self._found, "Searching")

    def open_specimen(self, key: str) -> None:
        self._set_specimens(self._specimens, key)

    def add_specimen(self, at: Array) -> None:
        model, image = self.require_model(), self.canvas.sight.image

        def work(_: Progress) -> list[Fit]:
            pixels, start = np.asarray(image.pixels), Click(tuple(at))
            return [model.fit(pixels, image.search_size, start=start, direction=image.direction)]

        self.jobs.start("search", work, self._found, "Searching")

    def remove_specimen(self, key: str) -> None:
        self._exchange({key: self._specimens[key]}, {})

    def save(self, folder: Path, format_name: str) -> None:
        """Write the outlines in one of the annotation formats, and a table of their measurements."""
        work = partial(save_outlines, *self._result(), folder, format_name)
        self.jobs.start("save", work, self.jobs.tell, "Saving")

    def add_to_project(self, folder: Path) -> None:
        """Add the image and its outlines, accepted, to a project, which is made if it is new."""
        work = partial(add_outlines, *self._result(), folder)
        self.jobs.start("save", work, self.jobs.tell, "Adding")

    @property
    def _specimens(self) -> dict[str, Draft]:
        return {**self.canvas.others, self.editor.key: self.editor.draft}

    def _next_step(self) -> str:
        draft = self.editor.draft
        if draft.is_blank:
            return "Press Segment."
        step = guidance.drawing_step(draft, self.part, is_volume=self.canvas.sight.image.is_volume, is_defining=False)
        return step or guidance.checking_step(draft, "then save it.")

    def _result(self) -> tuple[OpenImage, list[Draft]]:
        self.drawing.finish()
        if self.image is None or not self.drafts:
            raise InputError("segment an image first")
        if unfinished := [one.problem for one in self._specimens.values() if one.problem and not one.is_blank]:
            raise InputError(f"Not saved: {unfinished[0]}")
        return self.image, self.drafts

    def _found(self, fits: Sequence[Fit]) -> None:
        if not fits:
            raise InputError("no object was found; click one with Start at")
        self._exchange({}, {next(self._keys): Draft(fit.template, proposal_of(fit)) for fit in fits})

    def _exchange(self, removed: dict[str, Draft], added: dict[str, Draft]) -> None:
        """Remove and add specimens as one step to undo."""

        def swap(out: dict[str, Draft], into: dict[str, Draft]) -> None:
            out.update({key: self._specimens.get(key, draft) for key, draft in out.items()})
            kept = {key: draft for key, draft in self._specimens.items() if key not in out and not draft.is_blank}
            drafts = into | kept or {next(self._keys): Draft.blank(self.editor.draft.template)}
            self._set_specimens(drafts, next(iter(drafts)))

        self.editor.history.record(Change("", partial(swap, added, removed), partial(swap, removed, added)))
        swap(removed, added)

    def _set_specimens(self, drafts: dict[str, Draft], key: str) -> None:
        self.leave()
        editor, draft = self.editor, drafts[key]
        draft = draft.under(editor.draft.template) if draft.template == editor.draft.template else draft
        editor.key, editor.draft, editor.status = key, draft, working_status(draft)
        self.canvas.others = {other: draft for other, draft in drafts.items() if other != key}
        if draft.is_fitted and self._model and self.image:
            self.corrector.prepare(self._model, self.image)
