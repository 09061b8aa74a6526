"""The scores of an evaluation, and the tables made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.scoring.cross_validation import PairedTest, paired_t_test
from napari_asm.core.scoring.metrics import DISTANCES, RATIOS, Scores, in_units, pooled, score_parts
from napari_asm.core.shapes.template import Template
from napari_asm.io.project.case import Case
from napari_asm.workflows.evaluate.variants import Variant

Row = dict[str, Any]
WHOLE = "(all)"
"""In the `part` column: all parts together."""
OVERLAP = "overlap"


@dataclass(frozen=True, eq=False)
class CaseScore:
    """One outline of the case at `index`, with its measures by part and for the `WHOLE`."""

    index: int
    shape: Array
    measures: Mapping[str, Mapping[str, float]]
    fold: int | None = None
    confidence: float | None = None


@dataclass(frozen=True, eq=False)
class Series:
    """The outlines from one source: a method, its shape model fitted to the truth, or another observer."""

    label: str
    kind: Literal["method", "shape model", "observer"]
    outcomes: Sequence[CaseScore]

    def values(self, measure: str, part: str = WHOLE) -> Array:
        return np.array([outcome.measures[part].get(measure, np.nan) for outcome in self.outcomes])


@dataclass(frozen=True, eq=False)
class CurvePoint:
    """The held-out scores of models trained on `n_train` cases, on average."""

    n_train: float
    series: Series


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found. `series` begins with one entry for each of `variants`.

    `groups` numbers the cases that were kept together. `report` is the HTML file, if one was written.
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
        return self.series[: len(self.variants)]

    @property
    def error(self) -> str:
        """The main distance."""
        return "mean_boundary_error_px" if self.template.on_contour.any() else "mean_point_error_px"

    @property
    def measure(self) -> str:
        """What ranks methods and cases: the overlap if it covers every part, else `error`."""
        return OVERLAP if all(part.kind == "closed" for part in self.template.parts) else self.error

    def losses(self, series: Series) -> Array:
        """`measure`, with the sign for which lower is better."""
        return series.values(self.measure) * (-1 if self.measure == OVERLAP else 1)

    @cached_property
    def best_series(self) -> Series:
        return min(self.methods, key=lambda series: np.nanmean(self.losses(series)))

    @property
    def best(self) -> Variant:
        """The method and settings with the best mean `measure`."""
        return self.variants[self.methods.index(self.best_series)]

    def worst_first(self, series: Series) -> list[CaseScore]:
        return [series.outcomes[number] for number in np.argsort(-self.losses(series), kind="stable")]

    def paired(self, first: Series, second: Series, measure: str) -> tuple[Array, Array]:
        """Both series' values for every case, NaN where one has no outline."""
        values = np.full((2, len(self.cases)), np.nan)
        for row, series in zip(values, (first, second), strict=True):
            row[[outcome.index for outcome in series.outcomes]] = series.values(measure)
        return values[0], values[1]

    def test(self, first: Series, second: Series, measure: str) -> PairedTest:
        return paired_t_test(*self.paired(first, second, measure), self.groups)

    @property
    def pairs(self) -> list[tuple[Series, Series]]:
        """What is compared: the methods with each other, and the best with each observer."""
        observers = [(self.best_series, series) for series in self.series if series.kind == "observer"]
        return [*combinations(self.methods, 2), *observers]

    def case_rows(self) -> list[Row]:
        """One row for each method and held-out case, all parts together, the worst first."""
        return [self._row(series, outcome, WHOLE) for series in self.methods for outcome in self.worst_first(series)]

    def score_rows(self) -> list[Row]:
        """One row for each series, case and part."""
        return [self._row(s, outcome, part) for s in self.series for outcome in s.outcomes for part in self.parts]

    def summary_rows(self) -> list[Row]:
        """One row for each series, part and measure."""
        return [
            {"method": series.label, "kind": series.kind, "part": part, "measure": measure, **statistics}
            for series in self.series
            for part in self.parts
            for measure in self.measures
            if (statistics := describe(series.values(measure, part)))
        ]

    def comparison_rows(self) -> list[Row]:
        return [
            {"first": first.label, "second": second.label, "measure": measure, **asdict(test)}
            for first, second in self.pairs
            for measure in (OVERLAP, self.error)
            if (test := self.test(first, second, measure)).n
        ]

    def curve_rows(self) -> list[Row]:
        return [
            {"method": self.best.label, "n_train": point.n_train, "measure": self.measure, **statistics}
            for point in self.curve
            if (statistics := describe(point.series.values(self.measure)))
        ]

    @property
    def parts(self) -> list[str]:
        names = [part.name for part in self.template.parts]
        return [WHOLE, *names] if len(names) > 1 else names

    @cached_property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(name for s in self.series for o in s.outcomes for name in o.measures[WHOLE]))

    def advice(self) -> str:
        """The learning curve's answer to "should I outline more?"."""
        if len(self.curve) < 2:
            return "There are too few cases for a learning curve: outline more." if self.curve else ""
        fewer, more = self.curve[-2:]
        test = self.test(more.series, fewer.series, self.measure)
        helps = test.low > 0 if self.measure == OVERLAP else test.high < 0
        verdict = "More cases are likely to help" if helps else "These data show no clear gain from more cases"
        return (
            f"{verdict}: from {fewer.n_train:.0f} to {more.n_train:.0f} training cases, {title(self.measure)} "
            f"changed by {test.difference:+.3f} (95 % interval {test.low:+.3f} to {test.high:+.3f})."
        )

    def summary(self) -> str:
        """The main figures as a few lines of text."""
        lines = [f"{self.scheme}.", *self.notes]
        for series in self.series:
            found = {measure: describe(series.values(measure)) for measure in (OVERLAP, self.error)}
            figures = (f"{title(name)} {s['mean']:.3f} (sd {s['sd']:.3f})" for name, s in found.items() if s)
            lines.append(f"{series.label}: {', '.join(figures)}")
        if len(self.variants) > 1:
            lines.append(f"Best by {title(self.measure)}: {self.best.label}")
        return "\n".join(filter(None, [*lines, self.advice()]))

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


