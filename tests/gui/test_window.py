"""A real window, with real mouse and key events. These need a display: run them under `xvfb-run`."""

import gc
import threading

import numpy as np
import pytest
from npe2 import PluginManager, PluginManifest
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtCore import Qt
from qtpy.QtGui import QAction
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog, QLabel, QPlainTextEdit

from napari_asm.core.methods import METHODS
from napari_asm.editing import background_training as teacher
from napari_asm.gui.docks.import_dialog import ImportDialog
from napari_asm.gui.docks.settings_form import SettingsForm
from napari_asm.gui.plugin.launch import open_window
from napari_asm.gui.viewer import colours
from napari_asm.io.model.file import load_model, save_model
from napari_asm.io.project.store import open_project
from tests.support.window import CONTROL, LEFT, SCREEN, SHIFT, Window, pause, wait_until


@pytest.fixture
def window(make_napari_viewer):
    viewer = make_napari_viewer(show=True)
    if "napari-asm" not in PluginManager.instance():
        PluginManager.instance().register(PluginManifest.from_distribution("napari-asm"))
    window = Window(viewer)
    yield window
    window.settle()
    window.bench.close()


@pytest.fixture
def answers(monkeypatch):
    """The paths that the file dialogs will return, in order."""
    paths = []
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(paths.pop(0)))
    for name in ("getOpenFileName", "getSaveFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(paths.pop(0)), ""))
    return paths


def opened(window, folder):
    window.bench.open(folder)
    window.settle()
    return window.session


def click_row(view, row):
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.model().index(row, 0)).center())


def test_from_an_empty_project_to_a_corrected_case_and_back(window, answers, empty_folder, sample, tmp_path):
    folder, truth = tmp_path / "outlines", sample.shapes[0]
    answers += [empty_folder / "images", folder]
    window.press("New from a folder of images…")
    window.settle()
    window.press("Path")
    for number, point in enumerate(truth[:32:2]):
        window.click(point)
        if number == 6:
            [so_far] = open_project(folder).case("bone_000").annotation.outlines.values()
            assert_allclose(so_far.contour, truth[:14:2], atol=0.5)
    window.key("Return")
    window.click(truth[14] + 1)
    window.press("Lasso")
    window.drag(truth[32:])
    for landmark in (32, 40):
        window.click(truth[landmark])
    window.key("Delete")
    parts = open_project(folder).template.parts
    assert [(part.kind, len(part.fixed)) for part in parts] == [("open", 3), ("closed", 2)]

    window.key("Return")
    window.settle()
    session = window.session
    assert session.teacher.model.n_cases == 1
    assert (session.editor.case.id, session.editor.case.status) == ("bone_001", "proposed")

    window.key("W")
    wait_until(lambda: session.player.position > 0 and session.player.playing)
    assert window.viewer.layers["search"].visible
    window.key("Escape")
    proposal, centre = session.editor.draft.shape, window.viewer.scene.camera.center
    window.drag(np.linspace(proposal[0], proposal[0] + (6, -6), 4))
    pinned = session.editor.draft.shape
    assert_allclose(pinned[0], proposal[0] + (6, -6), atol=0.5)
    assert window.viewer.scene.camera.center == centre
    window.key("Z", CONTROL)
    assert_array_equal(session.editor.draft.shape, proposal)
    window.key("Z", CONTROL | SHIFT)
    window.key("Return")
    window.settle()

    window.bench.close()
    assert not window.viewer.layers
    window.viewer.open(folder, plugin="napari-asm")
    window.settle()
    window.key("PageDown")
    window.settle()
    assert window.session.cases.counts["accepted"] == window.session.teacher.model.n_cases == 2
    assert_allclose(np.concatenate(window.viewer.layers["outline"].data), pinned, atol=1e-3)
    assert not window.bench.jobs.notice


def test_the_launched_window_puts_the_outline_on_the_screen_however_often_it_is_reopened(window, folder):
    launched = Window(open_window())
    gc.unfreeze()
    for _ in range(3):
        launched.bench.close()
        pause(0.1)
        opened(launched, folder)
    pause(0.2)
    main, shape = launched.dock.window(), launched.session.editor.draft.shape
    screen = main.screen().grabWindow(main.winId()).toImage()
    spot = launched.canvas.mapTo(main, launched.on_screen(shape[:2].mean(axis=0)))
    nearby = {screen.pixelColor(spot.x() + step, spot.y()).name() for step in range(-2, 3)}
    launched.viewer.close()
    assert colours.ACCEPTED[:7] in nearby


def test_every_tab_fits_a_small_screen_and_names_stay_text(window, folder):
    session = opened(window, folder)
    window.show_tab("Template").table.item(0, 1).setText("<h1>x")
    window.key("K")
    window.settle()
    window.press("Clear")
    session.drawing.view.shapes_layer().add(np.array([[9, 9], [50, 50], [90, 20]]), shape_type="path")
    window.settle()
    assert "<h1>x" in window.dock.step.hint.text() and window.dock.step.thumbnail.isVisible()
    assert all(
        w.textFormat() == Qt.TextFormat.PlainText for w in window.dock.findChildren(QLabel) if "<h1>" in w.text()
    )
    for name in window.dock.pages:
        page = window.show_tab(name)
        pause(0.05)
        assert page.minimumSizeHint().width() <= page.parent().width()
        assert (window.dock.window().width(), window.dock.window().height()) == SCREEN


