"""Training, saving and loading the model, and looking inside it."""

from functools import partial
from types import ModuleType

from qtpy.QtWidgets import QFormLayout, QSlider

from napari_asm.core.methods import DEFAULT_METHOD, METHODS
from napari_asm.core.search.model import Model
from napari_asm.gui.docks.plots import PlotWindow, load_figures
from napari_asm.gui.docks.settings_form import SettingsForm
from napari_asm.gui.docks.tab import Tab
from napari_asm.gui.docks.widgets import (
    MODEL_FILES,
    ask_file,
    ask_new_name,
    check_box,
    choice,
    column,
    label,
    offer,
    panel,
    row,
    slider,
)
from napari_asm.gui.mode_preview import show_modes
from napari_asm.gui.session import Session
from napari_asm.gui.workbench import Workbench

TICKS = 20
"""Slider positions to one standard deviation."""


class ModelTab(Tab):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.about = label(wrap=True)
        self.method = choice(METHODS, "cascade is the most accurate; the other two are the papers' methods.")
        self.method.textActivated.connect(lambda method: self._show_form(SettingsForm(method, {})))
        self.form: SettingsForm | None = None
        self.form_place, self.modes = column(), QFormLayout()
        self.sliders: list[QSlider] = []
        tip = "Retrain in the background whenever the accepted cases change."
        self.learning = check_box("Keep learning", tip, lambda on: bench.act(partial(_set_learning, on=on)))
        self.train = self.button("Train", "Train on the accepted cases with this method.", self._train)
        self.save = self.button("Save…", "Save the model as one file.", self._save)
        load = self.button("Load…", "Use a saved model in this project.", self._load)
        self.landmark = choice(tip="A landmark to look at.")
        self.landmark.activated.connect(lambda _: bench.act(self._show_appearance))
        look = self.button("Look", "Plot this landmark's mean profile or its selected features.", self._show_appearance)
        self.plot: PlotWindow | None = None
        self.appearance = panel(row(label("Landmark"), self.landmark, look))
        self.explore = panel(
            column(self.appearance, label("Shape modes, from -3 to 3 standard deviations"), self.modes)
        )
        self._session: Session | None = None
        self._model: Model | None = None
        top = row(label("Method"), self.method, self.learning)
        self.setLayout(column(self.about, top, self.form_place, row(self.train, self.save, load), self.explore, None))

    def refresh(self, session: Session) -> None:
        teacher, model = session.teacher, session.teacher.model
        if session is not self._session or (self._model is None and model is not None and self._is_unchanged()):
            self._session = session
            self.method.setCurrentText(teacher.method)
            self._show_form(SettingsForm(teacher.method, teacher.settings))
        if model is not self._model:
            self._model = model
            self._show_model(model)
        self.learning.setChecked(teacher.learning)
        self.train.setEnabled(session.cases.counts["accepted"] > 0)
        self.save.setEnabled(model is not None)
        self.explore.setVisible(model is not None)
        self.about.setText(
            f"Model: {model.method}. Cases: {model.n_cases}. Shape modes: {model.shape_model.n_modes}."
            if model
            else "No model yet. Training starts when you accept a case."
        )

    def _is_unchanged(self) -> bool:
        return self.form is None or (self.form.method == DEFAULT_METHOD and not self.form.values)

    def _show_form(self, form: SettingsForm) -> None:
        if self.form is not None:
            self.form.hide()
            self.form.deleteLater()
        self.form = form
        self.form_place.addWidget(form)

    def _show_model(self, model: Model | None) -> None:
        while self.modes.rowCount():
            self.modes.removeRow(0)
        self.sliders = []
        if model is not None:
            shapes = model.shape_model
            for number, variance in enumerate(shapes.variances, 1):
                self.sliders.append(slider(-3 * TICKS, 3 * TICKS, lambda _: self.bench.act(self._show_shape)))
                self.modes.addRow(f"{number}: {variance / shapes.total_variance:.1%}", self.sliders[-1])
            self.appearance.setVisible(any(hasattr(stage, "learned") for stage in model.stages))
            offer(self.landmark, model.template.landmark_names)

    def _show_shape(self, session: Session, landmark: int | None = None) -> None:
        show_modes(session, [widget.sliderPosition() / TICKS for widget in self.sliders], landmark)

    def _show_appearance(self, session: Session) -> None:
        model, landmark = session.teacher.require_model(), self.landmark.currentIndex()
        self._show_shape(session, landmark)

        def show(figures: ModuleType) -> None:
            self.plot = self.plot or PlotWindow(self)
            self.plot.show_figures({"Appearance": partial(figures.appearance_figure, model, landmark)})

        session.jobs.start("plot", lambda _: load_figures(), show, "Plotting")

    def _train(self, session: Session) -> None:
        assert self.form is not None
        session.teacher.train(self.form.method, self.form.values)

    def _save(self, session: Session) -> None:
        suggestion = session.project.path.with_name(f"{session.project.path.name}.asm")
        if path := ask_new_name(self, "Save the model", suggestion, MODEL_FILES):
            session.teacher.save(path)

    def _load(self, session: Session) -> None:
        if path := ask_file(self, "Load a model", MODEL_FILES):
            session.teacher.load(path)


def _set_learning(session: Session, on: bool) -> None:
    session.teacher.learning = on
    session.teacher.catch_up()
