"""The Model tab: training, saving and loading the model, and looking inside it."""

from qtpy.QtWidgets import QFormLayout, QSlider

from napari_asm.core.methods import METHODS
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.kit.forms import MODEL_FILES, ask_file, ask_new_name, choice_field, form_layout
from napari_asm.gui.docks.kit.panel import ProjectPanel
from napari_asm.gui.docks.kit.widgets import Text, button, check_box, column, holder, label, row, scrolling, slider
from napari_asm.gui.docks.kit.wording import method_title
from napari_asm.gui.docks.panels.player_bar import PlayerBar
from napari_asm.gui.docks.workbench.project_menu import beside
from napari_asm.gui.docks.workbench.settings_form import SettingsForm

TICKS = 20
"""Slider positions to one standard deviation."""
MOST_MODES = 12


class ModelTab(ProjectPanel):
    """What the model has learnt from, the last search, and a slider for each mode of its shape."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.about = Text(lines=2)
        tip = "Train again in the background whenever the accepted cases change."
        self.learning = check_box("Keep learning", tip, lambda on: bench.act(lambda s: s.trainer.set_learning(on)))
        self.train = button("Train…", "Choose the method and its settings.", self._ask_training, "small")
        self.save = button("Save…", "Save the model as one file, to use on new images.", self._save, "small")
        load = button("Load…", "Use a saved model in this project.", self._load, "small")
        self.modes, self.modes_heading = QFormLayout(), label("How the shape varies", "heading")
        self.modes.setVerticalSpacing(2)
        self.sliders: list[QSlider] = []
        actions = row(self.learning, None, self.train, self.save, load, gap=4)
        replay = label("The last search", "heading"), PlayerBar(bench)
        page = holder(column(self.about, actions, *replay, self.modes_heading, self.modes, None))
        page.layout().setContentsMargins(0, 0, 4, 0)
        self.setLayout(column(scrolling(page)))

    def refresh(self) -> None:
        trainer, shares = self.session.trainer, self.session.mode_shares[:MOST_MODES]
        self.about.say(trainer.about)
        self.learning.setChecked(trainer.learning)
        self.train.setEnabled(self.session.cases.counts["accepted"] > 0)
        self.save.setEnabled(trainer.model is not None)
        self.modes_heading.setVisible(bool(shares))
        while len(self.sliders) < len(shares):
            self.sliders.append(slider(-3 * TICKS, 3 * TICKS, lambda _: self._show_shape()))
            self.sliders[-1].setToolTip("From three standard deviations one way to three the other. Esc goes back.")
            self.modes.addRow(label(" ", "quiet"), self.sliders[-1])
        while len(self.sliders) > len(shares):
            self.modes.removeRow(self.sliders.pop())
        for number, (widget, share) in enumerate(zip(self.sliders, shares, strict=True), 1):
            self.modes.labelForField(widget).setText(f"Mode {number} ({100 * share:.0f} %)")

    def _show_shape(self) -> None:
        self.front.act(lambda session: session.show_modes([widget.sliderPosition() / TICKS for widget in self.sliders]))

    def _ask_training(self) -> None:
        trainer = self.session.trainer
        names = [name for name, method in METHODS.items() if method.ndim == self.session.case.ndim]
        method = choice_field("method", "Method", {method_title(name): name for name in names})
        if trainer.method in names:
            method.value = trainer.method
        area = scrolling(SettingsForm(method.value, trainer.settings))
        area.setMinimumSize(470, 320)
        method.changed.connect(lambda name: area.setWidget(SettingsForm(name, {})))
        body = holder(column(form_layout([method]), area))
        self.ask("Train", "Train", [method], lambda method: trainer.train(method, area.widget().values), body=body)

    def _save(self) -> None:
        if path := ask_new_name(self, "Save the model", beside(self.session, ".asm"), MODEL_FILES):
            self.front.act(lambda session: session.trainer.save(path))

    def _load(self) -> None:
        if path := ask_file(self, "Load a model", MODEL_FILES):
            self.front.act(lambda session: session.trainer.load(path))
