import csv

import numpy as np
import pytest

from napari_asm.editing import import_export
from napari_asm.editing.canvas import colours
from napari_asm.io.model.file import load_model
from napari_asm.io.project.store import open_project

BOX = np.array([[40.0, 40], [40, 160], [120, 160], [120, 40]])
"""60 by 40 mm at the sample's 0.5 mm a pixel."""


def values(desk):
    return {reading.name: reading.value for reading in desk.session.measuring.readings}


def define(desk, kind, *clicks, shift=False):
    desk.do(lambda session: session.measuring.begin(kind))
    for number, click in enumerate(clicks, 1):
        desk.drag(click, shift=shift and number < len(clicks))


@pytest.fixture
def box(blank):
    blank.draw(BOX)
    return blank


def test_area_and_perimeter_follow_a_drag(box):
    for corner in BOX:
        box.drag(corner)
    assert [reading.text for reading in box.session.measuring.readings] == ["2,400 mm²", "200.0 mm"]
    box.key("G")
    seen = []
    box.bench.measured.connect(lambda: seen.append(values(box)["outline area"]))
    box.drag([80, 120], [80, 130], [80, 140], shift=True)
    assert seen == pytest.approx([2400 * 1.5**2, 2400 * 2**2]) and values(box)["outline area"] == seen[-1]


def test_clicks_define_measurements_that_are_drawn_listed_and_exported(box, tmp_path):
    for corner in BOX:
        box.drag(corner)
    define(box, "distance", BOX[0], BOX[2])
    define(box, "angle", BOX[1], BOX[0], [120, 120])
    define(box, "width", [80, 100])
    define(box, "minor axis", [80, 100])
    box.do(lambda session: session.measuring.add_ratio("width", "distance"))
    box.do(lambda session: session.measuring.rename("distance", "diagonal"))
    expected = {"diagonal": np.hypot(60, 40), "angle": 45, "width": 60, "short axis": 40 * 2 / np.sqrt(3)}
    expected["ratio"] = 60 / expected["diagonal"]
    assert {name: values(box)[name] for name in expected} == pytest.approx(expected)
    assert {"72.11 mm", "45.00°"} <= {caption.text for caption in box.view.scene.captions}
    assert np.isclose(box.view.scene.segments[colours.MEASUREMENT], BOX[[0, 2]]).all(axis=(1, 2)).any()
    box.key("Enter")
    cases = box.session.cases
    cases.cell(cases.rows[0], 3)
    box.settle()
    assert (cases.columns[3], cases.cell(cases.rows[0], 3)) == ("diagonal", "72.11 mm")
    box.do(lambda session: import_export.export_measurements(session, tmp_path / "m.csv"))
    row = next(csv.DictReader((tmp_path / "m.csv").open()))
    assert float(row["diagonal_mm"]) == pytest.approx(expected["diagonal"], rel=1e-4)


def test_a_width_spans_the_parts_clicked_with_shift(box):
    box.draw([[150, 150], [150, 190], [190, 190], [190, 150]])
    define(box, "width", [40, 100], [170, 150], shift=True)
    assert values(box)["width"] == pytest.approx(75)


def test_a_measurement_leaves_the_case_as_it_is_and_goes_with_the_model(desk, folder, tmp_path):
    define(desk, "height", desk.draft.shape[40])
    assert open_project(folder).case("bone_006").replaceable and desk.session.corrector.is_ready
    desk.do(lambda session: session.trainer.save(tmp_path / "m.asm"))
    assert [one.name for one in load_model(tmp_path / "m.asm").template.measurements] == ["ossicle height"]
    desk.key("Control-Z")
    assert open_project(folder).template.measurements == ()


def test_only_a_changed_outline_is_learnt_again(desk):
    desk.go("bone_000")
    desk.do(lambda session: session.trainer.set_learning(True))
    model = desk.session.model
    define(desk, "height", desk.draft.shape[40])
    desk.do(lambda session: session.set_note("Clear"))
    desk.do(lambda session: session.readers.read_as("Ada"))
    desk.draw(BOX, closed=False)
    desk.do(lambda session: session.readers.read_as("main"))
    assert desk.session.model.stages is model.stages
    desk.bench.run("unaccept")
    assert "train" in desk.jobs.running
    desk.jobs.cancel("train")
    desk.settle()


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_typed_pixel_size_reaches_the_numbers_at_once(box, everywhere):
    before = values(box)["outline area"]
    box.do(lambda session: session.set_pixel_size(2.0, "um", everywhere=everywhere))
    assert values(box)["outline area"] == pytest.approx(16 * before) and box.session.pixel_size_text == "2 um"
    assert box.session.measuring.readings[0].unit == "µm²"
    assert open_project(box.session.project.path).case("bone_001").unit == ("um" if everywhere else "mm")


def test_a_small_outline_is_not_hidden_by_its_dots_and_names(box):
    box.drag(BOX[0])
    assert len(box.view.scene.marks) == 40 and box.view.scene.captions
    box.view.screen_pixel = 3.0
    box.do(bool)
    [landmark] = box.view.scene.marks
    assert landmark.size <= 40 / 10 and not box.view.scene.captions
