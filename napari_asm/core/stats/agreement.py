"""Agreement between readers on one measurement: the intraclass correlation, and Bland and Altman's limits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtri, stdtrit

QUANTILE = 0.975
"""The upper end of a 95 % interval."""
LIMIT_DEVIATIONS = 1.96
"""The limits of agreement hold 95 % of normally distributed differences."""


@dataclass(frozen=True)
class Icc:
    """An intraclass correlation over `n` cases, with its 95 % confidence interval. NaN where it is not defined."""

    n: int
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class BlandAltman:
    """The differences of `n` pairs of readings: their mean `bias`, their `sd`, and the 95 % limits of agreement.

    `bias_low` to `bias_high` is the bias's 95 % confidence interval.
    """

    n: int
    bias: float = np.nan
    sd: float = np.nan
    lower_limit: float = np.nan
    upper_limit: float = np.nan
    bias_low: float = np.nan
    bias_high: float = np.nan


def icc(readings: ArrayLike) -> Icc:
    """ICC(2,1) of (n_cases, n_readers) values: two-way random effects, absolute agreement, single readings.

    A case with a NaN is left out. The formulas are Shrout and Fleiss's (1979), and take the cases as independent.
    """
    values = np.asarray(readings, float)
    values = values[~np.isnan(values).any(axis=1)]
    n, k = values.shape
    if n < 2 or k < 2 or not np.ptp(values):
        return Icc(n)
    if not np.ptp(values, axis=1).any():
        return Icc(n, 1.0, 1.0, 1.0)
    values = (values - values.mean()) / values.std()
    by_case, by_reader = values.mean(axis=1, keepdims=True), values.mean(axis=0)
    cases, readers = k * by_case.var(ddof=1), n * by_reader.var(ddof=1)  # mean squares, as is `error`
    error = ((values - by_case - by_reader) ** 2).sum() / ((n - 1) * (k - 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        value = (cases - error) / (cases + (k - 1) * error + k * (readers - error) / n)
        of_readers, of_error = k * value * readers, (n + (k * n - n - k) * value) * error
        df = (of_readers + of_error) ** 2 / (of_readers**2 / (k - 1) + of_error**2 / ((n - 1) * (k - 1)))
        scaled = cases * np.array([1 / fdtri(n - 1, df, QUANTILE), fdtri(df, n - 1, QUANTILE)])
        low, high = n * (scaled - error) / (k * readers + (k * n - k - n) * error + n * scaled)
    return Icc(n, float(value), float(low), float(high))


def bland_altman(first: ArrayLike, second: ArrayLike) -> BlandAltman:
    """Bland and Altman's (1986) summary of `second - first`. A pair with a NaN is left out."""
    differences = np.subtract(second, first, dtype=float)
    differences = differences[~np.isnan(differences)]
    if (n := len(differences)) < 2:
        return BlandAltman(n, float(differences[0]) if n else np.nan)
    bias, sd = float(differences.mean()), float(differences.std(ddof=1))
    reach, margin = LIMIT_DEVIATIONS * sd, float(stdtrit(n - 1, QUANTILE)) * sd / n**0.5
    return BlandAltman(n, bias, sd, bias - reach, bias + reach, bias - margin, bias + margin)
