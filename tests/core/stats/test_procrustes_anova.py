import numpy as np
import pytest
from scipy import stats

from napari_asm.core.stats.procrustes_anova import covariate_anova, group_anova

RNG = np.random.default_rng(0)
VALUES, EACH = RNG.normal(size=(24, 1)), np.arange(24)


def test_on_one_coordinate_it_is_the_ordinary_anova_and_regression():
    groups = np.repeat(["a", "b", "c"], [5, 8, 11])
    values = VALUES + 0.6 * (groups == "b")[:, None]
    found, expected = group_anova("g", values, groups, EACH), stats.f_oneway(*np.split(values[:, 0], [5, 13]))
    assert (found.df, found.df_residual, found.f) == (2, 21, pytest.approx(expected.statistic))
    assert found.p == pytest.approx(expected.pvalue, abs=0.05)
    found, line = covariate_anova("size", values, EACH**0.5, EACH), stats.linregress(EACH**0.5, values[:, 0])
    assert (found.r2, found.f) == pytest.approx((line.rvalue**2, (line.slope / line.stderr) ** 2))
    assert found.p == pytest.approx(line.pvalue, abs=0.05)


def test_copies_of_a_subject_add_no_evidence():
    copies = np.repeat(EACH, 1 + EACH % 5)
    for anova, term in [(group_anova, EACH % 2), (covariate_anova, EACH**0.5)]:
        once, repeated = anova("t", VALUES, term, EACH), anova("t", VALUES[copies], term[copies], copies)
        assert (repeated.f, repeated.p, repeated.df_residual) == pytest.approx((once.f, once.p, 22))
        assert (once.permuted, repeated.permuted) == ("cases", "subjects")


def test_groups_within_subjects_give_the_paired_test():
    values = VALUES + 50 * (EACH // 2)[:, None] + 0.7 * (EACH % 2)[:, None]
    found, paired = group_anova("side", values, EACH % 2, EACH // 2), stats.ttest_rel(values[::2, 0], values[1::2, 0])
    assert (found.permuted, found.df_residual, found.f) == ("within subjects", 11, pytest.approx(paired.statistic**2))
    assert found.p == pytest.approx(paired.pvalue, abs=0.05)


def test_one_subject_a_group_or_one_size_cannot_be_tested():
    assert np.isnan(group_anova("g", VALUES, EACH // 12, EACH // 12).p)
    assert np.isnan(covariate_anova("size", VALUES, np.full(24, 0.1), EACH).p)