def measure_case(template: Template, case: Case, shape: Array, truth: Array) -> dict[str, dict[str, float]]:
    """The measures by part. Distances are named with their unit: pixels, and the case's own if it has a pixel size."""

    def with_whole(parts: dict[str, Scores]) -> dict[str, Scores]:
        return {**parts, WHOLE: pooled(template, parts, shape + truth)}

    in_pixels = score_parts(template, shape, truth)
    by_unit = {"px": with_whole(in_pixels)}
    if size := case.pixel_size:
        square = {name: in_units(scores, size[0]) for name, scores in in_pixels.items()}
        physical = square if size[0] == size[1] else score_parts(template, shape, truth, size)
        by_unit.setdefault(case.unit or "units", with_whole(physical))
    return {
        part: {name: getattr(scores, name) for name in RATIOS}
        | {f"{name}_{unit}": getattr(by_unit[unit][part], name) for unit in by_unit for name in DISTANCES}
        for part, scores in by_unit["px"].items()
    }


def describe(values: Array) -> dict[str, float]:
    """The statistics of the values that are not NaN; empty if there is none."""
    known = values[~np.isnan(values)]
    if not len(known):
        return {}
    spread = float(known.std(ddof=1)) if len(known) > 1 else np.nan
    low, median, high = np.quantile(known, [0, 0.5, 1]).tolist()
    return {"n": len(known), "mean": float(known.mean()), "sd": spread, "median": median, "min": low, "max": high}


def title(measure: str) -> str:
    """A measure's column name in words: `hausdorff_px` is "Hausdorff (px)"."""
    for name in DISTANCES:
        if measure.startswith(f"{name}_"):
            return f"{name.replace('_', ' ').replace('hausdorff', 'Hausdorff')} ({measure[len(name) + 1 :]})"
    return measure.replace("dice", "Dice")
