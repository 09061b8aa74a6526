"""Stacks, several specimens on an image, and second readers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from napari_asm.editing import import_export
from napari_asm.editing.canvas import colours
from napari_asm.editing.project import sources
from napari_asm.editing.view import OpenImage
from napari_asm.io.model.file import save_model
from napari_asm.io.project.store import open_project
from tests.support.desk import Desk
from tests.support.stacks import no_bone, write_stack

SQUARE = np.array([[50.0, 50], [50, 150], [150, 150], [150, 50]])


def desk_on(images, folder, model=None):
    desk = Desk().open(sources.from_images(images, folder, lambda *_: None).path)
    if model:
        save_model(model, folder / "m.asm")
        desk.do(lambda session: session.trainer.load(folder / "m.asm"))
    return desk


def stack_of(name, planes):
    return OpenImage(name, planes[0], (0.5, 0.5), "mm", stack=np.stack(planes), index=(0,), slice_spacing=4.0)


@pytest.fixture
def patients(sample, model, tmp_path):
    stacks = [stack_of(f"p{n}", [np.roll(sample.images[n], 2 * z, axis=1) for z in range(3)]) for n in (7, 8)]
    return desk_on(stacks, tmp_path / "patients", model)


def test_a_stack_is_one_group_that_stays_together(patients):
    cases = patients.session.cases
    assert [(row.label, row.depth) for row in cases.rows] == [
        ("p7", 0),
        *((f"plane {z}", 1) for z in range(3)),
        ("p8", 0),
    ]
    patients.run("segment_rest")
    for descending in (False, True):
        cases.sort("Confidence", descending)
        assert len({case_id[:2] for case_id in cases.order[:3]}) == 1 and cases.order[:3] == sorted(cases.order[:3])


def test_a_stack_is_carried_accepted_measured_and_labelled_at_once(patients):
    session = patients.session
    assert session.stack.readings[0].text.startswith("≥")
    patients.run("carry_stack")
    patients.run("stack_labels")
    voxels = (patients.view.labels == 2).sum()
    assert patients.view.labels.shape == (3, 200, 200)
    [volume] = session.stack.readings
    assert (volume.name, volume.unit) == ("ossicle volume", "mL") and volume.text.startswith("≈")
    assert volume.value == pytest.approx(voxels * 0.5 * 0.5 * 4 / 1000, rel=0.02)
    held = patients.draft.shape[40]
    gesture = session.grab(held)
    gesture.move(target := held + 0.3 * (held - patients.draft.shape[32:].mean(axis=0)))
    live = session.stack.readings[0].value
    gesture.drop(target)
    gesture.end()
    patients.settle()
    assert volume.value < live == pytest.approx(session.stack.readings[0].value)
    patients.key("Shift-Enter")
    patients.run("carry_stack")
    volumes = []
    for descending in (False, True):
        patients.do(lambda session, descending=descending: session.cases.sort("ossicle volume", descending))
        patients.go(session.cases.order[0])
        volumes.append(session.stack.readings[0].value)
    assert volumes[0] < volumes[1]
    assert [case.status for case in open_project(session.project.path).cases()][:4] == ["accepted"] * 3 + ["proposed"]


def test_a_film_has_a_curve(sample, tmp_path):
    (tmp_path / "in").mkdir()
    write_stack(tmp_path / "in" / "cine.tif", [0, 1, 2], "T")
    desk = Desk().open(sources.from_folder(tmp_path / "in", tmp_path / "film", lambda *_: None).path)
    for scale in (1.0, 0.5):
        desk.draw(SQUARE * scale)
        desk.key("Enter")
    [areas] = desk.session.stack.curve.series.values()
    assert areas[0] == pytest.approx(4 * areas[1]) and np.isnan(areas[2]) and not desk.session.stack.readings


@pytest.fixture
def plate(sample, model, tmp_path):
    desk = desk_on([OpenImage("plate", np.hstack(sample.images[7:9]))], tmp_path / "plate", model)
    desk.run("clear")
    desk.run("specimen")
    desk.drag(sample.shapes[7].mean(axis=0))
    desk.drag(sample.shapes[8].mean(axis=0) + np.array([0, 200]))
    return desk


def test_a_click_adds_opens_or_removes_a_specimen_and_all_show_at_once(plate, sample):
    project, first = plate.session.project, plate.session.project.case_ids[0]
    assert len(project) == 2 and list(plate.session.canvas.others) == [first]
    assert np.abs(plate.draft.shape - sample.shapes[8] - (0, 200)).mean() < 3
    assert plate.view.scene.segments[colours.faded(colours.part_colour(1))][..., 1].max() < 200
    plate.drag(sample.shapes[7][32:].mean(axis=0))
    assert first not in open_project(project.path).case_ids and not plate.session.canvas.others
    plate.key("Control-Z")
    plate.key("Escape")
    assert plate.session.case.id == first and len(plate.session.canvas.others) == 1
    plate.drag(sample.shapes[8][32:].mean(axis=0) + np.array([0, 200]))
    assert plate.session.case.specimen == 1


def test_labels_are_not_given_to_several_specimens_alike(plate):
    plate.do(lambda session: import_export.import_labels(plate.bench, session, np.ones((200, 400), np.uint8)))
    assert "other specimens" in plate.jobs.notice


def test_a_second_reader_is_blind_until_they_have_accepted(blank):
    for side in (100, 80, 60):
        blank.draw(50 + (SQUARE - 50) * side / 100)
        blank.key("Enter")
    first = [case.annotation.shape(blank.draft.template) for case in blank.session.project.cases()]
    blank.do(lambda session: session.readers.read_as("Ada"))
    blank.go("bone_000")
    session = blank.session
    blank.do(lambda session: session.readers.overlay("main"))
    assert not blank.view.scene.strokes and not blank.view.scene.segments and session.reference is None
    assert not session.cases.counts["accepted"] and not session.cases.cell(session.cases.rows[1], 3)
    for side in (110, 88):
        blank.draw(50 + (SQUARE - 50) * side / 100)
        blank.key("Enter")
    blank.draw(SQUARE)
    blank.go("bone_000")
    assert_allclose(np.ptp(blank.view.scene.segments[colours.OTHER_READER]), 100)
    blank.do(lambda session: session.results.compare_readers("main", "Ada"))
    ours, theirs = session.results.agreement.readings["outline_area_mm2"]
    assert len(ours) == 2 and np.divide(theirs, ours) == pytest.approx(1.21)
    for case, shape in zip(open_project(session.project.path).cases(), first, strict=True):
        assert case.status == "accepted"
        assert_allclose(case.annotation.shape(blank.draft.template), shape)
    assert Desk().open(session.project.path).session.readers.name == "Ada"


@pytest.mark.parametrize("blind", [True, False])
def test_a_second_reader_gets_proposals_only_on_request(desk, blind):
    desk.do(lambda session: session.readers.read_as("Ada", blind_to_model=blind))
    desk.go("bone_000")
    assert desk.session.case.status_of("Ada") == ("empty" if blind else "proposed")
    assert desk.session.case.status == "accepted" and desk.session.case.annotation.origin == "imported"


def test_a_second_reader_is_shown_which_specimen_to_outline_and_removes_none(plate):
    middle = np.median(plate.draft.shape, axis=0)
    plate.do(lambda session: session.readers.read_as("Ada"))
    assert_allclose(plate.view.scene.segments[colours.PIN].mean(axis=(0, 1)), middle)
    plate.do(lambda session: session.remove_specimen(session.case.id))
    assert [case.status for case in open_project(plate.session.project.path).cases()] == ["proposed"] * 2


def test_the_next_plane_is_searched_from_the_accepted_one(patients):
    accepted = patients.draft.shape
    patients.key("Enter")
    image = patients.session.image
    expected = patients.session.model.fit(image.pixels, image.pixel_size, start=accepted).landmarks
    assert_allclose(patients.draft.shape, expected)


def test_a_slice_beyond_the_end_opens_as_probably_absent_and_enter_confirms_it(sample, model, tmp_path):
    desk = desk_on([stack_of("p", [sample.images[7], no_bone(0), no_bone(1)])], tmp_path / "p", model)
    desk.key("Enter")
    cases = desk.session.cases
    assert desk.session.primary_title == "Confirm absent" and cases.cell(cases.rows[2], 1) == "absent?"
    desk.key("Shift-Enter")
    assert [case.status for case in desk.session.project.cases()] == ["accepted", "absent", "empty"]
    assert "p_plane2" in desk.jobs.notice
