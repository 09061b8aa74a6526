"""The scores of one source of outlines, and how they are summed up and named."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.scoring.metrics import WHOLE, Scores, score_outline
from napari_asm.core.scoring.volumes import score_volume, surface_voxels
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.io.project.case import CaseInfo

ShapeWithVoxels = tuple[Array, Mapping[str, Voxels] | None]
"""A shape, and the masks that are kept of its surfaces."""
_WORDS = {
    "hausdorff": "Hausdorff",
    "surface_distance_95": "95th-percentile surface distance",
    **{
        name: name.replace("_", " ")
        for name in (
            *(f"{size}_{kind}_error" for size in ("mean", "max") for kind in ("point", "boundary")),
            "mean_surface_distance",
            "volume_error",
            "absolute_volume_error",
        )
    },
}


@dataclass(frozen=True, eq=False)
class CaseScore:
    """One outline of the case at `index`, with its measures by part and for the whole. A missed object's is NaN."""

    index: int
    shape: Array
    measures: Mapping[str, Scores]
    fold: int | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class ObjectCount:
    """The objects on the image of the case at `index`: the true ones `found` and `missed`, and `false` fits."""

    index: int
    found: int
    missed: int
    false: int


@dataclass(frozen=True, eq=False)
class Series:
    """The outlines from one source: a method, its shape model fitted to the truth, or another observer."""

    label: str
    kind: Literal["method", "shape model", "observer"]
    outcomes: Sequence[CaseScore]
    counts: Sequence[ObjectCount] = ()

    def values(self, measure: str, part: str = WHOLE) -> Array:
        """One measure of each outcome, NaN where it has none."""
        return np.array([outcome.measures[part].get(measure, np.nan) for outcome in self.outcomes])

    @property
    def objects(self) -> dict[str, float]:
        """The totals of `counts` and their F1; empty unless every object was looked for."""
        if not self.counts:
            return {}
        found, missed, false = np.sum([(one.found, one.missed, one.false) for one in self.counts], axis=0).tolist()
        return {"found": found, "missed": missed, "false": false, "f1": 2 * found / (2 * found + missed + false)}


@dataclass(frozen=True, eq=False)
class CurvePoint:
    """The held-out scores of models trained on `n_train` cases, on average."""

    n_train: float
    series: Series


def score_case(
    template: Template, case: CaseInfo, size: tuple[int, ...], found: ShapeWithVoxels, truth: ShapeWithVoxels
) -> dict[str, Scores]:
    """The measures by part of one outline against another, on a plane or on a volume of `size`."""
    if template.ndim == 2:
        return score_outline(template, found[0], truth[0], case.pixel_size, case.unit)
    own, true = (surface_voxels(template, shape, size, voxels) for shape, voxels in (found, truth))
    return score_volume(template, (found[0], truth[0]), (own, true), case.pixel_size, case.unit)


def parts_of(template: Template) -> list[str]:
    """The names under which scores are reported: the whole, unless it is the only part, and each part."""
    names = [part.name for part in template.parts]
    return [WHOLE, *names] if len(names) > 1 else names


def measures_of(series: Sequence[Series]) -> list[str]:
    """The names of all measures that occur."""
    return list(dict.fromkeys(name for one in series for outcome in one.outcomes for name in outcome.measures[WHOLE]))


def headline(template: Template, series: Sequence[Series]) -> list[str]:
    """The measures that a summary gives: the ratio, the main distance, and for volumes the usual others."""
    if template.ndim == 2:
        return ["overlap", "mean_boundary_error_px" if template.contours else "mean_point_error_px"]
    wanted = "mean_surface_distance", "surface_distance_95", "mean_point_error", "absolute_volume_error"
    return ["dice", *(name for start in wanted for name in measures_of(series) if name.startswith(start))]


def describe(values: Array) -> dict[str, float]:
    """The statistics of the values that are not NaN; empty if there is none."""
    known = values[~np.isnan(values)]
    if not len(known):
        return {}
    spread = float(known.std(ddof=1)) if len(known) > 1 else np.nan
    low, median, high = np.quantile(known, [0, 0.5, 1]).tolist()
    return {"n": len(known), "mean": float(known.mean()), "sd": spread, "median": median, "min": low, "max": high}


def figures(series: Series, measures: Sequence[str], part: str = WHOLE) -> str:
    """The mean and standard deviation of some measures, in words."""
    found = {measure: describe(series.values(measure, part)) for measure in measures}
    return ", ".join(
        f"{title(name)} {own['mean']:.3f} (sd {own['sd']:.3f})".removesuffix(" (sd nan)")
        for name, own in found.items()
        if own
    )


def title(measure: str) -> str:
    """A measure's column name in words: `hausdorff_px` is "Hausdorff (px)"."""
    for name, words in _WORDS.items():
        if measure.startswith(f"{name}_"):
            unit = measure[len(name) + 1 :]
            return f"{words} ({ {'ml': 'mL', 'percent': '%'}.get(unit, unit) })"
    return measure.replace("dice", "Dice")
