from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from napari_asm.core.imaging.direction import reorientation
from napari_asm.editing.drafts import template_edits
from napari_asm.editing.drafts.draft import Draft, clear_fixed
from napari_asm.io.project.store import open_project

SQUARE = np.array([[50.0, 50], [50, 150], [150, 150], [150, 50]])


def saved(desk):
    project = open_project(desk.session.project.path)
    return project.template, project.case(desk.session.case.id)


def define_square(desk):
    desk.draw(SQUARE)
    for corner in SQUARE:
        desk.drag(corner)


def test_the_first_case_defines_the_template_and_is_saved_at_once(blank):
    blank.draw(SQUARE)
    for click in ([47, 100], [100, 154], [100, 48]):
        blank.drag(click)
    template, case = saved(blank)
    [part] = template.parts
    assert (part.kind, part.names, part.between, part.clockwise) == ("closed", ("1", "2", "3"), (9, 19, 9), True)
    assert_allclose(case.annotation.outlines[part.name].fixed, [[50, 100], [100, 150], [100, 50]])
    assert_allclose(case.annotation.shape(template)[:3], [[50, 100], [50, 110], [50, 120]])
    assert len(blank.view.scene.marks) == 40 and "press P" in blank.session.hint
    assert case.status == "draft" and not case.replaceable


@given(order=st.permutations(range(4)), start=st.integers(0, 3), backwards=st.booleans())
def test_landmarks_clicked_in_any_order_make_a_valid_template(order, start, backwards):
    draft = template_edits.add_part(Draft.blank(None), np.roll(SQUARE, start, axis=0)[:: -1 if backwards else 1], True)
    for corner in order:
        draft = template_edits.add_fixed(draft, draft.parts[0], SQUARE[corner])
    assert not draft.problem
    assert_allclose(draft.shape[0], SQUARE[order[0]], atol=1e-9)
    assert_allclose(np.hypot(*(draft.shape - np.roll(draft.shape, 1, axis=0)).T), 10)


def test_open_and_closed_contours_and_loose_points_become_parts(blank):
    blank.draw(SQUARE[:3], closed=False)
    blank.draw([[10, 10], [10, 50], [30, 50], [30, 10]])
    blank.do(lambda session: session.choose("point"))
    blank.drag([180, 20])
    template, case = saved(blank)
    assert [part.kind for part in template.parts] == ["open", "closed", "points"]
    path, _, loose = (case.annotation.shape(template)[span] for span in template.slices)
    assert_allclose(path[[0, -1]], SQUARE[[0, 2]])
    assert_allclose(loose, [[180, 20]])


def test_later_cases_ask_by_name_and_refuse_a_wrong_count_or_order(blank):
    define_square(blank)
    blank.do(lambda s: s.change(lambda draft: template_edits.rename_fixed(draft, draft.parts[0], 1, "<b>apex")))
    blank.key("Enter")
    assert "Outline “outline”" in blank.session.hint
    blank.draw(SQUARE + 5)
    blank.drag(SQUARE[0] + 5)
    assert "“<b>apex”" in blank.session.hint
    blank.key("Enter")
    assert "1 of 4 fixed landmarks" in blank.jobs.notice
    for corner in (2, 1, 3):
        blank.drag(SQUARE[corner] + 5)
    blank.key("Enter")
    assert "must follow the contour clockwise" in blank.jobs.notice
    assert saved(blank)[1].status == "draft"
    blank.do(lambda session: session.change(clear_fixed))
    blank.drag(SQUARE[0] + 5)
    blank.key("N")
    blank.drag(SQUARE[2] + 5)
    blank.drag(SQUARE[3] + 5)
    blank.key("Enter")
    project = open_project(blank.session.project.path)
    case = project.case("bone_001")
    assert case.status == "accepted" and blank.session.case.id == "bone_002"
    assert np.flatnonzero(np.isnan(case.annotation.shape(project.template)[:, 0])).tolist() == [10]


def test_counts_change_later_with_nothing_redrawn(blank):
    define_square(blank)
    blank.key("Enter")
    blank.do(lambda s: s.change(lambda draft: template_edits.set_count(draft, draft.parts[0], 0, 3)))
    project = open_project(blank.session.project.path)
    assert_allclose(project.case("bone_000").annotation.shape(project.template)[:5, 1], [50, 75, 100, 125, 150])
    assert project.case("bone_001").status == "empty"


