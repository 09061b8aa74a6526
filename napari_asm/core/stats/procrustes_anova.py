"""Whether shape depends on a group or on size: Goodall's F, with its p-value from permutations.

Cases of one subject are not independent, so they are averaged before the test, and never shuffled between subjects.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from napari_asm.core.arrays import Array

N_PERMUTATIONS = 999
"""With the observed order these make 1,000, so the smallest p is 0.001."""


@dataclass(frozen=True)
class ShapeTest:
    """A Procrustes ANOVA with one `term`. `f` and `p` are NaN if the cases cannot tell.

    `ss` is the term's sum of squared Procrustes distances, and `r2` its share of the total. `permuted` says what was
    shuffled: "cases", "subjects", or the groups "within subjects", whose own differences are then not in the total.
    """

    term: str
    df: int
    ss: float
    r2: float
    f: float
    p: float
    df_residual: int
    n_subjects: int
    permuted: str


def group_anova(term: str, scores: Array, groups: Array, subjects: Array, seed: int = 0) -> ShapeTest:
    """Test (n_cases, k) tangent coordinates or scores for a difference between groups; the labels are one a case.

    Each subject counts once in each of its groups. If a subject is in several, groups are compared within subjects.
    """
    groups, subjects = (np.unique(labels, return_inverse=True)[1] for labels in (groups, subjects))
    cells, cell_of = np.unique(np.stack([subjects, groups], axis=1), axis=0, return_inverse=True)
    means, design = _means(scores, cell_of.ravel()), _indicators(cells[:, 1])
    n_subjects, counts = int(subjects.max()) + 1, np.bincount(cells[:, 1])
    if len(cells) == n_subjects:
        blocks, df = np.zeros(len(cells), int), len(counts) - 1
        projection = design / np.sqrt(counts)[:, None]
        permuted = "cases" if n_subjects == len(scores) else "subjects"
    else:
        blocks, permuted = cells[:, 0], "within subjects"
        directions, strengths, _ = np.linalg.svd(_centred(design.T.toarray(), blocks), full_matrices=False)
        projection = directions[:, strengths > 1e-9].T
        df = len(projection)
    return _permutation_test(term, means, csr_array(projection), df, blocks, seed, n_subjects, permuted)


def covariate_anova(term: str, scores: Array, values: Array, subjects: Array, seed: int = 0) -> ShapeTest:
    """Test the regression of (n_cases, k) coordinates on one value a case. Each subject counts once, with its means."""
    subjects = np.unique(subjects, return_inverse=True)[1]
    means, centred = _means(scores, subjects), _means(values[:, None], subjects).T
    centred = centred - centred.mean()
    df = int(np.abs(centred).max() > 1e-9 * max(np.abs(values).max(), 1))
    projection = csr_array(centred / np.linalg.norm(centred) if df else 0 * centred)
    permuted = "cases" if len(means) == len(scores) else "subjects"
    return _permutation_test(term, means, projection, df, np.zeros(len(means), int), seed, len(means), permuted)


def _permutation_test(
    term: str, rows: Array, projection: csr_array, df: int, blocks: Array, seed: int, n_subjects: int, permuted: str
) -> ShapeTest:
    """`projection` has orthonormal rows that span the term. `rows` are shuffled within the sorted `blocks`."""
    rows = _centred(rows, blocks)
    total, ss = float((rows**2).sum()), float(((projection @ rows) ** 2).sum())
    df_residual = len(rows) - int(blocks.max()) - 1 - df
    f = p = np.nan
    if df and df_residual and total:
        f, rng = ss / df / max((total - ss) / df_residual, 1e-300), np.random.default_rng(seed)
        # The total stays the same, so F rises with the term's sum of squares.
        orders = (np.argsort(blocks + rng.random(len(rows))) for _ in range(N_PERMUTATIONS))
        as_large = sum(((projection @ rows[order]) ** 2).sum() >= ss * (1 - 1e-9) for order in orders)
        p = (1 + int(as_large)) / (1 + N_PERMUTATIONS)
    return ShapeTest(term, df, ss, ss / total if total else np.nan, f, p, df_residual, n_subjects, permuted)


def _indicators(labels: Array) -> csr_array:
    """The (n_labels, n) matrix that sums the rows of each label."""
    return csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def _means(rows: Array, labels: Array) -> Array:
    return _indicators(labels) @ rows / np.bincount(labels)[:, None]


def _centred(rows: Array, labels: Array) -> Array:
    return rows - _means(rows, labels)[labels]
