"""Landmarks put on pins, and loops undone."""

from itertools import combinations, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.arrays import from_complex
from napari_asm.core.methods.pins.snap_to_pins import respace, slide_spots, snap_to_pins, untangle
from napari_asm.core.methods.shared.crossings import crossing
from napari_asm.core.shapes.template import Part

N = 16
CIRCLE = 50 * np.exp(2j * np.pi * np.arange(N) / N)
NO_ONE = np.empty(0, int)


def is_simple(contour, closed):
    points = from_complex(np.append(contour, contour[:1]) if closed else contour)
    for (a, b), (c, d) in combinations(pairwise(points), 2):
        shares = np.linalg.solve(np.column_stack([b - a, c - d]), c - a)
        if (np.abs(shares - 0.5) < 0.5 - 1e-9).all():
            return False
    return True


@given(st.lists(st.integers(0, 10 * N - 1), min_size=1, max_size=N // 2, unique=True), st.sets(st.integers(0, N - 1)))
def test_landmarks_meet_every_pin_and_keep_their_order(tenths, fixed):
    spots = np.array(tenths) / 10
    places = 52 * np.exp(2j * np.pi * spots / N)
    result = snap_to_pins(Part("ring", "closed", N, tuple(fixed)), CIRCLE, spots, places, np.full(len(spots), -1))
    assert set(places) <= set(result)
    turns = np.angle(np.roll(result, -1) / result)
    assert (turns > 0).all() and np.isclose(turns.sum(), 2 * np.pi)


def test_a_pin_beside_a_corner_leaves_the_corner_alone():
    line = np.array([0, 10, 20, 20 + 10j, 20 + 20j])
    result = snap_to_pins(Part("bend", "open", 5, (2,)), line, np.array([1.7]), np.array([17 + 1j]), np.array([-1]))
    np.testing.assert_allclose(result, [0, 17 + 1j, 20, 20 + 10j, 20 + 20j])


@given(st.integers(0, 2**32 - 1), st.integers(4, 30), st.booleans())
def test_untangling_keeps_the_points_and_leaves_no_crossing(seed, count, closed):
    points = np.random.default_rng(seed).random((count, 2)).view(complex)[:, 0] * 100
    assert (crossing(points, closed) is None) == is_simple(points, closed)
    result = untangle(points, closed, NO_ONE)
    assert set(result) == set(points) and is_simple(result, closed)


def test_a_named_landmark_is_not_given_another_place():
    bow = np.array([0, 10 + 10j, 10, 10j])
    np.testing.assert_array_equal(untangle(bow, False, np.array([1])), bow)
    np.testing.assert_array_equal(untangle(bow, False, np.array([0])), bow[[0, 2, 1, 3]])


@given(st.floats(0, N - 0.01), st.floats(-3, 3))
def test_a_spot_follows_its_pin_along_the_contour(spot, slide):
    place = np.interp([spot + slide], np.arange(N), CIRCLE, period=N)
    found = slide_spots(Part("ring", "closed", N), CIRCLE, np.array([spot]), place)
    np.testing.assert_allclose(np.interp(found, np.arange(N), CIRCLE, period=N), place, atol=1e-6)


def test_only_an_overstretched_run_is_spaced_anew():
    line, part = np.array([0, 1, 2, 30, 38, 50, 60], complex), Part("line", "open", 7, (3,))
    result, spots = respace(part, line, np.arange(7) + 0j, np.array([2.5, 4.0]), np.array([-1, -1]))
    np.testing.assert_allclose(result, [0, 10, 20, 30, 38, 50, 60], atol=1e-6)
    np.testing.assert_allclose(np.interp(spots, np.arange(7), result), [16, 38], atol=1e-6)
