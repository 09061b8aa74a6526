import json
import subprocess
import sys
import threading

from numpy.testing import assert_allclose, assert_array_equal

from napari_asm.io import files
from napari_asm.io.project.store import open_project
from tests.support.desk import Desk


def pins_on_disk(folder, case_id="bone_006"):
    annotation = open_project(folder).case(case_id).annotation
    return [pin.position for pin in annotation.pins] if annotation else []


def pin(desk, landmark=3):
    held = desk.draft.shape[landmark]
    desk.drag(held, held + 5)
    return held + 5


def rescan(desk):
    desk.do(lambda session: session.cases.scan())


def test_switching_case_during_a_search_keeps_each_result_on_its_image(desk, sample, folder):
    desk.bench.act(lambda session: session.search())
    desk.bench.act(lambda session: session.open("bone_007"))
    desk.go("bone_008")
    project, model = open_project(folder), desk.session.trainer.model
    assert project.case("bone_007").status == "empty"
    for number in (6, 8):
        shape = project.case(f"bone_00{number}").annotation.shape(project.template)
        assert_allclose(shape, model.fit(sample.images[number]).landmarks)
    assert_array_equal(desk.view.image.pixels, sample.images[8])


def test_a_drag_that_outlives_its_case_is_dropped(desk, folder):
    held = desk.draft.shape[3]
    desk.bench.act(lambda session: session.open("bone_007"))
    gesture = desk.session.grab(held)
    gesture.move(held + 5)
    desk.settle()
    gesture.drop(held + 9)
    gesture.end()
    assert not pins_on_disk(folder) and not pins_on_disk(folder, "bone_007")


def test_edits_wait_while_the_folder_is_away_and_follow_it(desk, folder):
    moved = folder.rename(folder.with_name("moved"))
    target = pin(desk)
    assert "Not saved yet" in desk.session.hint and not folder.exists()
    desk.open(moved)
    assert_allclose(pins_on_disk(moved), [target])
    assert desk.session.case.id == "bone_006" and not desk.session.problem


def test_a_full_disk_keeps_the_edit_until_it_can_be_saved(desk, folder, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", full)
        target = pin(desk)
        assert "No space left" in desk.jobs.notice
        desk.key("K")
        desk.jobs.attempt(desk.bench.close)
    desk.key("J")
    assert len(desk.draft.annotation.pins) == 1
    desk.do(lambda session: session.editor.save_pending())
    assert_allclose(pins_on_disk(folder), [target])


def test_two_windows_see_each_others_work_and_lose_none(desk, folder):
    other = Desk().open(folder)
    other.go("bone_006")
    first, second = pin(desk), pin(other, 20)
    assert "conflicts/" in other.jobs.notice
    [kept] = (folder / "conflicts").iterdir()
    assert_allclose(json.loads(kept.read_text())["annotations"]["main"]["pins"][0]["position"], first)
    rescan(desk)
    assert_allclose([pin.position for pin in desk.draft.annotation.pins], [second])


def test_two_windows_cannot_both_define_the_template(blank, empty_folder):
    other = Desk().open(empty_folder)
    other.key("J")
    blank.draw([[50, 50], [50, 150], [150, 150]])
    other.draw([[50, 50], [50, 150], [150, 150]], closed=False)
    assert [part.kind for part in open_project(empty_folder).template.parts] == ["closed"]
    assert "another window" in other.jobs.notice


def test_a_changed_image_is_refused_and_the_open_case_stays(desk, folder):
    (folder / "images" / "bone_007.png").write_bytes((folder / "images" / "bone_001.png").read_bytes())
    desk.key("J")
    assert "has changed" in desk.jobs.notice and desk.session.case.id == "bone_006"
    desk.key("J")
    assert desk.session.case.id == "bone_008"


def test_the_controllers_need_no_napari_and_change_nothing_in_the_process(folder):
    code = """
import sys
sys.modules.update(napari=None, qtpy=None)
from pathlib import Path
import napari_asm.editing.import_export, napari_asm.editing.segmenter
from napari_asm.editing.workbench import Workbench
interval, bench = sys.getswitchinterval(), Workbench()
bench.open(Path(sys.argv[1]))
assert sys.getswitchinterval() == interval
bench.jobs.settle()
assert bench.session.model and len(bench.view.scene.strokes) == 2
"""
    subprocess.run([sys.executable, "-c", code, folder], check=True)


def test_a_case_that_is_marked_while_it_is_being_opened_opens_as_marked(desk):
    desk.bench.act(lambda session: session.open("bone_001"))
    for thread in threading.enumerate():
        if thread.name == "open":
            thread.join()
    desk.do(lambda session: session.mark(["bone_001"], "excluded"))
    assert (desk.session.case.id, desk.session.editor.status) == ("bone_001", "excluded")
