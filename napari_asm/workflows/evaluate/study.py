"""Running the trials of an evaluation on its folds."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.workflows.evaluate.folds import Tested, Trial, TrialRunner
from napari_asm.workflows.evaluate.results import Evaluation
from napari_asm.workflows.evaluate.scores import CurvePoint, Series
from napari_asm.workflows.evaluate.variants import Variant
from napari_asm.workflows.parallel.cluster import run_on_cluster
from napari_asm.workflows.parallel.local import run_here

CURVE_FRACTIONS = (1 / 8, 1 / 4, 1 / 2)


@dataclass(frozen=True, eq=False)
class Study:
    """The folds, given by their `tests`. `groups` has the group of every case that training may see, by its id.

    A cluster's workers must see the file `shared`.
    """

    runner: TrialRunner
    tests: Sequence[Array]
    groups: Mapping[str, int]
    seed: int
    scheduler: str | None
    shared: Path

    def compare(self, variants: Sequence[Variant], progress: Progress) -> list[Series]:
        """A series for each variant, then one for each shape model in use that differs from the earlier ones."""
        runs = list(zip(variants, self._run([self._trials(variant) for variant in variants], progress), strict=True))
        series = [Series(variant.label, "method", run.fits, run.counts) for variant, run in runs]
        seen: list[Array] = []
        for variant, run in runs:
            shapes = np.array([outcome.shape for outcome in run.bounds])
            if run.bounds and not any(np.allclose(shapes, earlier) for earlier in seen):
                seen.append(shapes)
                series.append(Series(f"shape model of {variant.label}, fitted to the truth", "shape model", run.bounds))
        return series

    def curve(self, result: Evaluation, progress: Progress) -> list[CurvePoint]:
        """The best variant trained on nested parts of each fold's training cases, and tested as before."""
        full = self._trials(result.best)
        n_full = float(np.mean([len(trial.train) for trial in full]))
        fewest = min(len(trial.train) for trial in full)
        sizes = sorted({size for part in CURVE_FRACTIONS if 2 <= (size := round(part * n_full)) < fewest})
        orders = [self._complete_first(trial) for trial in full]
        smaller = [[replace(t, train=np.sort(o[:size])) for t, o in zip(full, orders, strict=True)] for size in sizes]
        runs = zip(sizes, self._run(smaller, progress), strict=True)
        points = [CurvePoint(size, Series(result.best.label, "method", run.fits, run.counts)) for size, run in runs]
        return [*points, CurvePoint(n_full, result.best_series)]

    def _complete_first(self, trial: Trial) -> Array:
        """The training cases at random, but led by the fullest, so that even a few have every landmark."""
        order = np.random.default_rng([self.seed, trial.fold]).permutation(trial.train)
        return np.roll(order, -self.runner.data.visible[order].sum(axis=1).argmax())

    def _trials(self, variant: Variant) -> list[Trial]:
        cases, trials = self.runner.cases, []
        for fold, test in enumerate(self.tests):
            tested = {self.groups[cases[index].id] for index in test}
            hidden = frozenset(name for name, group in self.groups.items() if group in tested)
            trials.append(Trial(variant, fold, np.setdiff1d(np.arange(len(cases)), test), test, hidden))
        return trials

    def _run(self, rounds: Sequence[Sequence[Trial]], progress: Progress) -> list[Tested]:
        """The scores of each round of folds, in the cases' order."""
        trials, runs, done = [trial for folds in rounds for trial in folds], [Tested() for _ in rounds], 0

        def waiting(message: str, _: float) -> None:
            progress(message, done / len(trials))

        if self.scheduler is None:
            results = run_here(self.runner, trials, progress)
        else:
            results = run_on_cluster(self.runner, trials, self.scheduler, self.shared, _crashed, waiting)
        with closing(results):
            for done, tested in enumerate(results):
                runs[done // len(self.tests)].add(tested)
        for scores in (own for run in runs for own in (run.fits, run.bounds, run.counts)):
            scores.sort(key=lambda one: one.index)
        return runs


def _crashed(trial: Trial) -> NoReturn:
    raise InputError(
        f"{trial.variant.label}, fold {trial.fold + 1}: it ended the cluster's workers; give them more memory"
    )
