import numpy as np
import pytest

from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.workbench import Workbench
from napari_asm.io.project.store import open_project
from tests.support.desk import Desk


def statuses(folder):
    return [case.status for case in open_project(folder).cases()][6:]


def test_undo_takes_back_an_accept_and_returns_to_its_case(desk, folder):
    desk.key("Enter")
    assert (desk.session.case.id, statuses(folder)[:2]) == ("bone_007", ["accepted", "proposed"])
    desk.key("Control-Z")
    assert (desk.session.case.id, statuses(folder)[:2]) == ("bone_006", ["proposed", "proposed"])
    desk.key("Control-Shift-Z")
    assert statuses(folder)[0] == "accepted"


def test_several_are_accepted_in_one_step_and_the_unfinished_are_named(desk, folder):
    desk.go("bone_007")
    desk.do(lambda session: session.mark(["bone_006", "bone_007", "bone_008"], "accepted"))
    assert statuses(folder) == ["accepted", "accepted", "empty", "empty"]
    assert "2 of 3" in desk.jobs.notice and "bone_008" in desk.jobs.notice
    desk.key("Control-Z")
    assert statuses(folder) == ["proposed", "proposed", "empty", "empty"]


@pytest.mark.parametrize(("command", "status"), [("absent", "absent"), ("exclude", "excluded")])
def test_a_case_set_aside_is_passed_over_by_the_model_and_can_be_taken_back(desk, folder, command, status):
    proposal = desk.draft.shape
    desk.run(command)
    desk.run("segment_rest")
    assert statuses(folder) == [status, "proposed", "proposed", "proposed"]
    desk.key("Control-Z")
    assert statuses(folder)[0] == "proposed"
    np.testing.assert_array_equal(desk.draft.shape, proposal)


def test_marking_absent_keeps_a_persons_outline_and_shows_no_number(desk):
    desk.go("bone_000")
    shape = desk.draft.shape
    desk.do(lambda session: session.mark(["bone_000"], "absent"))
    assert not any(reading.text for reading in desk.session.measuring.readings)
    desk.run("unaccept")
    assert desk.session.case.status == "draft"
    np.testing.assert_array_equal(desk.draft.shape, shape)


def test_parts_marked_not_visible_are_work_that_no_model_replaces(desk, folder):
    desk.run("clear")
    desk.key("N")
    desk.run("segment_rest")
    assert statuses(folder)[0] == "draft" and list(desk.draft.annotation.outlines) == ["ossicle"]
    desk.key("N")
    assert desk.session.primary_title == "Confirm absent"
    desk.key("Enter")
    assert statuses(folder)[0] == "absent"


def test_a_refusal_goes_once_a_proposal_arrives(desk):
    desk.bench.act(lambda session: session.open("bone_007"))
    desk.jobs.settle(until=lambda: "search" in desk.jobs.running)
    desk.bench.press("Enter")
    assert "Not accepted" in desk.jobs.notice
    desk.settle()
    assert desk.session.case.status == "proposed" and not desk.jobs.notice


def test_a_part_is_renamed_in_every_case_and_the_model_goes_on(desk, folder):
    held = desk.draft.shape[35]
    desk.drag(held, held + 3)
    desk.do(lambda session: session.rename_part("ossicle", "sesamoid"))
    project = open_project(folder)
    assert all("sesamoid" in case.annotation.outlines for case in project.cases() if case.annotation)
    assert desk.session.corrector.is_ready and "sesamoid area" in desk.session.cases.columns
    desk.key("Control-Z")
    desk.key("Control-Z")
    assert list(open_project(folder).case("bone_006").annotation.outlines) == ["bone", "ossicle"]
    np.testing.assert_allclose(desk.draft.shape[35], held)


def test_removed_cases_come_back_with_their_outlines(desk, folder):
    desk.go("bone_001")
    shape = desk.draft.shape
    desk.do(lambda session: session.remove(["bone_001", "bone_002"]))
    assert len(open_project(folder)) == len(desk.session.cases.order) == 8 and desk.session.case.id == "bone_003"
    desk.key("Control-Z")
    assert desk.session.case.status == "accepted" and desk.session.cases.counts["accepted"] == 6
    np.testing.assert_array_equal(desk.draft.shape, shape)


def test_the_list_filters_by_note_and_status_and_the_keys_follow_it(desk, folder):
    for case_id in ("bone_002", "bone_008"):
        desk.do(lambda session, key=case_id: session.set_note("Metal artefact", key))
    cases = desk.session.cases
    cases.set_filter("metal")
    assert cases.order == ["bone_002", "bone_008"] and cases.counts_text.startswith("2 of 10 cases")
    desk.key("Down")
    desk.key("Down")
    assert desk.session.case.id == "bone_008" and open_project(folder).case("bone_008").note == "Metal artefact"
    cases.set_filter("metal", "accepted")
    assert [cases.cell(row, len(cases.columns) - 1) for row in cases.rows] == ["Metal artefact"]


def test_a_project_reopens_where_it_was_left_and_is_listed_as_recent(folder, empty_folder, tmp_path):
    first = Desk(Workbench(recent_file=tmp_path / "recent.json")).open(empty_folder).open(folder)
    first.view.window = (20.0, 90.0)
    first.do(lambda session: session.cases.sort("ossicle area", True))
    first.go("bone_004")
    again = Desk(Workbench(recent_file=tmp_path / "recent.json"))
    assert again.bench.recent == [folder, empty_folder]
    again.open(folder)
    assert (again.session.case.id, again.view.window) == ("bone_004", (20, 90))
    assert again.session.cases.order == first.session.cases.order != sorted(first.session.cases.order)


def test_thumbnails_are_made_only_when_asked_for_and_follow_an_edit(desk):
    thumbnails, ready = desk.session.thumbnails, []
    thumbnails.ready.connect(ready.append)
    assert thumbnails.get("bone_006") is None
    desk.settle()
    before = thumbnails.get("bone_006")
    assert ready == ["bone_006"] and (before.rgb != before.pixels).any()
    desk.do(lambda session: session.change(lambda draft: Draft.blank(draft.template)))
    assert thumbnails.get("bone_006") is None


def test_a_saved_analysis_has_the_outlines_of_now(desk, tmp_path):
    desk.do(lambda session: session.results.analyse())
    results = desk.session.results
    desk.go("bone_007")
    assert not results.is_stale("analysis")
    desk.key("Enter")
    assert results.is_stale("analysis")
    desk.do(lambda session: session.results.save_analysis(tmp_path / "out"))
    table = (tmp_path / "out" / "shape_measurements.csv").read_text()
    assert "bone_007" in table and "bone_006" not in table and not results.is_stale("analysis")
