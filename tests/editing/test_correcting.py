import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from napari_asm.core.search.stage import Box, Click
from napari_asm.core.shapes.pins import Pin
from napari_asm.editing.canvas import colours
from napari_asm.editing.drafts import template_edits
from napari_asm.editing.search.player import Player
from napari_asm.io.model.file import save_model
from napari_asm.io.project.store import open_project
from tests.support.desk import Desk


def shape_on_disk(desk, case_id="bone_006"):
    project = open_project(desk.session.project.path)
    return project.case(case_id).annotation.shape(project.template)


def test_a_new_case_opens_with_the_models_proposal(desk, sample):
    case = open_project(desk.session.project.path).case("bone_006")
    assert (case.status, case.annotation.origin) == ("proposed", "proposal")
    assert_allclose(shape_on_disk(desk), desk.session.trainer.model.fit(sample.images[6]).landmarks)
    assert [stroke.closed for stroke in desk.view.scene.strokes] == [False, True]
    assert len({stroke.colour for stroke in desk.view.scene.strokes}) == 2


def test_a_drag_pins_and_refits_live_and_is_saved_on_release(desk, sample):
    before = shape_on_disk(desk)
    target = before[7] + np.array([6, -5])
    gesture = desk.session.grab(before[7])
    gesture.move(target)
    assert desk.view.is_moving
    assert_allclose(desk.view.scene.strokes[0].points[7], target)
    assert_array_equal(shape_on_disk(desk), before)
    gesture.drop(target)
    gesture.end()
    after, annotation = shape_on_disk(desk), desk.session.case.annotation
    assert_allclose(after[7], target)
    model = desk.session.model
    assert_allclose(after, model.refit(model.fit(sample.images[6]), [Pin(tuple(target), 7)]).landmarks)
    assert (after != before).any(axis=1).sum() > 1
    assert annotation.origin == "corrected" and [pin.landmark for pin in annotation.pins] == ["bone/neck"]
    assert not desk.view.is_moving


def test_pins_can_be_moved_and_removed(desk):
    before = shape_on_disk(desk)
    desk.drag(before[3], before[3] + 4)
    desk.drag(before[3] + 4, before[3] + 7)
    assert_allclose([pin.position for pin in desk.session.case.annotation.pins], [before[3] + 7])
    desk.drag(before[3] + 7, button=2)
    assert_array_equal(shape_on_disk(desk), before)
    desk.key("Control-Z")
    assert_allclose(shape_on_disk(desk)[3], before[3] + 7)


def test_undo_brings_back_the_colours_of_doubt(desk):
    def in_doubt():
        return sum(mark.colour == colours.UNCERTAIN for mark in desk.view.scene.marks)

    before, n_before = shape_on_disk(desk), in_doubt()
    desk.drag(before[31], before[31] + np.array([0, 32]))
    assert in_doubt() > n_before
    desk.key("Control-Z")
    assert in_doubt() == n_before


def test_shift_moves_one_point_and_later_refits_leave_it_there(desk):
    expected = shape_on_disk(desk)
    desk.drag(expected[3], expected[3] + np.array([0, -5]), shift=True)
    expected[3] += (0, -5)
    assert_allclose(shape_on_disk(desk), expected)
    desk.drag(expected[25], expected[25] + 4)
    assert_allclose(shape_on_disk(desk)[3], expected[3])


def test_a_saved_proposal_can_be_corrected_after_reopening_and_renaming(desk, folder):
    before = shape_on_disk(desk)
    desk.drag(before[7], before[7] + 4)
    desk.do(lambda s: s.change(lambda draft: template_edits.rename_fixed(draft, draft.parts[0], 1, "collum")))
    again = Desk().open(folder)
    again.do(lambda session: session.trainer.train("profiles", {"n_iterations": 3}))
    again.go("bone_006")
    assert again.session.corrector.is_ready
    held = shape_on_disk(again)[25]
    again.drag(held, held + 4)
    assert_allclose(shape_on_disk(again)[[7, 25]], [before[7] + 4, held + 4])


def test_the_whole_outline_moves_turns_and_scales(desk):
    before = shape_on_disk(desk)
    desk.key("G")
    desk.drag([20, 20], [25, 12])
    assert_allclose(shape_on_disk(desk), before + np.array([5, -8]))
    centre = before.mean(axis=0) + np.array([5, -8])
    desk.drag(centre + np.array([0, 20]), centre + np.array([30, 0]), shift=True)
    rows, cols = (before - before.mean(axis=0)).T
    assert_allclose(shape_on_disk(desk), centre + 1.5 * np.column_stack([cols, -rows]))


def test_accepting_moves_on_and_retrains_without_touching_work(desk, folder):
    accepted = {case.id: case.revision for case in open_project(folder).cases() if case.status == "accepted"}
    models = []
    desk.session.trainer.adopted.connect(lambda: models.append(desk.session.model))
    desk.session.trainer.learning = True
    desk.key("Enter")
    assert desk.session.case.id == "bone_007" and [model.n_cases for model in models] == [7, 7]
    assert models[0].n_unlabelled == 0 < models[1].n_unlabelled
    held = shape_on_disk(desk, "bone_007")[3]
    desk.drag(held, held + 5)
    accepted["bone_007"] = desk.session.case.revision
    desk.run("segment_rest")
    project = open_project(folder)
    assert {case_id: project.case(case_id).revision for case_id in accepted} == accepted
    assert [project.case(f"bone_00{n}").status for n in (8, 9)] == ["proposed"] * 2


