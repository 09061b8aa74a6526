"""Accuracy, robustness, confidence and pins of the default method: `python -m benchmarks.accuracy DATA`."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.stats import spearmanr

import napari_asm as asm
from benchmarks.datasets import SETS, Split, load, score, trained
from benchmarks.pinning import drag_vertex, worst_place
from napari_asm.core.arrays import Array
from napari_asm.core.scoring.metrics import boundary_errors
from napari_asm.core.stats.alignment import rms_radius
from tests.support.image_changes import CHANGES, Changed, any_angle, red_on_green

REAL = ("lungs", "callosum", "head", "wings")
N_DRAWS = 4


@dataclass(frozen=True)
class Trial:
    """The default trained on one set's `first5` or `train`, and its fits on `test`."""

    data: Path
    name: str
    source: str
    test: Split

    @cached_property
    def model(self) -> asm.Model:
        return trained(load(self.data, self.name, self.source))

    @cached_property
    def fits(self) -> list[asm.Fit]:
        return [self.model.fit(image) for image in self.test.images]

    def scores(self, fits: Sequence[asm.Fit]) -> Array:
        pairs = zip(fits, self.test.shapes, strict=True)
        return np.array([score(self.test.template, fit.landmarks, truth) for fit, truth in pairs])

    def changed(self, change: Callable[[Array, Array, np.random.Generator], Changed], model: asm.Model) -> float:
        """The mean score on changed images; point errors are in the original's pixels."""
        rng, values = np.random.default_rng(0), []
        for image, shape in zip(self.test.images, self.test.shapes, strict=True):
            other, truth, pixel_size = change(image, shape, rng)
            value = score(self.test.template, model.fit(other, pixel_size).landmarks, truth)
            values.append(value * (rms_radius(shape) / rms_radius(truth) if self.name == "wings" else 1))
        return float(np.mean(values))


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(f"{v:.3f}" if isinstance(v, float) else str(v) for v in row) + " |", flush=True)


def accuracy(trials: Sequence[Trial]) -> None:
    table(["Set", "Trained on", "Score"], [(t.name, t.source, t.scores(t.fits).mean()) for t in trials])


def draws(trials: Sequence[Trial]) -> None:
    rows = []
    for trial in (t for t in trials if t.source == "train"):
        pool, order, means = load(trial.data, trial.name, "train"), np.random.default_rng(0).permutation(40), []
        for chosen in order[: 5 * N_DRAWS].reshape(-1, 5):
            model = trained(pool.pick(chosen))
            means.append(trial.scores([model.fit(image) for image in trial.test.images]).mean())
        rows.append((trial.name, np.mean(means), min(means), max(means)))
    table(["Set", f"Five examples, mean of {N_DRAWS} draws", "Lowest", "Highest"], rows)


def unlabelled(trials: Sequence[Trial]) -> None:
    """From each of `first5` in turn and from all five, without and with the other training images."""
    rows = []
    for trial in (t for t in trials if t.source == "first5"):
        five, every = (load(trial.data, trial.name, split) for split in ("first5", "train"))

        def scores(split: Split, trial: Trial = trial, every: Split = every) -> list[float]:
            pool, models = [i for name, i in zip(every.names, every.images, strict=True) if name not in split.names], []
            models.append(trained(split, pool, on_model=models.append))
            return [trial.scores([model.fit(image) for image in trial.test.images]).mean() for model in models]

        ones = np.array([scores(five.pick([number])) for number in range(5)])
        rows.append((trial.name, *ones.mean(axis=0), ones[:, 1].min(), ones[:, 1].max(), *scores(five)))
    table(["Set", "1", "1 + 39", "Lowest", "Highest", "5", "5 + 35"], rows)


def new_kinds(trials: Sequence[Trial]) -> None:
    """`teeth`, `disc`, and lungs shown as red against green."""
    data, rows = trials[0].data, []
    teeth = load(data, "teeth", "train")
    fits = [trained(teeth.pick([m for m in range(9) if m != n])).fit(teeth.images[n]) for n in range(9)]
    results = [("teeth, leave one out", teeth, fits)]
    for name, source, change in (("disc", "first5", None), ("disc", "train", None), ("lungs", "first5", red_on_green)):
        training, test = (load(data, name, split) for split in (source, "test"))
        if change:
            training, test = (replace(split, images=list(map(change, split.images))) for split in (training, test))
        model = trained(training)
        results.append(
            (f"{name}{' in colour' * bool(change)}, {source}", test, [model.fit(image) for image in test.images])
        )
    for name, test, fits in results:
        scores = Trial(data, name, "", test).scores(fits)
        review = np.array([fit.status == "review" for fit in fits])
        rows.append(
            (name, scores.mean(), *(f"{review[kind].sum()} of {kind.sum()}" for kind in (scores < 0.7, scores >= 0.8)))
        )
    table(["Set", "Overlap", "Failed and `review`", "Good and `review`"], rows)


def robustness(trials: Sequence[Trial]) -> None:
    rows = [
        (t.name, t.source, t.scores(t.fits).mean(), *(t.changed(change, t.model) for change in CHANGES.values()))
        for t in trials
        if t.name in REAL
    ]
    table(["Set", "Trained on", "unchanged", *CHANGES], rows)


