import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from napari_asm.core.stats.agreement import bland_altman, icc

# Shrout and Fleiss 1979, table 2: six targets and four judges.
JUDGES = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
# Bland and Altman 1986: peak flow in l/min by the Wright meter and the mini meter.
WRIGHT = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
MINI = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]


@given(st.floats(1e-6, 1e6), st.floats(-100, 100))
def test_the_icc_is_the_published_one_in_any_unit(scale, shift):
    found = icc(np.vstack([(JUDGES + shift) * scale, [1, np.nan, 1, 1]]))
    assert (found.n, found.value, found.low, found.high) == pytest.approx((6, 0.2898, 0.0188, 0.7611), abs=1e-4)


def test_a_constant_offset_lowers_the_icc():
    sizes = np.arange(10.0)
    assert icc(np.column_stack([sizes, sizes])).low == 1
    offset = icc(np.column_stack([sizes, sizes + 3]))
    assert offset.value == pytest.approx(sizes.var(ddof=1) / (sizes.var(ddof=1) + 4.5))
    assert offset.low < offset.value < offset.high


@pytest.mark.parametrize("readings", [np.empty((0, 2)), [[1, 2]], [[3, 3], [3, 3]]])
def test_without_two_cases_that_differ_there_is_no_icc(readings):
    assert np.isnan(icc(readings).value)


def test_the_limits_of_agreement_are_the_published_ones():
    found = bland_altman([*MINI, 1], [*WRIGHT, np.nan])
    assert (found.n, found.bias, found.sd) == pytest.approx((17, -2.1, 38.8), abs=0.05)
    assert (found.lower_limit, found.upper_limit) == pytest.approx((-78.1, 73.9), abs=0.05)
    assert (found.bias_low, found.bias_high) == pytest.approx(stats.ttest_rel(WRIGHT, MINI).confidence_interval())