def test_segmenting_the_rest_lists_the_least_confident_first(desk, folder):
    desk.run("segment_rest")
    confidences = [open_project(folder).case(c).annotation.confidence for c in desk.session.cases.order[:4]]
    assert confidences == sorted(confidences)
    assert desk.session.case.id == desk.session.cases.order[0]


def test_searching_an_accepted_case_only_plays(desk):
    desk.key("K")
    before = desk.session.case.revision
    desk.key("W")
    assert desk.session.player.playing and "is kept" in desk.jobs.notice
    assert desk.session.project.case("bone_005").revision == before


@pytest.mark.parametrize("path", [[(100, 90)], [(30, 40), (170, 150)]])
def test_a_click_or_a_box_starts_the_search(desk, sample, path):
    desk.key("H")
    desk.drag(*path)
    start = Click(*path) if len(path) == 1 else Box(*path)
    assert_allclose(shape_on_disk(desk), desk.session.trainer.model.fit(sample.images[6], start=start).landmarks)


def test_the_player_plays_pauses_steps_and_skips(desk):
    player, now = desk.session.player, [0.0]
    player.clock, steps = lambda: now[0], player.recording.steps
    desk.key("Q")
    now[0] += 0.2
    player.advance()
    slow, player.speed = player.position, 2.0
    now[0] += 0.2
    player.advance()
    assert player.position == pytest.approx(3 * slow) and slow > 0
    desk.do(lambda session: session.watch(lambda player: player.seek(1)))
    desk.do(lambda session: session.watch(lambda player: player.step(1)))
    assert not player.playing and player.caption.startswith(f"Step 3 of {len(steps)}")
    assert_allclose(desk.view.scene.segments[colours.part_colour(1)][:, 0], steps[2].shape[32:])
    desk.do(lambda session: session.watch(Player.finish))
    assert not desk.view.is_moving and desk.view.scene.blurred is None


def test_a_mode_slider_moves_the_shape_by_that_many_deviations(desk):
    def shown(deviations):
        desk.do(lambda session: session.show_modes([deviations]))
        bone, ossicle = (desk.view.scene.segments[colours.part_colour(number)] for number in (0, 1))
        return np.concatenate([bone[:, 0], bone[-1:, 1], ossicle[:, 0]])

    shapes, mean = desk.session.trainer.model.used_shape_model, shown(0.0)
    scale = np.linalg.norm(mean - mean.mean(axis=0)) / np.linalg.norm(shapes.mean)
    assert np.linalg.norm(shown(2.0) - mean) == pytest.approx(2 * scale * np.sqrt(shapes.variances[0]), rel=1e-3)


def test_cancelled_training_is_not_used_or_restarted(desk):
    trainer, before = desk.session.trainer, desk.session.trainer.model
    trainer.learning = True
    desk.bench.act(lambda session: session.accept())
    desk.jobs.cancel("train")
    desk.settle()
    assert trainer.model is before


def test_a_loaded_model_gives_an_empty_project_its_template(blank, model, tmp_path):
    save_model(model, tmp_path / "m.asm")
    blank.do(lambda session: session.trainer.load(tmp_path / "m.asm"))
    assert open_project(blank.session.project.path).template == model.template
    assert blank.session.case.status == "proposed" and not blank.session.is_defining


def test_a_loaded_model_outlasts_allowing_mirrored_specimens(blank, model, tmp_path):
    save_model(model, tmp_path / "m.asm")
    blank.do(lambda session: session.trainer.load(tmp_path / "m.asm"))
    blank.run("allow_mirrored")
    assert blank.session.model.template == blank.draft.template != model.template and blank.session.corrector.is_ready


def test_a_search_leaves_an_import_that_was_held_back(desk, folder):
    project = open_project(folder)
    held = project.case("bone_000")
    revision = project.save_case(held.annotated(held.annotation, "proposed")).revision
    desk.go("bone_000")
    desk.key("W")
    assert "is kept" in desk.jobs.notice and project.case("bone_000").revision == revision


def test_a_model_of_another_template_is_refused(blank, model, tmp_path):
    save_model(model, tmp_path / "m.asm")
    blank.draw([[50, 50], [50, 150], [150, 150]])
    blank.do(lambda session: session.trainer.load(tmp_path / "m.asm"))
    assert "not this project's" in blank.jobs.notice and blank.session.trainer.model is None


def test_a_drag_moves_the_part_that_was_held_however_near_another_it_ends(desk):
    before = shape_on_disk(desk)
    desk.drag(before[35], before[3] + 1)
    assert np.abs(shape_on_disk(desk)[32:] - (before[3] + 1)).max(axis=1).min() < 1e-6
    assert np.abs(shape_on_disk(desk)[:32] - (before[3] + 1)).max(axis=1).min() > 1e-3
