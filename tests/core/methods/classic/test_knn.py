import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from napari_asm.core.methods.classic.optimal_features import knn, selection, simd
from napari_asm.core.methods.classic.optimal_features.classifiers import step_costs
from napari_asm.core.methods.classic.optimal_features.knn import probabilities
from napari_asm.core.methods.classic.optimal_features.selection import (
    Labelled,
    select_backward,
    select_features,
    select_forward,
)
from napari_asm.core.methods.classic.optimal_features.train import SELECTION_SAMPLES, split_halves


def by_scipy(samples, labels, queries, k):
    distances, indices = KDTree(samples).query(queries, list(range(1, min(k, len(samples)) + 1)))
    weights = np.exp(distances[:, :1] ** 2 - distances**2)
    return (weights * labels[indices]).sum(1) / weights.sum(1)


def error_by_scipy(training, validation, features):
    found = by_scipy(training.samples[:, features], training.inside, validation.samples[:, features], 5)
    return ((found - validation.inside) ** 2).sum()


def halves(seed, n=90):
    """Inside is a disc in features 2 and 5; the other six are noise."""
    samples = np.random.default_rng(seed).normal(size=(2, n, 8)).astype(np.float32)
    return [Labelled(half, np.hypot(half[:, 2], half[:, 5]) < 1.2) for half in samples]


@given(st.integers(0, 999), st.integers(1, 80), st.integers(1, 40), st.integers(1, 11), st.sampled_from([1, 5]))
def test_probabilities_agree_with_scipy(seed, n_samples, n_queries, n_features, k):
    rng = np.random.default_rng(seed)
    samples, queries = rng.normal(size=(n_samples, n_features)), rng.normal(size=(n_queries, n_features))
    labels = rng.random(n_samples) < 0.5
    assert np.allclose(probabilities(samples, labels, queries, k), by_scipy(samples, labels, queries, k), atol=1e-4)


def test_a_far_query_still_gets_a_vote():
    assert probabilities(
        np.array([[0.0], [1.0]]), np.array([False, True]), np.array([[900.0], [-900]]), 5
    ).tolist() == [1, 0]


@pytest.mark.parametrize("seed", range(4))
def test_forward_selection_is_the_exhaustive_greedy_search(seed):
    training, validation = halves(seed)
    path, errors = [], []
    for _ in range(4):
        error, feature = min((error_by_scipy(training, validation, [*path, f]), f) for f in range(8) if f not in path)
        path, errors = [*path, feature], [*errors, error]
    chosen, error = select_forward(training, validation, 4, 5)
    assert chosen == path[: len(chosen)]
    assert error == pytest.approx(errors[len(chosen) - 1], rel=1e-4) and error < 1.1 * min(errors)


def test_selection_finds_the_telling_features_and_backward_drops_noise():
    training, validation = halves(0, 300)
    assert sorted(select_features(training, validation, 10, 5)) == [2, 5]
    assert select_backward(
        training, validation, [0, 2, 7, 5], error_by_scipy(training, validation, [0, 2, 7, 5]), 5
    ) == [2, 5]


@given(st.integers(1, 200))
def test_halves_are_bounded_and_share_no_case(n_cases):
    first, second = split_halves(n_cases, 25, 0)
    assert 0 < len(second) <= len(first) <= SELECTION_SAMPLES
    assert not set(first // (25 if n_cases > 1 else 1)) & set(second // (25 if n_cases > 1 else 1))


def test_eq_9():
    inside = np.random.default_rng(0).random((3, 13))
    expected = [[g[i - 2 : i].sum() + (1 - g[i : i + 3]).sum() for i in range(2, 11)] for g in inside]
    assert np.allclose(step_costs(inside, 2), expected)


def test_the_cached_kernels_are_in_the_file_of_their_intrinsics():
    """numba renews a cached kernel only when its own file changes."""
    kernels = [one for module in (knn, selection, simd) for one in vars(module).values() if hasattr(one, "py_func")]
    assert {inspect.getfile(kernel.py_func) for kernel in kernels} == {inspect.getfile(simd.keep_smallest.__wrapped__)}
