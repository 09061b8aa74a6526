"""Whole jobs, from the images to the numbers, with only the mouse and the keyboard."""

import csv

import numpy as np
from napari.layers import Labels, Surface
from numpy.testing import assert_allclose
from pytest import approx

from napari_asm.core.volume_phantoms import organs
from napari_asm.io.model.file import load_model, save_model
from napari_asm.io.project.store import open_project
from tests.support import patients
from tests.support.patients import ellipse, ventricle
from tests.support.window import CONTROL, NARROW, SHIFT, Window, wait_until


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return {row["case"]: row for row in csv.DictReader(file)}


def start_from(window, images, **options):
    window.press("New from a folder of images…")
    window.submit(images=images, **options)
    return window.session


def test_chests_are_outlined_reviewed_and_exported_with_their_areas(window, answers, tmp_path):
    lungs = patients.write_chests(tmp_path / "chests", 4)
    session = start_from(window, tmp_path / "chests")
    for lung in lungs["chest_0"]:
        window.outline(ellipse(*lung, 14))
        assert "second part" in window.dock.page.step.hint.text()
    window.press("Accept")
    window.stop_learning()

    parts = window.show_tab("Parts").table
    for line, name in enumerate(["right lung", "left lung"]):
        window.double_click_cell(parts, line)
        window.type(name)
        window.key("Return")
        window.settle()
    assert (session.case.id, session.editor.status, session.tool) == ("chest_1", "proposed", "edit")
    window.press("Pixel: not set", "Type the pixel size…")
    window.submit(width=2.0, everywhere=True)

    live, edge = [window.readings["right lung area"]], session.editor.draft.shape[0]
    window.drag(np.linspace(edge, edge - (9, 0), 4), moved=lambda: live.append(window.readings["right lung area"]))
    rows, cols = 2.0 * session.editor.draft.shape[session.project.template.slices[0]].T
    assert len(set(live)) == 4
    assert live[-1] == approx(abs(rows @ np.roll(cols, 1) - cols @ np.roll(rows, 1)) / 2, rel=1e-3)
    window.key("Z", CONTROL)
    assert window.readings["right lung area"] == approx(live[0])

    cases = window.show_tab("Cases")
    window.press("Segment all the rest")
    window.settle()
    window.press("Thumbnails")
    window.click_cell(cases.grid, 0)
    window.click_cell(cases.grid, 2, modifier=SHIFT)
    window.press("Accept these 3")
    window.settle()

    answers.append(tmp_path / "areas.csv")
    window.press("Export measurements")
    window.settle()
    window.press("Project", "Export outlines…")
    window.submit(kind="slicer", folder=tmp_path / "slicer")
    table = rows_of(tmp_path / "areas.csv")
    assert len(list((tmp_path / "slicer").glob("*.mrk.json"))) == len(table) == 4
    for name, own in lungs.items():
        areas = [float(table[name][f"{side} lung_area_mm2"]) for side in ("right", "left")]
        assert table[name]["status"] == "accepted"
        assert_allclose(areas, [4 * np.pi * radii.prod() for _, radii in own], rtol=0.1)


def test_a_stack_gives_a_volume_and_a_film_a_curve(window, tmp_path):
    patients.write_hearts(tmp_path / "hearts")
    session, cases = start_from(window, tmp_path / "hearts"), window.show_tab("Cases")
    assert [row.label for row in session.cases.rows if row.is_group] == ["patient", "run"]

    def carry(row):
        window.click_cell(cases.table, row)
        window.settle()
        window.press("More for this case", "Through the stack")
        window.settle()

    window.click_cell(cases.table, 4)
    window.settle()
    window.outline(ellipse(*ventricle(20), 14))
    window.key("Return")
    window.stop_learning()
    carry(4)
    for end in (1, 7):
        window.click_cell(cases.table, end)
        window.settle()
        assert window.button("Confirm absent").isEnabled()
    window.press("More for this case", "Accept all of this image")
    window.settle()
    window.click_cell(cases.table, 4)
    window.settle()
    areas = np.pi * 0.85 * np.square(patients.HEART_RADII) * patients.PIXEL**2
    [volume] = [value for name, value in window.readings.items() if "volume" in name]
    assert volume == approx(areas.sum() * patients.SLICE_SPACING / 1000, rel=0.1)

    window.press("More for this case", "3-D")
    window.settle()
    [labels] = [layer for layer in window.viewer.layers if isinstance(layer, Labels)]
    assert window.viewer.dims.ndisplay == 3
    assert labels.data.any(axis=(1, 2)).tolist() == [radius > 0 for radius in patients.HEART_RADII]

    window.click_cell(cases.table, 8)
    window.settle()
    carry(9)
    results = window.show_tab("Results")
    wait_until(lambda: results.plot)
    expected = np.pi * 0.85 * np.square(patients.BEAT) * patients.PIXEL**2
    assert_allclose(results.plot.figure.axes[0].lines[0].get_ydata(), expected, rtol=0.12)