def test_landmarks_follow_edits_of_the_contour_and_slide_along_it(blank):
    define_square(blank)
    blank.do(lambda s: s.editor.commit(s.drawing.reshaped({("outline", 0): SQUARE + np.array([7, 0])})))
    assert_allclose(blank.draft.shape[::10], SQUARE + np.array([7, 0]))
    blank.drag([57, 50], [40, 70])
    assert_allclose(blank.draft.shape[0], [57, 70])


def test_every_edit_can_be_undone_and_redone(blank):
    define_square(blank)
    blank.drag(SQUARE[1], button=2)
    assert saved(blank)[0].parts[0].names == ("1", "2", "3")
    blank.do(lambda session: session.editor.commit(session.drawing.reshaped({}, [("outline", 0)])))
    assert saved(blank)[0] is None
    counts = []
    for _ in range(7):
        blank.key("Control-Z")
        counts.append((template := saved(blank)[0]) and len(template.parts[0].fixed))
    assert counts == [3, 4, 3, 2, 1, 0, None]
    assert saved(blank)[1].status == "empty" and not blank.view.scene.strokes
    for _ in range(5):
        blank.key("Control-Shift-Z")
    template, case = saved(blank)
    assert_allclose(case.annotation.shape(template)[::10], SQUARE)


def test_undo_cannot_take_the_template_from_under_other_cases(blank):
    define_square(blank)
    blank.key("J")
    blank.draw(SQUARE)
    blank.key("K")
    blank.key("Control-Z")
    assert "other cases now use these parts" in blank.jobs.notice
    assert len(saved(blank)[0].parts[0].fixed) == 4


def test_a_part_can_be_skipped_and_drawn_later(desk):
    desk.do(lambda session: session.change(lambda draft: Draft.blank(draft.template)))
    desk.key("N")
    desk.draw(SQUARE)
    desk.drag(SQUARE[0])
    desk.drag(SQUARE[2])
    case = saved(desk)[1]
    assert set(case.annotation.outlines) == {"ossicle"} and not desk.draft.problem
    desk.draw(SQUARE[:3] + 20, closed=False)
    assert "“inner shaft”" in desk.session.hint


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_line_of_known_length_sets_the_scale(blank, everywhere):
    project = blank.session.project
    project.describe_cases([replace(project.case("bone_001"), pixel_size=None, unit=None)])
    blank.do(lambda session: session.choose("scale"))
    blank.drag([10, 10], [40, 50])
    blank.do(lambda session: session.set_scale(10.0, "um", everywhere=everywhere))
    sizes = [(case.pixel_size, case.unit) for case in open_project(project.path).cases()]
    assert sizes[0] == (pytest.approx((0.2, 0.2)), "um")
    assert sizes[1:] == [sizes[0] if everywhere else (None, None), ((0.5, 0.5), "mm")]


@pytest.mark.parametrize("n_fixed", [0, 1, 3])
@pytest.mark.parametrize("direction", ["PR", "AL", "LP", "RA"])
def test_a_contour_gets_the_same_landmarks_in_whatever_order_its_image_is_stored(blank, direction, n_fixed):
    project, kite = blank.session.project, np.array([[30.0, 90], [70, 160], [170, 120], [90, 40]])
    stated = zip(project.case_ids, ["PL", direction], strict=False)
    project.describe_cases(replace(project.case(key), direction=own) for key, own in stated)
    turn, shapes = reorientation("PL", direction).linear, []
    blank.go("bone_000")
    for matrix in (np.eye(2), turn):
        blank.draw(drawn := (kite - 99.5) @ matrix + 99.5)
        for corner in drawn[:n_fixed]:
            blank.drag(corner)
        shapes.append((blank.draft.shape - 99.5) @ matrix.T)
        blank.key("Enter")
    assert blank.session.cases.counts["accepted"] == 2
    assert np.abs(shapes[0] - shapes[1]).max() < (1e-6 if n_fixed else 5.5)  # half of the 10.2 between two landmarks
