"""The Segment dock: a model, an image layer, and a result to correct, measure and save."""

from pathlib import Path

from magicgui.widgets import ComboBox
from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFormLayout

from napari_asm.gui.docks.kit.forms import MODEL_FILES, ask_file, folder_field, given_path
from napari_asm.gui.docks.kit.panel import Dock
from napari_asm.gui.docks.kit.widgets import Text, button, column, frame, label, literal, row
from napari_asm.gui.docks.panels.measurements import Measurements
from napari_asm.gui.docks.panels.player_bar import PlayerBar
from napari_asm.gui.docks.panels.status_line import StatusLine
from napari_asm.gui.docks.panels.tool_bar import ToolBar, VolumeBar
from napari_asm.gui.docks.panels.verdict import Verdict
from napari_asm.gui.docks.workbench.project_menu import format_field
from napari_asm.gui.viewer.fronts import segmenter_of
from napari_asm.gui.viewer.layer_cases import image_to_segment, users_images


class SegmentDock(Dock):
    """Segmenting any image layer with a saved model, without a project."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        segmenter = self.segmenter = segmenter_of(napari_viewer)
        super().__init__(segmenter, napari_viewer)
        self.model = button("", "Choose a model file, or drop one on the viewer.", self._choose_model, "field")
        self.images = ComboBox(choices=lambda _: [(one.name, one) for one in users_images(napari_viewer)])
        self._choose_image_in_sight()
        self.images.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.hint, self.verdict, self.status = Text(lines=3), Verdict(), StatusLine(segmenter)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.segment = button("Segment", "Find the object in the image on screen.", self._segment, "primary")
        self.start = button("Start at…", "Then click the object, or drag a box around it.", self._start)
        self.start.setCheckable(True)
        self.measurements = Measurements(segmenter)
        self.save = button("Save…", "Write the outline and its measurements.", self._ask_save)
        self.add = button("Add to a project…", "Make it an example to learn from.", self._ask_project)
        form = QFormLayout()
        form.addRow(label("Model"), self.model)
        form.addRow(label("Image"), self.images.native)
        tools = ToolBar(segmenter, ["edit", "move", "specimen"], ["contrast"], ["undo", "redo"])
        self.directions = VolumeBar(segmenter)
        actions = row(self.segment, self.start, grow=self.segment)
        outputs = row(self.save, self.add, self.command_button("labels", "layers", "raised"), grow=self.add)
        card = frame("card", column(self.measurements))
        parts = form, actions, self.hint, row(tools, None), self.directions, self.verdict, card, outputs
        self.setLayout(column(*parts, label("The search", "heading"), PlayerBar(segmenter), None, self.status, gap=8))
        self.layout().setContentsMargins(4, 6, 8, 0)

    def reset_choices(self) -> None:
        """List the image layers again, and choose a new one if it is in sight. napari calls this when they change."""
        before = len(self.images.choices)
        self.images.reset_choices()
        if len(self.images.choices) > before:
            self._choose_image_in_sight()
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        segmenter = self.segmenter
        name = self.fontMetrics().elidedText(segmenter.model_name, Qt.TextElideMode.ElideMiddle, 240)
        self.model.setText(literal(name) or "Choose…")
        for widget in (self.segment, self.start):
            widget.setEnabled(segmenter.model is not None and len(self.images.choices) > 0)
        self.directions.setVisible(segmenter.model is not None and segmenter.model.ndim == 3)
        self.start.setChecked(segmenter.tools.tool == "start")
        self.hint.say(segmenter.hint)
        self.save.setEnabled(segmenter.has_result)
        self.add.setEnabled(segmenter.has_result)
        self.verdict.say("review" if segmenter.reasons else segmenter.editor.status, segmenter.confidence, [])

    def _choose_image_in_sight(self) -> None:
        if visible := [layer for layer in users_images(self.viewer) if layer.visible]:
            self.images.value = visible[-1]

    def _choose_model(self) -> None:
        if path := ask_file(self, "Choose a model", MODEL_FILES):
            self.segmenter.act(lambda segmenter: segmenter.load(path))

    def _segment(self) -> None:
        self.segmenter.act(lambda segmenter: segmenter.segment(image_to_segment(segmenter, self.images.value)))

    def _start(self) -> None:
        self.segmenter.act(lambda segmenter: segmenter.open(image_to_segment(segmenter, self.images.value)))
        if not self.segmenter.jobs.failed:
            self.segmenter.run("start")

    def _ask_save(self) -> None:
        def save(kind: str, folder: Path | None) -> None:
            self.segmenter.save(given_path(folder, "a folder"), kind)

        fields = (
            format_field(self.segmenter.require_model().ndim),
            folder_field("folder", "Into", Path("results").resolve()),
        )
        self.ask("Save the result", "Save", fields, save, about="The outline, with a table of its measurements.")

    def _ask_project(self) -> None:
        def add(folder: Path | None) -> None:
            self.segmenter.add_to_project(given_path(folder, "the project's folder"))

        about = "The image and its outline become an accepted case. A new folder becomes a new project."
        self.ask("Add to a project", "Add", [folder_field("folder", "Project")], add, about=about)
