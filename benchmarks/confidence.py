"""Fit the coefficients of the confidence and of the landmarks' errors: `python -m benchmarks.confidence DATA`.

Only training halves are used. Each set is scored with coefficients fitted on the other sets. The last lines are the
coefficients fitted on all, for `core/methods/confidence/weights.py`.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import spearmanr

import napari_asm as asm
from benchmarks.datasets import SETS, Split, load, score, trained
from benchmarks.papers import print_table
from napari_asm.core.arrays import Array
from napari_asm.core.methods.confidence.stage import Evidence
from napari_asm.core.scoring.metrics import boundary_errors
from napari_asm.core.stats.alignment import rms_radius

NAMES = (*SETS, "teeth", "disc")
DRAWS = ((0,), (7,), (1, 2), (8, 9, 10, 11, 12), tuple(range(16, 40)))
"""The examples of each model. `teeth`, which has nine, takes the next."""
TEETH_DRAWS = ((0,), (1, 2), (0, 2, 4, 6, 8), (1, 3, 5, 7, 8), (0, 1, 2, 3, 4, 5))
N_HELD_OUT, N_FOREIGN = 12, 2
CAUTION = 3.0
"""How much worse a wrong fit called `ok` is than a good one sent for review."""
FAILED, GOOD = 0.7, 0.8
DIRECTIONS = (0, 1, 1, -1, -1, -1, -1, -1, 0, 1)
"""Which way each sign may count. No data should make a worse sign raise the confidence."""


@dataclass(frozen=True)
class Row:
    """One fit. `errors` is (2, n): each landmark's distance to its true place and to the true outline, in radii."""

    name: str
    n_examples: int
    kind: str
    quality: float
    evidence: Evidence
    errors: Array


def quality(template: asm.Template, shape: Array, truth: Array) -> float:
    """The overlap; for `wings`, point errors of 9 and 3 pixels count as `FAILED` and `GOOD`."""
    value = score(template, shape, truth)
    return value if template.regions else float(np.interp(value, [0, 3, 9, 40], [1, GOOD, FAILED, 0]))


def rows_of(name: str, model: asm.Model, held_out: Split, foreign: Sequence[Array]) -> Iterator[Row]:
    """The model's own fits; fits misled by a start far off and no locator; and fits of something else."""
    rng, judge, blind = np.random.default_rng(0), model.stages[-1], replace(model, stages=model.stages[1:])

    def row(kind: str, fit: asm.Fit, truth: Array | None) -> Row:
        value, errors, shape = 0.0, np.empty(0), fit.landmarks
        if truth is not None:
            value = quality(model.template, shape, truth)
            errors = np.array([np.hypot(*(shape - truth).T), boundary_errors(model.template, shape, truth)])
            errors /= rms_radius(truth)
        return Row(name, model.n_cases, kind, value, judge.evidence(fit.state), errors)

    for image, truth in zip(held_out.images, held_out.shapes, strict=True):
        yield row("own", model.fit(image), truth)
        centre = truth.mean(axis=0)
        start = (truth - centre) * rng.uniform(0.6, 1.3) + centre + rng.normal(0, 0.35, 2) * rms_radius(truth)
        yield row("misled", blind.fit(image, start=start), truth)
    for image in foreign:
        yield row("foreign", model.fit(image), None)


def small(image: Array) -> Array:
    """At most 600 pixels a side, which keeps the run short."""
    zoom = min(600 / max(image.shape), 1)
    return cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def collect(data: Path, names: Sequence[str]) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    others = {name: list(map(small, load(data, name, "train").images[:N_FOREIGN])) for name in NAMES}
    noise = [cv2.GaussianBlur(rng.random((256, 256)), (0, 0), sigma) for sigma in (0.3, 2, 6)]
    for name in names:
        split = load(data, name, "train")
        foreign = [image for other in NAMES if other[-6:] != name[-6:] for image in others[other]] + noise
        for number, draw in enumerate(TEETH_DRAWS if name == "teeth" else DRAWS):
            rest = rng.permutation([n for n in range(len(split.names)) if n not in draw])[:N_HELD_OUT]
            yield from rows_of(name, trained(split.pick(draw)), split.pick(rest), foreign[number % 2 :: 2])


