"""The Workbench dock in a real window, with real mouse and key events."""

import gc
import threading
from dataclasses import replace

import numpy as np
import pytest
from napari.settings import get_settings
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QLabel, QPlainTextEdit

from napari_asm.editing.canvas import colours
from napari_asm.editing.commands import COMMANDS
from napari_asm.gui.docks.kit.theme import colour
from napari_asm.io.project.store import open_project
from tests.support import patients
from tests.support.window import CONTROL, LEFT, NARROW, RIGHT, SCREEN, SHIFT, Window, pause, wait_until


def test_a_first_case_with_landmarks_is_saved_as_it_is_drawn_and_found_again(window, empty_folder, sample):
    session, truth = window.open(empty_folder), sample.shapes[0]
    window.press("Line")
    for number, point in enumerate(truth[:32:2]):
        window.click(point)
        if number == 6:
            [so_far] = open_project(empty_folder).case("bone_000").annotation.outlines.values()
            assert_allclose(so_far.contour, truth[:14:2], atol=0.5)
    window.key("Return")
    window.click(truth[14] + 1)
    window.press("Lasso")
    window.drag(truth[32:])
    for landmark in (32, 40):
        window.click(truth[landmark])
    window.key("Delete")
    parts = open_project(empty_folder).template.parts
    assert [(part.kind, len(part.fixed)) for part in parts] == [("open", 3), ("closed", 2)]

    window.double_click_cell(window.show_tab("Parts").table, 1, 1)
    window.type("ph <h1>")
    window.key("Return")
    window.double_click_cell(window.show_tab("Parts").table, 0, 2)
    window.type("9")
    window.key("Return")
    assert (session.editor.status, session.tool, session.editor.draft.parts[0].between[0]) == ("draft", "edit", 9)
    window.key("Return")
    window.stop_learning()
    assert (session.case.id, session.editor.status) == ("bone_001", "proposed")
    assert open_project(empty_folder).template.parts[0].names[1] == "ph <h1>"

    proposal = session.editor.draft.shape
    window.drag(np.linspace(proposal[0], proposal[0] + (6, -6), 4))
    pinned = session.editor.draft.shape
    window.key("Z", CONTROL)
    assert_array_equal(session.editor.draft.shape, proposal)
    window.key("Z", CONTROL | SHIFT)
    window.press("Project", "Close the project")
    assert not window.viewer.layers
    window.press(empty_folder.name)
    wait_until(lambda: window.session)
    window.stop_learning()
    assert window.session.case.id == "bone_001"
    assert_allclose(window.session.editor.draft.shape, pinned, atol=1e-3)


def test_the_outline_is_on_the_screen_however_often_the_project_is_reopened(window, folder):
    for _ in range(2):
        window.bench.close()
        window.viewer.open(folder, plugin="napari-asm")
        window.settle()
    spot = window.canvas.mapTo(window.main, window.on_screen(window.session.editor.draft.shape[:2].mean(axis=0)))

    def nearby():
        screen = window.main.screen().grabWindow(window.main.winId()).toImage()
        return {screen.pixelColor(spot.x() + step, spot.y()).name() for step in range(-2, 3)}

    wait_until(lambda: colours.part_colour(0)[:7] in nearby(), timeout=60)


def test_nothing_moves_whatever_is_said_and_all_fits_a_small_screen(window, folder):
    def places():
        pause()
        widgets = page.step.primary, page.card, page.tabs, window.button("Segment all the rest")
        return [(widget.mapTo(window.main, QPoint()), widget.size()) for widget in widgets]

    window.viewer.window.resize(*SCREEN)
    session, page = window.open(folder), window.dock.page
    before = places()
    window.bench.jobs.tell("<h1>long " * 200, failed=True)
    assert places() == before
    window.click_cell(page.tabs.widget(0).table, 7)
    window.settle()
    window.press("More for this case", "Clear")
    wait_until(page.card.example.isVisible)
    session.set_note("<h1>" + "note " * 99)
    window.bench.changed.emit()
    assert places() == before
    marked = [label for label in window.dock.findChildren(QLabel) if "<h1>" in label.text()]
    assert marked and all(label.textFormat() == Qt.TextFormat.PlainText for label in marked)
    for name in ("Parts", "Model", "Results"):
        tab = window.show_tab(name)
        assert tab.minimumSizeHint().width() <= tab.width()
        assert (window.main.width(), window.main.height()) == SCREEN
    assert window.canvas.width() > SCREEN[0] * 0.65


