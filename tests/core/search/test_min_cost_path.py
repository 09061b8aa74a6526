from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.search.min_cost_path import min_cost_path


def path_cost(costs, path, alpha, closed):
    jumps = np.diff([*path, path[0]] if closed else path)
    return costs[np.arange(len(path)), path].sum() + alpha * np.abs(jumps).sum()


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 4), st.floats(0, 1), st.booleans())
def test_path_costs_as_little_as_the_best_by_brute_force(seed, n_points, n_positions, alpha, closed):
    costs = np.random.default_rng(seed).normal(size=(n_points, n_positions))
    best = min(path_cost(costs, p, alpha, closed) for p in product(range(n_positions), repeat=n_points))
    assert np.isclose(path_cost(costs, min_cost_path(costs, alpha, closed), alpha, closed), best)


def test_closing_the_contour_changes_the_path():
    costs = np.array([[0, 9, 1.5], [0, 9, 0], [9, 9, 0], [9, 9, 0]])
    assert min_cost_path(costs, 0.5, closed=False)[0] == 0
    assert min_cost_path(costs, 0.5, closed=True).tolist() == [2, 2, 2, 2]


@given(st.integers(0, 999), st.integers(0, 5), st.booleans())
def test_infinite_costs_force_the_path(seed, row, closed):
    costs = np.random.default_rng(seed).random((6, 5))
    costs[row, :4] = np.inf
    assert min_cost_path(costs, 100, closed).tolist() == [4] * 6
