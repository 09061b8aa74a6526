"""The scores of an evaluation, and the tables made of them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.scoring.cross_validation import PairedTest, paired_t_test
from napari_asm.core.scoring.metrics import WHOLE
from napari_asm.core.shapes.template import Template
from napari_asm.io.project.case import Case
from napari_asm.workflows.evaluate.scores import (
    CaseScore,
    CurvePoint,
    Series,
    describe,
    figures,
    headline,
    measures_of,
    parts_of,
    title,
)
from napari_asm.workflows.evaluate.variants import Variant

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found.

    Attributes
    ----------
    template : Template
        What was outlined.
    cases : sequence of Case
        The cases that served as truth.
    truths : sequence of ndarray, shape (n_landmarks, ndim)
        Their shapes.
    groups : ndarray of int, shape (n_cases,)
        Equal for cases that were kept in one fold.
    scheme : str
        How the cases were split, in words.
    notes : sequence of str
        Which cases were used, and which left out.
    variants : sequence of Variant
        The methods and settings that were compared.
    series : sequence of Series
        The scores of each variant, and then of the references.
    curve : sequence of CurvePoint
        The learning curve, if it was asked for.
    report : Path or None
        The HTML file, if one was written.
    """

    template: Template
    cases: Sequence[Case]
    truths: Sequence[Array]
    groups: Array
    scheme: str
    notes: Sequence[str]
    variants: Sequence[Variant]
    series: Sequence[Series]
    curve: Sequence[CurvePoint] = ()
    report: Path | None = None

    @property
    def methods(self) -> Sequence[Series]:
        """The series of the variants."""
        return self.series[: len(self.variants)]

    @cached_property
    def headline(self) -> list[str]:
        """The main measures: the overlap (for volumes Dice), then the main distance."""
        return headline(self.template, self.series)

    @property
    def error(self) -> str:
        """The main distance."""
        return self.headline[1]

    @property
    def measure(self) -> str:
        """What ranks methods and cases: the overlap or Dice if it covers every part, else `error`."""
        return self.headline[0] if all(part.has_interior for part in self.template.parts) else self.error

    @cached_property
    def best_series(self) -> Series:
        """That of the `best` variant."""
        return min(self.methods, key=lambda s: (-s.objects.get("f1", 0), describe(self._losses(s)).get("mean", np.inf)))

    @property
    def best(self) -> Variant:
        """The method and settings with the best mean `measure`; where all objects were looked for, the best F1."""
        return self.variants[self.methods.index(self.best_series)]

    def worst_first(self, series: Series) -> list[CaseScore]:
        """The outcomes of `series` by their `measure`, beginning with any that have none.

        Parameters
        ----------
        series : Series
            One of `series`.

        Returns
        -------
        list of CaseScore
        """
        order = np.argsort(-np.nan_to_num(self._losses(series), nan=np.inf), kind="stable")
        return [series.outcomes[number] for number in order]

    def paired(self, first: Series, second: Series, measure: str) -> tuple[Array, Array]:
        """The `measure` of the series `first` and `second` for every case, NaN where one has no outline.

        Parameters
        ----------
        first, second : Series
            Two of `series`.
        measure : str
            One of `measures`.

        Returns
        -------
        tuple of two ndarrays, shape (n_cases,)
        """
        values = np.full((2, len(self.cases)), np.nan)
        for row, series in zip(values, (first, second), strict=True):
            row[[outcome.index for outcome in series.outcomes]] = series.values(measure)
        return values[0], values[1]

    def test(self, first: Series, second: Series, measure: str) -> PairedTest:
        """The paired t-test of `measure` between the series `first` and `second`.

        Parameters
        ----------
        first, second : Series
            Two of `series`.
        measure : str
            One of `measures`.

        Returns
        -------
        PairedTest
        """
        return paired_t_test(*self.paired(first, second, measure), self.groups)

    @property
    def pairs(self) -> list[tuple[Series, Series]]:
        """What is compared: the methods with each other, and the best with each observer."""
        observers = [(self.best_series, series) for series in self.series if series.kind == "observer"]
        return [*combinations(self.methods, 2), *observers]

    def case_rows(self) -> list[Row]:
        """One row for each method and held-out case, all parts together, the worst first.

        Returns
        -------
        list of dict
        """
        return [self._row(series, outcome, WHOLE) for series in self.methods for outcome in self.worst_first(series)]

    def score_rows(self) -> list[Row]:
        """One row for each series, case and part.

        Returns
        -------
        list of dict
        """
        return [self._row(s, outcome, part) for s in self.series for outcome in s.outcomes for part in self.parts]

    def summary_rows(self) -> list[Row]:
        """One row for each series, part and measure.

        Returns
        -------
        list of dict
        """
        return [
            {"method": series.label, "kind": series.kind, "part": part, "measure": measure, **statistics}
            for series in self.series
            for part in self.parts
            for measure in self.measures
            if (statistics := describe(series.values(measure, part)))
        ]

    def comparison_rows(self) -> list[Row]:
        """One row for each of `pairs` and main measure, with the paired t-test.

        Returns
        -------
        list of dict
        """
        return [
            {"first": first.label, "second": second.label, "measure": measure, **asdict(test)}
            for first, second in self.pairs
            for measure in self.headline[:2]
            if (test := self.test(first, second, measure)).n
        ]

    def object_rows(self) -> list[Row]:
        """One row for each method and image, with the objects found, missed and false, if all were looked for.

        Returns
        -------
        list of dict
        """
        return [
            {"case": self.cases[n.index].id, "method": s.label, "found": n.found, "missed": n.missed, "false": n.false}
            for s in self.methods
            for n in s.counts
        ]

    def curve_rows(self) -> list[Row]:
        """One row for each number of training cases.

        Returns
        -------
        list of dict
        """
        return [
            {"method": self.best.label, "n_train": point.n_train, "measure": self.measure, **statistics}
            for point in self.curve
            if (statistics := describe(point.series.values(self.measure)))
        ]

    @property
    def parts(self) -> list[str]:
        """The names under which scores are reported: `(all)` if there are several parts, and each part."""
        return parts_of(self.template)

    @cached_property
    def measures(self) -> list[str]:
        """The names of all measures."""
        return measures_of(self.series)

    def advice(self) -> str:
        """The learning curve's answer to "should I outline more?".

        Returns
        -------
        str
        """
        if len(self.curve) < 2:
            return "There are too few cases for a learning curve: outline more." if self.curve else ""
        fewer, more = self.curve[-2:]
        test = self.test(more.series, fewer.series, self.measure)
        helps = test.high < 0 if self.measure == self.error else test.low > 0
        verdict = "More cases are likely to help" if helps else "These data show no clear gain from more cases"
        return (
            f"{verdict}: from {fewer.n_train:.0f} to {more.n_train:.0f} training cases, {title(self.measure)} "
            f"changed by {test.difference:+.3f} (95 % interval {test.low:+.3f} to {test.high:+.3f})."
        )

    def summary(self) -> str:
        """The main figures as a few lines of text.

        Returns
        -------
        str
        """
        lines = [f"{self.scheme}.", *self.notes]
        for series in self.series:
            lines.append(f"{series.label}: {figures(series, self.headline)}")
            if self.template.ndim == 3:
                lines += [f"  {part}: {figures(series, self.headline, part)}" for part in self.parts[1:]]
            if series.objects:
                lines.append(
                    "  objects: {found} found, {missed} missed, {false} false, F1 {f1:.3f}".format(**series.objects)
                )
        if len(self.variants) > 1:
            lines.append(f"Best by {self.criterion}: {self.best.label}")
        return "\n".join(filter(None, [*lines, self.advice()]))

    @property
    def criterion(self) -> str:
        """What the `best` variant is best by, in words."""
        return "F1" if self.methods[0].counts else title(self.measure)

    def _losses(self, series: Series) -> Array:
        """`measure`, with the sign for which lower is better."""
        return series.values(self.measure) * (1 if self.measure == self.error else -1)

    def _row(self, series: Series, outcome: CaseScore, part: str) -> Row:
        case = self.cases[outcome.index]
        return {
            "case": case.id,
            "method": series.label,
            "kind": series.kind,
            "part": part,
            "subject": case.subject,
            "origin": case.annotation and case.annotation.origin,
            "fold": None if outcome.fold is None else outcome.fold + 1,
            "confidence": outcome.confidence,
            **outcome.measures[part],
        }