def test_every_tool_shows_its_keys_and_follows_the_theme(window, folder):
    window.open(folder)
    assert "Ctrl+Z" in window.button("Undo").toolTip() and "(P)" in window.button("Polygon").toolTip()
    assert all(button.text() for button in window.dock.page.step.findChildren(QAbstractButton))
    appearance, before = get_settings().appearance, window.button("Undo").icon().cacheKey()
    appearance.theme = "light"
    try:
        assert window.button("Undo").icon().cacheKey() != before and colour("text").lightness() < 100
    finally:
        appearance.theme = "dark"


def test_the_list_follows_keys_filters_and_acts_on_the_case_that_it_shows(window, folder):
    session, tab = window.open(folder), window.show_tab("Cases")
    window.press("Segment all the rest")
    window.settle()
    header = tab.table.horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(20, 8))
    window.click_cell(tab.table, 5)
    window.key("Down")
    window.settle()
    assert session.case.id == "bone_006" and tab.selected() == ["bone_006"]
    window.stop_learning()
    window.key("Return")
    window.settle()
    assert session.cases.summary("bone_006").status == "accepted" and tab.selected() == ["bone_007"]

    window.click_cell(tab.table, 9, button=RIGHT)
    window.choose("Exclude")
    window.activate()
    window.settle()
    assert (session.case.id, session.editor.status) == ("bone_009", "excluded")
    window.click_cell(tab.table, 8, button=RIGHT)
    window.choose("Note…")
    window.submit(text="blurred")
    window.click_cell(tab.table, 0)
    window.click_cell(tab.table, 2, modifier=CONTROL)
    window.click_cell(tab.table, 2, button=RIGHT)
    window.choose("Reopen")
    window.activate()
    window.settle()
    assert [session.cases.summary(f"bone_00{n}").status for n in range(3)] == ["draft", "accepted", "draft"]

    tab.find.setFocus()
    window.type("blur")
    window.key("Return")
    assert session.cases.order == ["bone_008"] and session.cases.summary("bone_002").status == "draft"
    tab.find.clear()
    window.pick(tab.state, "Excluded")
    assert session.cases.order == ["bone_009"]


def test_the_grid_makes_only_the_pictures_in_sight(window, folder, monkeypatch):
    project = open_project(folder)
    case = project.case("bone_009")
    project.add_cases([replace(case, id=f"copy_{n}", specimen=n + 1) for n in range(500)])
    session, asked = window.open(folder), set()
    get = session.thumbnails.get
    monkeypatch.setattr(session.thumbnails, "get", lambda case_id: asked.add(case_id) or get(case_id))
    window.press("Thumbnails")
    wait_until(lambda: asked and all(map(get, asked)))
    assert len(asked) <= 12 and window.show_tab("Cases").grid.model().rowCount() == 510


def test_a_click_adds_an_object_and_another_removes_it(window, tmp_path):
    lungs = patients.write_chests(tmp_path / "chests", 1)["chest_0"]
    window.press("New from a folder of images…")
    window.submit(images=tmp_path / "chests")
    session, edge = window.session, patients.ellipse(*lungs[1], 12)
    window.outline(patients.ellipse(*lungs[0], 12))
    window.key("Return")
    window.settle()
    window.press("Objects")
    window.click(lungs[1][0])
    window.settle()
    assert [row.label for row in session.cases.rows] == ["chest_0", "specimen 1", "specimen 2"]
    assert_allclose(session.editor.draft.shape.mean(axis=0), lungs[1][0], atol=3)
    window.click(edge[0] + (2, 0))
    window.settle()
    assert session.cases.order == ["chest_0"]


