import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import points_in_poly

from napari_asm.core.shapes.contours import nearest_on_contour, points_at, resample, signed_area
from napari_asm.core.shapes.labels import label_image
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.shapes.template import Part, Template

SQUARE = np.array([(0.0, 0), (0, 10), (10, 10), (10, 0)])
SEEDS = st.integers(0, 2**32 - 1)


def test_clockwise_on_screen_is_positive():
    assert (signed_area(SQUARE + 7), signed_area(SQUARE[::-1])) == (100, -100)


def test_walking_wraps_only_on_a_closed_contour():
    assert points_at(SQUARE, np.array([15, 45, -5]), closed=True).tolist() == [[5, 10], [0, 5], [5, 0]]
    assert points_at(SQUARE, np.array([45, -5]), closed=False).tolist() == [[10, 0], [0, 0]]
    assert resample(np.repeat(SQUARE, 2, axis=0), 4, closed=True).tolist() == SQUARE.tolist()
    assert resample(SQUARE, 3, closed=False).tolist() == [[0, 0], [5, 10], [10, 0]]


@given(seed=SEEDS, closed=st.booleans())
def test_projection_is_the_nearest_of_all_points_on_the_contour(seed, closed):
    contour, points = np.random.default_rng(seed).uniform(0, 50, (2, 6, 2))
    nearest, along = nearest_on_contour(contour, points, closed)
    by_search = np.linalg.norm(points[:, None] - resample(contour, 20_000, closed), axis=-1).min(axis=1)
    assert np.linalg.norm(nearest - points, axis=1) == pytest.approx(by_search, abs=0.02)
    assert points_at(contour, along, closed) == pytest.approx(nearest, abs=1e-8)


@pytest.mark.parametrize("step", [1, -1])
def test_normals_point_inward_whatever_the_winding(step):
    template, square = Template((Part("a", "closed", 4), Part("b", "open", 2), Part("c", "points", 1))), SQUARE[::step]
    found = template.normals(np.concatenate([square, [(0, 0), (0, 5), (3, 3)]]))
    assert found[:4] == pytest.approx((5 - square) / np.hypot(5, 5))
    assert found[4:].tolist() == [[1, 0], [1, 0], [0, 0]]


@given(seed=SEEDS, n_vertices=st.integers(3, 12))
def test_a_pixel_is_filled_if_its_centre_is_inside(seed, n_vertices):
    polygon = np.random.default_rng(seed).uniform(-15, 45, (n_vertices, 2))
    expected = points_in_poly(np.argwhere(np.ones((25, 30))), polygon).reshape(25, 30)
    assert np.array_equal(fill_polygon(polygon, (25, 30)), expected)


def test_polygons_that_share_an_edge_share_no_pixel():
    total = sum(fill_polygon(SQUARE + shift, (20, 20)).astype(int) for shift in SQUARE)
    assert (total == 1).all() and not fill_polygon(SQUARE + 50, (20, 20)).any()


def test_lines_points_and_nested_parts():
    assert np.array_equal(Part("a", "open", 2).mask(np.array([(-3.0, -3), (20, 20)]), (8, 8)), np.eye(8))
    points = Part("a", "points", 3).mask(np.array([(1.6, 2.4), (np.nan, np.nan), (-1, 0)]), (8, 8))
    assert np.argwhere(points).tolist() == [[2, 2]]
    template = Template((Part("inner", "closed", 4), Part("outer", "closed", 4)))
    labels = label_image(template, np.concatenate([SQUARE * 0.4 + 2.5, SQUARE + 0.5]), (12, 12))
    assert np.bincount(labels.ravel()).tolist() == [44, 16, 84]