def options(trials: Sequence[Trial]) -> None:
    rows = [
        (t.name, t.changed(any_angle, trained(load(t.data, t.name, "train"), any_rotation=True, mirrored=True)))
        for t in trials
        if t.name in REAL and t.source == "train"
    ]
    table(["Set", "Any angle, half mirrored"], rows)


def confidence(trials: Sequence[Trial]) -> None:
    """Few fits fail by themselves, so more are made by starting far off with the locator left out."""
    rng, rows = np.random.default_rng(0), []
    others = {name: load(trials[0].data, name, "test").images[:4] for name in SETS}
    generated = [cv2.GaussianBlur(rng.random((256, 256)), (0, 0), sigma) for sigma in (0.3, 2, 6)] + [np.ones((99, 99))]
    for trial in trials:
        foreign = [image for name in SETS if name[-6:] != trial.name[-6:] for image in others[name]] + generated
        blind = replace(trial.model, stages=trial.model.stages[1:])
        misled = [
            blind.fit(
                image,
                start=asm.Pose(tuple(s.mean(axis=0) + rng.normal(0, 0.3, 2) * rms_radius(s)), rng.uniform(0.6, 1.3)),
            )
            for image, s in zip(trial.test.images, trial.test.shapes, strict=True)
        ]

        def flagged(fits: Sequence[asm.Fit], chosen: Array) -> Array:
            return np.array([sum(fit.status == "review" for fit in np.array(fits)[chosen]), chosen.sum()])

        own, forced = (trial.scores(fits) for fits in (trial.fits, misled))
        good, bad, failed = (
            (own < 3, own > 9, forced > 9) if trial.name == "wings" else (own >= 0.8, own < 0.7, forced < 0.7)
        )
        junk = flagged([trial.model.fit(image) for image in foreign], np.ones(len(foreign), bool))
        errors = [np.hypot(*(f.landmarks - s).T).mean() for f, s in zip(trial.fits, trial.test.shapes, strict=True)]
        expected = np.median([fit.errors.mean() for fit in trial.fits])
        counts = (junk, flagged(trial.fits, bad), flagged(misled, failed), flagged(trial.fits, good))
        pairs = zip(trial.fits, trial.test.shapes, strict=True)
        ranks = [spearmanr(f.errors, boundary_errors(f.template, f.landmarks, s))[0] for f, s in pairs]
        rows.append(
            [trial.name, trial.source, *counts, f"{expected:.1f} / {np.median(errors):.1f}, {np.mean(ranks):.2f}"]
        )
    rows.append(["all", "", *np.sum([row[2:6] for row in rows], axis=0), ""])
    header = [
        "Set",
        "Trained on",
        "Something else",
        "Failed",
        "Made to fail",
        "Good",
        "Expected / true error, px; ranks",
    ]
    print("\nMarked `review`:")
    table(header, [[*row[:2], *(f"{a} of {b}" for a, b in row[2:6]), row[6]] for row in rows])


def pins(trials: Sequence[Trial]) -> None:
    rows = []
    for trial in trials:
        ways: list[Callable[..., asm.Fit]] = [
            lambda fit, pin, model=trial.model: model.refit(fit, [*fit.pins, pin]),
            lambda fit, pin, model=trial.model: model.refit(fit, [*fit.pins, replace(pin, grabbed=None)]),
            lambda fit, pin: replace(fit, landmarks=drag_vertex(fit.landmarks, pin)),
        ]
        curves = [errors_by_drag(trial, way) for way in ways]
        removed = [1 - errors[3].mean() / errors[0].mean() for errors in curves]
        harmful = [np.nan if trial.name == "wings" else (np.diff(e, axis=0) > 0.003).mean() for e in curves[:2]]
        rows.append((trial.name, trial.source, *removed, *harmful))
    for source in ("first5", "train"):
        outlined = [row[2:] for row in rows if row[1] == source and row[0] not in ("wings", "mean")]
        rows.append(("mean", source, *np.mean(outlined, axis=0)))
    removed_by = ["Error removed by 3 drags", "By their end points alone", "By vertex drags"]
    table(["Set", "Trained on", *removed_by, "Drags that cost over 0.003", "End points that do"], rows)


def errors_by_drag(trial: Trial, drag: Callable[[asm.Fit, asm.Pin], asm.Fit]) -> Array:
    """(4, n_cases): the errors before, and after each of, three drags."""
    fits, curve = trial.fits, [trial.scores(trial.fits)]
    for _ in range(3):
        pairs = zip(fits, trial.test.shapes, strict=True)
        fits = [drag(fit, worst_place(fit.template, fit.landmarks, truth)) for fit, truth in pairs]
        curve.append(trial.scores(fits))
    return np.array(curve) if trial.name == "wings" else 1 - np.array(curve)


PARTS = {
    part.__name__: part for part in (accuracy, unlabelled, new_kinds, robustness, confidence, pins, draws, options)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--only", nargs="+", default=PARTS, choices=PARTS)
    arguments = parser.parse_args()
    tests = {name: load(arguments.data, name, "test") for name in arguments.sets}
    trials = [
        Trial(arguments.data, name, source, test) for name, test in tests.items() for source in ("first5", "train")
    ]
    for part in arguments.only:
        PARTS[part](trials)


if __name__ == "__main__":
    main()
