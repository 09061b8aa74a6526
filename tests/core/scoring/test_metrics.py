from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import directed_hausdorff

from napari_asm.core.scoring.metrics import boundary_errors, score_outline
from napari_asm.core.scoring.overlap import match_objects, overlap
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.template import Template


def score(kind, shape, truth, pixel_size=None):
    template = Template((Part("p", kind, len(truth)),))
    scores = score_outline(template, np.array(shape, float), np.array(truth, float), pixel_size, "mm")["p"]
    unit = "_mm" if pixel_size else "_px"
    return SimpleNamespace(**{name.removesuffix(unit): value for name, value in scores.items()})


def ring(radii, turn=0.0):
    angles = turn + np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    return 300 + np.array(radii)[:, None] * np.stack([np.sin(angles), np.cos(angles)], axis=1)


def test_shifted_square():
    square = np.array([(0, 0), (0, 10), (10, 10), (10, 0)])
    scores = score("closed", square + np.array([0, 2]), square)
    assert (scores.overlap, scores.dice) == pytest.approx((8 / 12, 0.8), abs=1e-3)
    assert (scores.hausdorff, scores.mean_point_error, scores.max_point_error) == pytest.approx((2, 2, 2))


def test_sliding_along_a_circle_is_a_point_error_but_no_boundary_error():
    scores = score("closed", ring([50] * 24, turn=np.pi / 24), ring([50] * 24))
    assert scores.mean_point_error == pytest.approx(100 * np.sin(np.pi / 48))
    assert scores.max_boundary_error < 0.002  # the polygon, unlike the spline, would be 0.43 away
    assert scores.hausdorff == pytest.approx(50 * (1 - np.cos(np.pi / 24)), abs=1e-3)


def test_concentric_circles():
    scores = score("closed", ring([40] * 60), ring([50] * 60))
    assert scores.overlap == pytest.approx(0.64, abs=1e-3)
    assert (scores.mean_boundary_error, scores.hausdorff) == pytest.approx((10, 10), abs=1e-3)


def test_open_contour_in_physical_units_with_oblong_pixels():
    scores = score("open", [(3, 0), (3, 7), (1, 10)], [(0, 0), (0, 5), (0, 10)], (2.0, 0.5))
    assert np.isnan([scores.overlap, scores.dice]).all()
    assert (scores.max_point_error, scores.mean_boundary_error) == pytest.approx((np.hypot(6, 1), 14 / 3))


def test_loose_points_are_not_matched_to_their_neighbours():
    scores = score("points", [(0, 9), (0, 10)], [(0, 0), (0, 10)])
    assert (scores.mean_point_error, scores.max_boundary_error) == (4.5, 9)


def test_missing_landmarks_are_not_scored_and_not_bridged():
    truth = np.array([(0, 0), (0, 10), (np.nan, np.nan), (0, 30), (0, 40)])
    shape = np.array([(1.0, 0), (0, 20), (50, 50), (1, 30), (1, 40)])
    errors = boundary_errors(Template((Part("p", "open", 5),)), shape, truth)
    np.testing.assert_allclose(errors, [1, 10, np.nan, 1, 1])
    assert np.isnan(list(vars(score("open", shape, truth * np.nan)).values())).all()


def test_collapsed_and_repeated_points():
    scores = score("closed", np.zeros((5, 2)), [(0, 0), (0, 4), (0, 4), (3, 4), (0, 0)])
    assert (scores.overlap, scores.hausdorff) == (0, pytest.approx(5))


@given(st.integers(0, 1000))
def test_agrees_with_simpleitk_and_scipy(seed):
    import SimpleITK as sitk
    from skimage.draw import polygon2mask

    rng = np.random.default_rng(seed)
    shape, truth = ring(rng.uniform(150, 250, 9), rng.uniform(0, 1)), ring(rng.uniform(150, 250, 9))
    scores, measures = score("closed", shape, truth), sitk.LabelOverlapMeasuresImageFilter()
    measures.Execute(*(sitk.GetImageFromArray(polygon2mask((600, 600), p).astype(np.uint8)) for p in (shape, truth)))
    assert scores.overlap == pytest.approx(measures.GetJaccardCoefficient(), abs=1e-3)
    assert scores.dice == pytest.approx(measures.GetDiceCoefficient(), abs=1e-3)
    a, b = (np.linspace(p, np.roll(p, 1, axis=0), 300).reshape(-1, 2) for p in (shape, truth))
    assert scores.hausdorff == pytest.approx(max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0]), abs=0.3)
    assert scores.mean_boundary_error <= scores.mean_point_error


def test_missing_landmarks_leave_a_perfect_fit_perfect_and_a_missed_part_scores_nothing():
    shape, template = ring([50] * 16), Template((Part("p", "closed", 16),))
    truth = np.where(np.arange(16)[:, None] < 5, np.nan, shape)
    assert overlap(template, shape, truth) == score("closed", shape, truth).overlap == 1
    assert overlap(template, shape * np.nan, truth) == score("closed", shape * np.nan, truth).overlap == 0


@pytest.mark.parametrize("kind", ["closed", "points"])
def test_each_object_is_matched_once_and_only_if_near(kind):
    shape, template = ring([50] * 16), Template((Part("p", kind, 16),))
    found, truths = [shape + 40, shape + 203, shape + 201, shape - 500], [shape, shape + 200]
    assert match_objects(template, found, truths) == [(2, 1)]
    assert match_objects(template, [], truths) == []
