"""The Segment dock: a model, an image layer, and the search on screen."""

from collections.abc import Callable

from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtWidgets import QFormLayout, QWidget

from napari_asm.core.errors import InputError
from napari_asm.gui.docks.job_bar import JobBar
from napari_asm.gui.docks.player_bar import PlayerBar
from napari_asm.gui.docks.timers import keep_refreshing, keep_ticking
from napari_asm.gui.docks.widgets import MODEL_FILES, ask_file, button, choice, column, label, offer, row
from napari_asm.gui.segmenter import Segmenter
from napari_asm.gui.viewer.layer_cases import users_images


class SegmentDock(QWidget):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self.segmenter = Segmenter.of(napari_viewer)
        attempt = self.segmenter.jobs.attempt
        self.hint, self.images = label(wrap=True), choice(tip="The plane on screen is segmented.")
        self.model = button("", "Choose a model file, or drop one on the viewer.", self._choose_model)
        self.segment = button("Segment", "Find the object and play the search.", self._on_layer(self.segmenter.segment))
        tip = "Then click the object, or drag a box around it."
        self.start = button("Start at…", tip, self._on_layer(self._toggle_pointing), checkable=True)
        self.labels = button("Labels", "Add the result as a Labels layer.", lambda: attempt(self.segmenter.add_labels))
        self.player = PlayerBar(lambda action: attempt(lambda: action(self.segmenter.player)))
        self.job_bar, form = JobBar(self.segmenter.jobs), QFormLayout()
        form.addRow("Model", self.model)
        form.addRow("Image", self.images)
        actions = row(self.segment, self.start, self.labels)
        self.setLayout(column(self.hint, form, actions, self.player, self.job_bar, None))
        self.layout().setContentsMargins(6, 6, 6, 6)
        self.setMinimumWidth(300)
        keep_ticking(self.segmenter.tick)
        keep_refreshing(self)

    def refresh(self) -> None:
        segmenter = self.segmenter
        offer(self.images, [layer.name for layer in reversed(users_images(segmenter.viewer))])
        self.model.setText(segmenter.model_name[:32].replace("&", "&&") or "Choose…")
        for widget in (self.segment, self.start):
            widget.setEnabled(segmenter.model is not None and self.images.count() > 0)
        self.start.setChecked(segmenter.pointing_at is not None)
        self.labels.setEnabled(segmenter.player.recording is not None)
        self.hint.setText(self._next_step())
        self.player.refresh(segmenter.player)
        self.job_bar.refresh()

    def _next_step(self) -> str:
        if self.segmenter.model is None:
            return "Choose a model. The Workbench trains and saves one."
        if not self.images.count():
            return "Open an image."
        return "Click the object, or drag a box around it." if self.segmenter.pointing_at else "Press Segment."

    def _choose_model(self) -> None:
        if path := ask_file(self, "Choose a model", MODEL_FILES):
            self.segmenter.jobs.attempt(lambda: self.segmenter.load(path))

    def _toggle_pointing(self, layer: Image) -> None:
        self.segmenter.point_at(None if self.segmenter.pointing_at else layer)

    def _on_layer(self, action: Callable[[Image], None]) -> Callable[[], None]:
        def run() -> None:
            if (name := self.images.currentText()) not in self.segmenter.viewer.layers:
                raise InputError("choose an image layer")
            action(self.segmenter.viewer.layers[name])

        return lambda: self.segmenter.jobs.attempt(run)