def test_closing_the_dock_during_training_loses_nothing(window, folder, monkeypatch):
    session, go, train = opened(window, folder), threading.Event(), teacher.train
    monkeypatch.setattr(teacher, "train", lambda *args, **options: go.wait(60) and train(*args, **options))
    window.show_tab("Model").form.fields["n_levels"].setText("2")
    window.press("Train")
    window.viewer.window.remove_dock_widget(window.dock)
    del window.dock
    gc.collect()
    go.set()
    wait_until(lambda: session.teacher.model.settings["n_levels"] == 2)
    window.__init__(window.viewer)
    assert window.session is session and load_model(folder / "workbench" / "model.asm").settings["n_levels"] == 2


def test_the_enter_that_ends_typing_does_not_accept(window, folder):
    session = opened(window, folder)
    session.open("bone_007")
    window.settle()
    field = window.show_tab("Model").form.fields["n_levels"]
    field.setFocus()
    QTest.keyClick(field, Qt.Key.Key_Return)
    assert session.editor.case.status == "proposed"
    session.teacher.learning = False
    window.key("Return")
    assert session.project.case("bone_007").status == "accepted"


def test_cancel_stops_a_job(window):
    def endless(progress):
        while not threading.Event().wait(0.01):
            progress("Working", 0.5)

    window.bench.jobs.start("train", endless, pytest.fail, "Training")
    wait_until(lambda: "s left" in window.dock.job_bar.title.text())
    window.press("Cancel")
    wait_until(lambda: window.bench.jobs.idle, timeout=30)


def test_results_open_their_case(window, folder):
    session, tab = opened(window, folder), window.show_tab("Results")
    tab.scheme.setCurrentText("Hold out 30 %")
    window.press("Evaluate")
    window.settle()
    assert tab.evaluation.report.exists()
    click_row(tab.table, 1)
    window.settle()
    assert session.editor.case.id == tab.evaluation.case_rows()[1]["case"]

    window.press("Analyse shapes")
    window.settle()
    canvas, number = tab.plot.canvas, next(n for n in (3, 4) if tab.analysis.names[n] != session.editor.case.id)
    canvas.draw()
    x, y = canvas.figure.axes[0].transData.transform(tab.analysis.scores[number, :2])
    QTest.mouseClick(canvas, LEFT, pos=type(canvas.pos())(round(x), round(canvas.height() - y)))
    window.settle()
    assert set(tab.analysis.groups) == {"upright", "bent"} and session.editor.case.id == tab.analysis.names[number]

    model_tab = window.show_tab("Model")
    window.press("Look")
    window.settle()
    assert model_tab.plot.isVisible() and model_tab.plot.canvas.figure.axes[0].lines
    click_row(window.show_tab("Cases").view, 8)
    window.settle()
    assert session.editor.case.id == "bone_008"


def test_export_and_import_through_the_menu(window, answers, folder, tmp_path, monkeypatch):
    def fill_in(dialog):
        dialog.images.setText(f' "{folder / "images"}" ')
        dialog.annotations.setText(str(tmp_path / "out"))
        dialog.observer.setText("second")
        dialog.kinds["open"].setText("bone, ")
        return dialog.ok.isEnabled()

    def choose(text):
        next(a for a in window.dock.menu.findChildren(QAction) if a.text() == text).trigger()
        window.settle()

    opened(window, folder)
    answers.append(tmp_path / "out")
    monkeypatch.setattr(ImportDialog, "exec", fill_in)
    choose("3D Slicer markups…")
    choose("Import annotations…")
    project = open_project(folder)
    first, second = (project.case("bone_002").annotations[who].shape(project.template) for who in ("main", "second"))
    assert_allclose(second, first, atol=1e-3)
    assert "6" in window.dock.findChild(QPlainTextEdit).toPlainText()


def test_a_dropped_model_segments_a_sample(window, model, tmp_path):
    viewer = window.viewer
    save_model(model, tmp_path / "bones.asm")
    image, truth = viewer.open_sample("napari-asm", "bones")
    viewer.dims.set_point(0, 2)
    viewer.open(tmp_path / "bones.asm", plugin="napari-asm")
    dock = viewer.window.add_plugin_dock_widget("napari-asm", "Segment")[1]
    wait_until(dock.segment.isEnabled)
    dock.segment.click()
    wait_until(
        lambda: dock.segmenter.result and dock.segmenter.result[-1].visible and not dock.segmenter.player.showing
    )
    assert_allclose(dock.segmenter.result[0].data[:, 1:], model.fit(image.data[2]).landmarks)
    assert len(truth.data) == model.template.n_landmarks * len(image.data)


@pytest.mark.parametrize("method", METHODS)
def test_the_form_has_every_setting_with_its_symbol_and_tooltip(method, qtbot):
    qtbot.addWidget(form := SettingsForm(method, {}))
    captions = " ".join(label.text() for label in form.findChildren(QLabel))
    for name, field in METHODS[method].settings.model_fields.items():
        assert form.fields[name].toolTip() and (field.title or "").lower() in captions.lower()
    assert not form.fold.isExpanded() and form.values == {}


def test_a_preset_fills_only_what_the_user_has_not_set(qtbot):
    qtbot.addWidget(form := SettingsForm("profiles", {}))
    form.fields["max_deviations"].setText("2.5")
    form.fields["preset"].textActivated.emit("behiels")
    assert form.values == {"max_deviations": "2.5", "preset": "behiels"}
    assert form.fields["search"].currentText() == "min-cost-path" and form.fields["weighted_alignment"].isChecked()