def test_a_line_of_known_length_sets_the_pixel_size(window, folder):
    session, card = window.open(folder), window.dock.page.card
    window.press(card.pixel.text(), "Scale")
    window.drag(np.linspace((20, 20), (20, 120), 3))
    card.length.native.setFocus()
    window.type("25")
    window.press("Set scale")
    window.settle()
    assert_allclose(session.case.pixel_size, 0.25, rtol=0.01)


def test_closing_the_dock_during_training_loses_nothing(window, folder):
    session = window.open(folder)
    window.show_tab("Model")
    window.press("Train…")
    form = window.form()
    form.fields["method"].value = "profiles"
    next(one for one in form.findChildren(QLabel) if "Levels" in one.text()).parent().fields["n_levels"].value = 2
    form.main.click()
    window.viewer.window.remove_dock_widget(window.dock)
    del window.dock, form
    gc.collect()
    wait_until(lambda: session.model.settings.get("n_levels") == 2)
    Window.__init__(window, window.viewer, size=NARROW)
    assert window.dock.page.session is session

    results = window.show_tab("Results")
    window.pick(results.detail, "bone/neck")
    assert results.plot.figure.get_suptitle() == "bone/neck" and results.plot.figure.axes[0].lines


def test_cancel_stops_a_job(window):
    def endless(progress):
        while not threading.Event().wait(0.01):
            progress("Working", 0.5)

    window.bench.jobs.start("train", endless, pytest.fail, "Training")
    wait_until(lambda: "s left" in window.dock.status.text.text())
    window.press("Cancel")
    wait_until(lambda: window.bench.jobs.idle and not window.dock.status.cancel.isVisible(), timeout=60)


def test_results_open_their_case_and_say_when_they_are_out_of_date(window, folder):
    session, tab = window.open(folder), window.show_tab("Results")
    window.stop_learning()
    session.trainer.train("profiles", {})  # the quickest to evaluate
    window.settle()
    window.press("Accuracy…")
    window.submit(scheme="Hold out 30 %")
    window.pick(tab.chooser, "Accuracy: worst cases first")
    window.click_cell(tab.table, 1)
    window.settle()
    assert session.case.id == session.results.evaluation.case_rows()[1]["case"]

    window.press("Shapes…")
    window.submit()
    analysis, plot = session.results.analysis, tab.plot
    number = next(n for n in (3, 4) if analysis.names[n] != session.case.id)
    plot.draw()
    x, y = plot.figure.axes[0].transData.transform(analysis.scores[number, :2])
    QTest.mouseClick(plot, LEFT, pos=QPoint(round(x), round(plot.height() - y)))
    window.settle()
    assert set(analysis.groups) == {"upright", "bent"} and session.case.id == analysis.names[number]
    assert plot.grab().toImage().pixelColor(2, 2) == colour("foreground")
    window.pick(tab.chooser, "Shapes: tests")
    assert tab.table.model().index(0, 0).data() == "group" and "changed" not in tab.caption.text()
    window.press("More for this case", COMMANDS["exclude"].title)
    window.settle()
    assert "changed" in tab.caption.text()


def test_export_and_import_through_the_menu(window, folder, tmp_path):
    window.open(folder)
    window.stop_learning()
    window.press("Project", "Export outlines…")
    window.submit(kind="slicer", folder=tmp_path / "out")
    window.press("Project", "Import annotations…")
    window.submit(images=folder / "images", annotations=tmp_path / "out", observer="second", open="bone, ")
    project = open_project(folder)
    first, second = (project.case("bone_002").annotations[who].shape(project.template) for who in ("main", "second"))
    assert_allclose(second, first, atol=1e-3)
    summary = window.dock.findChild(QPlainTextEdit).toPlainText()
    assert "Imported 6" in summary and "--" not in summary
