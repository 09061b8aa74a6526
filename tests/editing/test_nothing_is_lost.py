import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from napari_asm.gui.guidance import next_step
from napari_asm.io import files
from napari_asm.io.project.store import open_project
from tests.support.desk import Desk, mouse


def pins_on_disk(folder, case_id="bone_006"):
    annotation = open_project(folder).case(case_id).annotation
    return [pin.position for pin in annotation.pins] if annotation else []


def pin(desk, landmark=3):
    held = desk.session.editor.draft.shape[landmark]
    desk.drag(held, held + 5)
    return held + 5


def rescan(desk):
    desk.do(lambda session: session.cases.scan())


def test_renaming_reordering_and_moving_layers_changes_nothing(desk, folder):
    layers = desk.viewer.layers
    for number, layer in enumerate(layers):
        layer.name = f"mine {number}"
    layers.reverse()
    desk.session.canvas.layer.rotate, desk.session.canvas.layer.translate = 30, (40, -7)
    desk.session.drawing.view.shapes_layer().scale = (3, 3)
    target = pin(desk)
    assert_allclose(pins_on_disk(folder), [target])
    shapes, image = desk.session.drawing.view.shapes_layer(), desk.session.canvas.layer
    assert_allclose(shapes.data_to_world(shapes.data[0][3]), image.data_to_world(target), atol=1e-3)


@pytest.mark.parametrize("name", ["bone_006", "outline", "landmarks", None])
def test_deleted_layers_come_back_with_the_work(desk, folder, name):
    target = pin(desk)
    desk.viewer.layers.remove(name) if name else desk.viewer.layers.clear()
    desk.settle()
    pin(desk, 20)
    desk.key("Enter")
    assert desk.session.problem and open_project(folder).case("bone_006").status == "proposed"
    desk.do(lambda session: session.open(session.wanted))
    assert not desk.session.problem
    assert_allclose(desk.session.drawing.view.shapes_layer().data[0][3], target, atol=1e-4)
    assert_allclose(pins_on_disk(folder), [target])


def test_delete_on_a_landmark_puts_it_back(desk):
    points, revision = desk.viewer.layers["landmarks"], desk.session.editor.case.revision
    before, points.selected_data = points.data.copy(), {0, 5}
    points.remove_selected()
    desk.settle()
    assert_array_equal(points.data, before)
    assert desk.session.editor.case.revision == revision


def test_no_edit_lands_while_another_image_covers_the_case(desk, folder):
    other = desk.viewer.add_image(np.zeros((200, 200)))
    pin(desk)
    assert "covers" in desk.session.problem and not pins_on_disk(folder)
    desk.key("J")
    assert not other.visible and not desk.session.problem


def test_switching_case_during_a_search_keeps_each_result_on_its_image(desk, sample, folder):
    desk.bench.act(lambda session: session.search())
    desk.bench.act(lambda session: session.open("bone_007"))
    desk.do(lambda session: session.open("bone_008"))
    project, model = open_project(folder), desk.session.teacher.model
    assert project.case("bone_007").status == "empty"
    for number in (6, 8):
        shape = project.case(f"bone_00{number}").annotation.shape(project.template)
        assert_allclose(shape, model.fit(sample.images[number]).landmarks)
    assert_array_equal(desk.session.canvas.layer.data, sample.images[8])


def test_a_drag_that_outlives_its_case_is_dropped(desk, folder):
    held = desk.session.editor.draft.shape[3]
    desk.bench.act(lambda session: session.open("bone_007"))
    events = mouse(desk.viewer, desk.session.overlays.plane, [held, held + 5, held + 9])
    next(events), next(events)
    desk.settle()
    list(events)
    assert not pins_on_disk(folder) and not pins_on_disk(folder, "bone_007")


def test_edits_wait_while_the_folder_is_away_and_follow_it(desk, folder):
    moved = folder.rename(folder.with_name("moved"))
    target = pin(desk)
    assert "Not saved yet" in next_step(desk.session) and not folder.exists()
    desk.open(moved)
    assert_allclose(pins_on_disk(moved), [target])
    assert desk.session.editor.case.id == "bone_006" and not desk.session.problem


def test_a_full_disk_keeps_the_edit_until_it_can_be_saved(desk, folder, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", full)
        target = pin(desk)
        assert "No space left" in desk.bench.jobs.notice
        desk.key("K")
        desk.bench.jobs.attempt(desk.bench.close)
    desk.key("J")
    assert len(desk.session.editor.draft.annotation.pins) == 1
    desk.do(lambda session: session.editor.save_pending())
    assert_allclose(pins_on_disk(folder), [target])


def test_two_windows_see_each_others_work_and_lose_none(desk, folder):
    other = Desk().open(folder)
    other.do(lambda session: session.open("bone_006"))
    other.session.cases.poll = lambda: None
    first, second = pin(desk), pin(other, 20)
    assert "conflicts/" in other.bench.jobs.notice
    [kept] = (folder / "conflicts").iterdir()
    assert_allclose(json.loads(kept.read_text())["annotations"]["main"]["pins"][0]["position"], first)
    rescan(desk)
    assert_allclose([pin.position for pin in desk.session.editor.draft.annotation.pins], [second])


def test_two_windows_cannot_both_define_the_template(blank, empty_folder):
    other = Desk().open(empty_folder)
    other.key("J")
    other.session.cases.poll = lambda: None
    blank.draw([[50, 50], [50, 150], [150, 150]])
    other.draw([[50, 50], [50, 150], [150, 150]], "path")
    assert [part.kind for part in open_project(empty_folder).template.parts] == ["closed"]
    assert "another window" in other.bench.jobs.notice


def test_a_changed_image_is_refused_and_the_open_case_stays(desk, folder):
    (folder / "images" / "bone_007.png").write_bytes((folder / "images" / "bone_001.png").read_bytes())
    desk.key("J")
    assert "has changed" in desk.bench.jobs.notice and desk.session.editor.case.id == "bone_006"
    desk.key("J")
    assert desk.session.editor.case.id == "bone_008"


def test_the_controllers_load_no_qt():
    code = "import sys, napari_asm.gui.workbench, napari_asm.gui.segmenter; sys.exit('qtpy.QtWidgets' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
