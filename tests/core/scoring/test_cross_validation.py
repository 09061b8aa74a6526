import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from napari_asm.core.scoring.cross_validation import hold_out, k_folds, linked_groups, paired_t_test

GROUPS = st.lists(st.integers(0, 9), min_size=2).filter(lambda g: len(set(g)) > 1)


def test_groups_link_through_other_cases():
    groups = linked_groups([["stack 1", "Ann"], ["stack 2", "Bob"], ["stack 3", "Ann"], ["stack 3", "Cy"]])
    assert groups[0] == groups[2] == groups[3] != groups[1]


@given(GROUPS, st.integers(2, 12), st.floats(0.01, 0.99))
def test_splits_keep_groups_whole(labels, n_folds, fraction):
    groups = np.unique(labels, return_inverse=True)[1]
    folds = k_folds(groups, n_folds, seed=0)
    assert sorted(np.concatenate(folds)) == list(range(len(groups)))
    for test in [*folds, hold_out(groups, fraction, seed=0)]:
        assert 0 < len(test) < len(groups)
        assert not set(groups[test]) & set(np.delete(groups, test))


def test_split_sizes():
    assert [len(fold) for fold in k_folds(np.arange(40), 5, seed=3)] == [8] * 5
    assert len(hold_out(np.arange(40), 0.25, seed=3)) == 10


def test_t_test_agrees_with_scipy_and_counts_a_group_once():
    first, second = np.random.default_rng(0).normal(size=(2, 12))
    expected = stats.ttest_rel(first, second)
    for repeats in (1, 3):
        found = paired_t_test(*(np.repeat(values, repeats) for values in (first, second, np.arange(12))))
        assert (found.n, found.t, found.p) == pytest.approx((12, expected.statistic, expected.pvalue))
        assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_t_test_on_equal_or_missing_values():
    values = np.array([1.0, 2, np.nan])
    assert paired_t_test(values, values, np.arange(3)).p == 1
    assert paired_t_test(values, values * np.nan, np.arange(3)).n == 0
