import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.errors import InputError
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.core.shapes.template import Part, Template

NAN = (np.nan, np.nan)
LINE = np.column_stack([np.zeros(13), np.arange(13.0)])


def on_circle(degrees):
    """Clockwise on screen from the top."""
    return 50 * np.column_stack([-np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def drawn(start=0, step=1):
    return np.roll(on_circle(np.arange(360)), start, axis=0)[::step]


@given(start=st.integers(0, 359), step=st.sampled_from([1, -1]), turn=st.floats(0, 360))
def test_landmarks_do_not_depend_on_how_the_contour_was_drawn(start, step, turn):
    part = Part.from_counts("a", "closed", ["p", "q", "r"], [1, 2, 0])
    landmarks = Outline(drawn(start, step), 1.1 * on_circle(turn + np.array([0, 90, 270]))).sample(part)
    assert landmarks == pytest.approx(on_circle(turn + np.array([0, 45, 90, 150, 210, 270])), abs=0.1)


@given(start=st.integers(0, 359), step=st.sampled_from([1, -1]), n_fixed=st.integers(0, 2))
def test_with_few_fixed_landmarks_the_direction_is_the_parts(start, step, n_fixed):
    for clockwise, sign in (None, 1), (False, -1):
        part = Part("a", "closed", 4, (0, 2)[:n_fixed], clockwise=clockwise)
        landmarks = Outline(drawn(start, step), on_circle(np.array([0, 180][:n_fixed]))).sample(part)
        assert landmarks == pytest.approx(on_circle(sign * np.arange(0, 360, 90)), abs=0.1)


@pytest.mark.parametrize("step", [1, -1])
def test_an_open_contour_is_sampled_between_its_visible_landmarks(step):
    part = Part.from_counts("a", "open", ["p", "q", "r"], [1, 1])
    assert Outline(LINE[::step], LINE[[1, 3, 11]]).sample(part)[:, 1].tolist() == [1, 2, 3, 7, 11]
    cut = Outline(LINE[::step], np.array([NAN, LINE[3], LINE[11]])).sample(part)
    np.testing.assert_array_equal(cut[:, 1], [np.nan, np.nan, 3, 7, 11])


def test_given_landmarks_are_kept_until_the_counts_change():
    part, given_points = Part("a", "open", 3), LINE[[0, 1, 12]]
    outline = Outline.from_landmarks(part, given_points)
    assert outline.sample(part).tolist() == given_points.tolist()
    assert outline.sample(Part("a", "open", 4))[:, 1].tolist() == [0, 4, 8, 12]


@pytest.mark.parametrize("fixed", [(), (0,)])
def test_a_part_that_is_missing_whole_stays_so_when_the_counts_change(fixed):
    outline = Outline.from_landmarks(Part("a", "closed", 4, fixed), np.full((4, 2), np.nan))
    assert np.isnan(outline.sample(Part("a", "closed", 6, fixed))).all()


@pytest.mark.parametrize(
    ("outline", "cause"),
    [
        (Outline(), "not drawn"),
        (Outline(drawn(), on_circle(np.array([0]))), "1 of 3"),
        (Outline(drawn(), on_circle(np.array([0, 200, 100]))), "clockwise"),
    ],
)
def test_an_unfinished_outline_says_why(outline, cause):
    with pytest.raises(InputError, match=cause):
        outline.sample(Part("a", "closed", 9, (0, 3, 6), clockwise=True))


@given(seed=st.integers(0, 999), missing=st.sets(st.integers(0, 9)))
def test_a_shape_comes_back_with_its_missing_landmarks(seed, missing):
    template = Template((Part("a", "closed", 5, (1,)), Part("b", "open", 3), Part("c", "points", 2)))
    shape = np.random.default_rng(seed).uniform(0, 99, (10, 2))
    shape[list(missing)] = np.nan
    np.testing.assert_array_equal(Annotation.from_shape(template, shape).shape(template), shape)
    assert np.isnan(Annotation().shape(template)).all()
