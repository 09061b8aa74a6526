"""The requests that the engine takes, on the Segment dock's own controllers."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.shapes.pins import Pin
from napari_asm.editing.canvas.corrector import valid_pins
from napari_asm.editing.segmenter import Segmenter
from napari_asm.editing.view import OpenImage
from napari_asm.engine.state import describe_model, describe_result
from napari_asm.io.images.read import ImageFile, read_image
from napari_asm.io.model.file import load_model, save_model

MODEL_NAME = "trained-in-slicer.asm"
"""The file in a project that training writes, and replaces."""


class EngineFront:
    """One model and one image at a time. Files that come with a request are temporary, and are deleted once read."""

    def __init__(self) -> None:
        self.segmenter = Segmenter()
        self.jobs = self.segmenter.jobs
        self._model_path: Path | None = None
        self._image_key: str | None = None
        self._has_news = True
        self._sent: dict[str, object] = {}
        for signal in (self.segmenter.changed, self.segmenter.measured, self.segmenter.played, self.jobs.changed):
            signal.connect(self._note_change)

    def news(self) -> dict[str, Any] | None:
        """The state, if it has changed since the last call. The model and the result are left out if they have not."""
        if not self._has_news:
            return None
        self._has_news, jobs, segmenter = False, self.jobs, self.segmenter
        job = next((job for job in jobs.running.values() if job.title), None)
        state: dict[str, Any] = {
            "notice": jobs.notice,
            "failed": jobs.failed,
            "busy": bool(jobs.running) or segmenter.player.showing,
            "job": job and {"title": job.title, "fraction": job.fraction},
            "can_undo": segmenter.editor.can_undo,
        }
        if self._changed("model", segmenter.model):
            state["model"] = segmenter.model and describe_model(segmenter.model, str(self._model_path))
        canvas, player = segmenter.canvas, segmenter.player
        shown = canvas.draft, canvas.others, canvas.is_moving, player.showing and player.position
        if self._changed("result", shown) and segmenter.image is not None:
            state["result"] = {"image": self._image_key, "specimens": describe_result(segmenter)}
        return state

    def load(self, path: str) -> None:
        """Use a saved model."""
        self._use(Path(path), load_model(path))

    def segment(self, key: str, name: str, path: str | None) -> None:
        """Search the image in a file, or with no `path` the open one again, and play the search."""
        image = None
        if path is not None:
            file, is_volume = _take(path), self.segmenter.require_model().ndim == 3
            info = file.info
            if is_volume and not info.is_volume:
                raise InputError(f"{name}: is one plane, and this model outlines volumes")
            if is_volume:
                image = OpenImage(name, file.volume(), info.voxel_size, info.unit, info.volume_direction, is_volume)
            else:
                image = OpenImage(name, file.plane(info.plane_at(0)), info.pixel_size, info.unit, info.direction)
            self._image_key = key
        elif key != self._image_key:
            raise InputError(f"{name}: is no longer open; press Segment again")
        self.segmenter.segment(image)

    def pin(self, specimen: str, position: Sequence[float], landmark: int | None, final: bool) -> None:
        """Refit through one more pin, on a landmark or on the nearest border. Until `final`, it only follows a drag."""
        segmenter = self._editing(specimen)
        draft = segmenter.editor.draft
        name = None if landmark is None else segmenter.require_model().template.landmark_names[landmark]
        held = np.nan if landmark is None else draft.shape[landmark]
        others = [pin for pin in valid_pins(draft) if not np.allclose(pin.position, held, rtol=0, atol=1e-3)]
        refitted = segmenter.corrector.refit(draft, [*others, Pin(tuple(position), name)])
        if final:
            segmenter.canvas.rest()
            segmenter.editor.commit(refitted)
        else:
            segmenter.canvas.hold(refitted)

    def undo(self) -> None:
        """Take back the last drag or search."""
        self.segmenter.undo()

    def cancel(self) -> None:
        """Stop every job, and skip to the end of a search that is playing."""
        self.jobs.cancel(*self.jobs.running)
        self.segmenter.player.finish()

    def add_example(self, project: str, name: str, path: str, slice_axis: int | None, **outlines: Any) -> None:
        """Add an image to a project with its `labels` file, their `names`, and its `markups` file."""
        from napari_asm.engine.examples import add_example

        work = partial(add_example, Path(project), name, _take(path), slice_axis, **outlines)
        self.jobs.start(f"add {path}", work, lambda text: self.jobs.tell(text), "Adding the example")

    def train(self, project: str) -> None:
        """Train on a project, save the model in it, and use that."""
        path = Path(project, MODEL_NAME)

        def work(progress: Progress) -> Model:
            from napari_asm.workflows.train import train

            save_model(model := train(project, progress=progress), path)
            return model

        def done(model: Model) -> None:
            self._use(path, model)
            self.jobs.tell(f"Trained, and saved as {path}")

        self.jobs.start("train", work, done, "Training")

    def _use(self, path: Path, model: Model) -> None:
        self._model_path, self._image_key = path, None
        self.segmenter.use(model, path.name)

    def _editing(self, specimen: str) -> Segmenter:
        """The segmenter with that specimen open and ready to refit."""
        segmenter = self.segmenter
        segmenter.player.finish()
        if specimen in segmenter.canvas.others:
            segmenter.open_specimen(specimen)
        self.jobs.settle(lambda: segmenter.corrector.is_ready)
        if specimen != segmenter.editor.key or not segmenter.corrector.is_ready:
            raise InputError("that outline is no longer open; press Segment again")
        return segmenter

    def _changed(self, what: str, value: object) -> bool:
        changed, self._sent[what] = self._sent.get(what) != value, value
        return changed

    def _note_change(self) -> None:
        self._has_news = True


def _take(path: str) -> ImageFile:
    try:
        return read_image(path)
    finally:
        Path(path).unlink(missing_ok=True)