def test_measurements_are_defined_by_clicking_and_reach_the_list_the_table_and_the_model(
    window, answers, folder, sample, tmp_path
):
    session = window.open(folder)
    names = sample.template.parts[0].names
    first, second, third = (sample.shapes[0][sample.template.index(name)] for name in names[:3])

    def define(kind, *clicks):
        window.press("Add a measurement", kind)
        for place in clicks:
            window.click(place)

    define("Distance", first, third)
    define("Angle", first, second, third)
    define("Width", sample.shapes[0][-3])
    window.press("Add a measurement", "Ratio of two…")
    window.submit(first="ossicle width", second="distance")
    window.double_click_cell(window.dock.page.card.measurements.tiles, 3)
    window.type("index")
    window.submit()

    def truths(shape):
        one, corner, other = (shape[sample.template.index(name)] @ (1, 1j) for name in names[:3])
        distance, width = abs(one - other) / 2, np.ptp(shape[sample.template.slices[1], 1]) / 2
        return [distance, abs(np.angle((one - corner) / (other - corner), deg=True)), width, width / distance]

    assert_allclose(list(window.readings.values())[:4], truths(sample.shapes[0]), rtol=1e-3)
    table = window.show_tab("Cases").table.model()
    shown = wait_until(lambda: table.index(2, session.cases.columns.index("index")).data())
    assert float(shown) == approx(truths(sample.shapes[2])[3], rel=0.01)

    answers += [tmp_path / "table.csv", tmp_path / "model.asm"]
    window.press("Export measurements")
    window.settle()
    row = rows_of(tmp_path / "table.csv")["bone_003"]
    columns = "distance_mm", "angle_deg", "ossicle width_mm", "index_ratio"
    assert_allclose([float(row[column]) for column in columns], truths(sample.shapes[3]), rtol=1e-3)
    assert float(row["ossicle_perimeter_mm"]) > 0 and row["group"] == "bent"
    window.show_tab("Model")
    window.press("Save…")
    window.settle()
    assert [one.name for one in load_model(tmp_path / "model.asm").template.measurements][-1] == "index"


def test_a_second_reader_works_blind_and_is_compared_with_the_first(window, answers, tmp_path):
    lungs = patients.write_chests(tmp_path / "chests", 3)
    session = start_from(window, tmp_path / "chests")

    def read(scale):
        for name, (lung, _) in lungs.items():
            assert session.case.id == name and session.editor.draft.is_blank
            window.outline(ellipse(lung[0], scale * lung[1], 12))
            window.key("Return")
            window.settle()

    window.show_tab("Model")
    window.press("Keep learning")
    read(1.0)
    window.press("Readers", "Second reader…")
    window.submit(name="BK")
    window.click_cell(window.show_tab("Cases").table, 0)
    window.settle()
    assert not window.readings
    read(1.1)
    window.press("Readers", "Overlay the outline of the first reader")
    assert session.canvas.overlaid is not None

    results = window.show_tab("Results")
    window.press("Readers…")
    window.submit()
    areas = np.array([3 * lung[1].prod() for lung, _ in lungs.values()])  # of a polygon of twelve sides
    cells = [results.table.model().index(0, column).data() for column in (0, 2)]
    assert "area" in cells[0] and float(cells[1]) == approx(0.21 * areas.mean(), rel=0.1)
    window.pick(results.chooser, "Readers: Bland-Altman")
    means = results.plot.figure.axes[0].collections[0].get_offsets()[:, 0]
    assert_allclose(means, 1.105 * areas, rtol=0.04)
    assert session.trainer.model is None

    answers.append(tmp_path / "agreement")
    window.press("Save these results")
    window.settle()
    assert (tmp_path / "agreement" / "agreement.csv").is_file()