def fit_confidence(rows: Sequence[Row]) -> Array:
    """A logistic regression in which small sets count more than their size."""
    signs = np.array([row.evidence.signs for row in rows])
    labels = np.interp([row.quality for row in rows], [FAILED, GOOD + 0.03], [0, 1])
    keys = [f"{row.name} {row.kind} {label > 0.5}" for row, label in zip(rows, labels, strict=True)]
    groups = np.unique(keys, return_inverse=True)[1]
    weights = 1 / np.sqrt(np.bincount(groups)[groups] + 5)
    weights *= np.where(labels > 0.5, 1, weights[labels > 0.5].sum() / weights[labels <= 0.5].sum())
    weights *= np.where(labels > 0.5, [1 if row.n_examples >= 5 else 0.5 for row in rows], CAUTION)
    return logistic_regression(signs, labels, weights, DIRECTIONS)


def logistic_regression(signs: Array, labels: Array, weights: Array, directions: Sequence[int]) -> Array:
    """The slopes for weighted rows with soft labels, each of the sign that `directions` gives it, if it gives one."""

    def loss(slopes: Array) -> tuple[float, Array]:
        odds, ridge = signs @ slopes, 0.01 * np.append(0, slopes[1:])
        value = weights @ (np.logaddexp(0, odds) - labels * odds) + 0.5 * ridge @ slopes
        return value, signs.T @ (weights * (expit(odds) - labels)) + ridge

    bounds = [(0 if way > 0 else None, 0 if way < 0 else None) for way in directions]
    return minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x


def fit_errors(rows: Sequence[Row], border: bool) -> Array:
    """Least squares on logarithms: the slopes from how the landmarks of one fit differ, then the overall level."""
    rows = [r for r in rows if r.kind == "own" and r.quality > FAILED and not (border and r.name == "wings")]
    local = slice(2, None if border else -2)
    signs = [row.evidence.error_signs for row in rows]
    logs = [np.log(0.2 * row.errors[0] + row.errors[1] + 0.002) for row in rows]
    within = np.concatenate([(one[:, local] - one[:, local].mean(axis=0)) / np.sqrt(len(one)) for one in signs])
    slopes = np.zeros(signs[0].shape[1])
    slopes[local] = np.linalg.lstsq(within, np.concatenate([(v - v.mean()) / np.sqrt(len(v)) for v in logs]))[0]
    levels = [np.log(row.errors[0].mean() / np.exp(one @ slopes).mean()) for row, one in zip(rows, signs, strict=True)]
    slopes[:2] = np.linalg.lstsq(np.array([one[0, :2] for one in signs]), levels)[0]
    return slopes


def report(rows: Sequence[Row]) -> None:
    table, totals = [], np.zeros((4, 2), int)
    for name in dict.fromkeys(row.name for row in rows):
        own, others = [row for row in rows if row.name == name], [row for row in rows if row.name != name]
        slopes, error_slopes = fit_confidence(others), fit_errors(others, name != "wings")
        groups = (
            [row for row in own if row.kind == "foreign"],
            [row for row in own if row.kind == "own" and row.quality < FAILED],
            [row for row in own if row.kind == "misled" and row.quality < FAILED],
            [row for row in own if row.kind == "own" and row.quality >= GOOD and row.n_examples >= 5],
        )
        counts = np.array([(sum(row.evidence.signs @ slopes < 0 for row in group), len(group)) for group in groups])
        ranks = [spearmanr(row.evidence.error_signs @ error_slopes, row.errors[1])[0] for row in groups[-1]]
        table.append([name, *(f"{a} of {b}" for a, b in counts), f"{np.mean(ranks):.2f}"])
        totals += counts
    table.append(["all", *(f"{a} of {b}" for a, b in totals), ""])
    header = ["Set", "Something else", "Failed", "Made to fail", "Good, from 5 on", "Rank correlation of errors"]
    print_table("Marked `review`, with coefficients from the other sets", header, table)
    fitted = {"ODDS_OF_GOOD": fit_confidence(rows)}
    fitted |= {"ERRORS_ON_CONTOURS": fit_errors(rows, True), "ERRORS_ELSEWHERE": fit_errors(rows, False)}
    for constant, values in fitted.items():
        print(f"{constant} = {tuple(values.round(2).tolist())}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    report(list(collect(parser.parse_args().data, NAMES)))


if __name__ == "__main__":
    main()
