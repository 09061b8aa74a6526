"""Splitting cases so that none is tested by a model that saw its subject, and comparing the scores."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtr, stdtrit

from napari_asm.core.arrays import Array


def linked_groups(keys: Sequence[Iterable[Hashable]]) -> Array:
    """A number for each case, equal for cases that share a key, directly or through other cases."""
    first: dict[Hashable, int] = {}
    links = [(case, first.setdefault(key, case)) for case, own in enumerate(keys) for key in own]
    graph = coo_array((np.ones(len(links)), np.array(links).T), shape=(len(keys), len(keys)))
    return connected_components(graph, directed=False)[1]


def k_folds(groups: Array, n_folds: int, seed: int) -> list[Array]:
    """The test cases of each fold: whole groups, in folds of about equal size."""
    sizes = np.bincount(groups)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    fold_of, filled = np.zeros(len(sizes), int), np.zeros(min(n_folds, len(sizes)), int)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return [np.flatnonzero(fold_of[groups] == fold) for fold in range(len(filled))]


def hold_out(groups: Array, fraction: float, seed: int) -> Array:
    """The test cases: whole groups, about `fraction` of all cases, and neither none nor all."""
    shuffled = np.random.default_rng(seed).permutation(groups.max() + 1)
    taken = np.cumsum(np.bincount(groups)[shuffled])[:-1]
    return np.flatnonzero(np.isin(groups, shuffled[: np.abs(taken - fraction * len(groups)).argmin() + 1]))


@dataclass(frozen=True)
class PairedTest:
    """The mean difference over `n` independent pairs, its 95 % confidence interval, and the two-sided p-value."""

    n: int
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan
    t: float = np.nan
    p: float = np.nan


def paired_t_test(first: Array, second: Array, groups: Array) -> PairedTest:
    """The paired t-test of van Ginneken 2002, section VI, on `first - second`.

    Cases of one group are not independent, so each group counts once, with its mean.
    """
    known = ~np.isnan(first - second)
    index = np.unique(groups[known], return_inverse=True)[1]
    differences = np.bincount(index, (first - second)[known]) / np.bincount(index)
    if (n := len(differences)) < 2:
        return PairedTest(n, float(differences[0]) if n else np.nan)
    mean, error = float(differences.mean()), float(differences.std(ddof=1) / np.sqrt(n))
    t = mean / max(error, 1e-300)
    margin = float(stdtrit(n - 1, 0.975)) * error
    return PairedTest(n, mean, mean - margin, mean + margin, t, float(2 * stdtr(n - 1, -abs(t))))