def test_the_segment_dock_fits_corrects_measures_and_saves(window, model, tmp_path):
    viewer = window.viewer
    save_model(model, tmp_path / "bones.asm")
    image, _ = viewer.open_sample("napari-asm", "bones")
    viewer.dims.set_point(0, 2)
    viewer.open(tmp_path / "bones.asm", plugin="napari-asm")
    dock = Window(viewer, "Segment", NARROW)
    dock.settle()
    dock.press("Segment")
    wait_until(lambda: dock.session.player.showing)
    dock.key("Escape")
    dock.settle()
    fitted, area = dock.session.editor.draft.shape, dock.readings["ossicle area"]
    assert_allclose(fitted, model.fit(image.data[2]).landmarks, atol=1e-2)

    top, centre = fitted[model.template.index("top")], viewer.scene.camera.center
    dock.drag(np.linspace(top, top - (8, 0), 4))
    corrected = dock.session.editor.draft.shape
    assert_allclose(corrected[model.template.index("top")], top - (8, 0), atol=0.6)
    assert dock.readings["ossicle area"] > area and viewer.scene.camera.center == centre

    dock.press("Save…")
    dock.submit(folder=tmp_path / "saved")
    [row] = rows_of(*(tmp_path / "saved").glob("*measurements.csv")).values()
    assert float(row["ossicle_area_px2"]) == approx(dock.readings["ossicle area"], rel=1e-3)
    dock.press("Add to a project…")
    dock.submit(folder=tmp_path / "project")
    [case] = open_project(tmp_path / "project").cases()
    assert case.status == "accepted"
    assert_allclose(case.annotation.shape(model.template), corrected, atol=1e-2)
    viewer.add_image(image.data[5], name="next")
    assert dock.dock.images.current_choice == "next"
    dock.front.close()
    viewer.window.remove_dock_widget(dock.dock)


def test_an_organ_is_outlined_on_a_few_slices_then_proposed_and_corrected_in_the_next_volume(window, tmp_path):
    phantoms = [organs(np.random.default_rng(seed)) for seed in range(2)]
    for number, phantom in enumerate(phantoms):
        window.viewer.add_image(phantom.volume, name=f"scan {number}", scale=phantom.voxel_size, units="mm")
    window.press("New from the open layers…")
    window.submit(volumes=True, project=tmp_path / "organs")
    session = window.session
    volumes = [(one.labels == 1).sum() * np.prod(one.voxel_size) / 1000 for one in phantoms]

    window.outline_organ(phantoms[0].labels == 1)
    [drawn] = [value for name, value in window.readings.items() if "volume" in name]
    assert drawn == approx(volumes[0], rel=0.15)
    window.key("Return")
    window.stop_learning()
    assert (session.case.id, session.editor.status) == ("scan 1", "proposed")
    [name] = [name for name in window.readings if "volume" in name]
    proposed = window.readings[name]
    assert proposed == approx(volumes[1], rel=0.2)

    window.press("Axial")
    edge = window.edge_of_surface()
    window.drag(np.linspace(edge, edge - (0, 0, 4), 4))
    assert len(session.editor.draft.annotation.pins) == 1 and window.readings[name] != proposed
    assert_allclose(window.edge_of_surface(), edge - (0, 0, 4), atol=1)
    window.press("3-D")
    assert window.viewer.dims.ndisplay == 3
    assert any(isinstance(layer, Surface) and layer.visible for layer in window.viewer.layers)
    window.key("Z", CONTROL)
    assert window.readings[name] == approx(proposed)
