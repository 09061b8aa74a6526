"""Measuring how well methods outline a project's cases that they were not trained on."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.methods import DEFAULT_METHOD, train_model
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.core.scoring.cross_validation import hold_out, k_folds, linked_groups
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.io.files import PathLike, check_writable
from napari_asm.io.model.file import check_model_path, save_model
from napari_asm.io.project.case import MAIN_OBSERVER, Case
from napari_asm.io.project.store import INDEX, Project, open_project
from napari_asm.workflows.evaluate.folds import Prediction, Trial, TrialRunner
from napari_asm.workflows.evaluate.report import check_report_folder, write_report
from napari_asm.workflows.evaluate.results import CaseScore, CurvePoint, Evaluation, Series, measure_case
from napari_asm.workflows.evaluate.variants import Variant, expand_variants
from napari_asm.workflows.parallel.cluster import run_on_cluster
from napari_asm.workflows.parallel.local import run_here
from napari_asm.workflows.train import project_training_set

CURVE_FRACTIONS = (1 / 8, 1 / 4, 1 / 2)
ORIGINS = {
    "drawn": "drawn",
    "imported": "imported",
    "corrected": "corrected from a proposal",
    "proposal": "accepted as proposed",
}


def evaluate(
    project: Project | PathLike,
    output: PathLike | None = None,
    *,
    methods: Sequence[str | Variant] = (DEFAULT_METHOD,),
    vary: Mapping[str, Sequence[Any]] | None = None,
    folds: int | str = 5,
    holdout: float | None = None,
    include_proposals: bool = False,
    learning_curve: bool = False,
    choose: PathLike | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score `methods` on the accepted cases by cross-validation, and write tables and a report into `output`.

    `folds` is a number, or "loo" to leave one out; `holdout` tests once on that fraction instead. Cases of one
    subject or image file stay together. `vary` maps settings to the values to try, in every combination.
    Proposals accepted unchanged are a model's own output, so they are left out unless `include_proposals`.
    `choose` names a model file, for the best variant trained on all accepted cases.
    """
    project = project if isinstance(project, Project) else open_project(project)
    variants = expand_variants([methods] if isinstance(methods, str) else methods, vary or {}, seed)
    everything = list(project.cases())
    cases, notes = _truth(project, everything, include_proposals)
    groups = linked_groups([[case.image.fingerprint, ("subject", case.subject or (case.id,))] for case in cases])
    tests, scheme = _split(project, groups, folds, holdout, seed)
    if output is not None:
        check_report_folder(Path(output))
    if choose is not None:
        check_model_path(Path(choose))
        check_writable(Path(choose).parent)
    on_plane = Counter((case.image.fingerprint, case.plane) for case in everything)
    crowded = [on_plane[case.image.fingerprint, case.plane] > 1 for case in cases]
    if any(crowded):
        notes.append(f"{sum(crowded)} cases share their image with another, so their search began at their centre.")
    data = project_training_set(project, cases)
    study = _Study(project, cases, data, TrialRunner(data, crowded), tests, scheduler, seed)
    end = 0.95 if choose is None else 0.8
    middle = end * len(variants) / (len(variants) + learning_curve * 2)
    series = [*study.compare(variants, portion(progress, 0, middle)), *study.observers(include_proposals)]
    truths = [example.shape for example in data.examples]
    result = Evaluation(data.template, cases, truths, groups, scheme, notes, variants, series)
    if learning_curve:
        result = replace(result, curve=study.curve(result, portion(progress, middle, end)))
    if output is not None:
        progress("Writing the report", end)
        result = replace(result, report=write_report(result, project, Path(output)))
    if choose is not None:
        best, last = result.best, portion(progress, end, 1)
        save_model(train_model(project_training_set(project), best.method, best.settings, last), choose)
    return result


def _truth(project: Project, cases: Sequence[Case], include_proposals: bool) -> tuple[list[Case], list[str]]:
    """The cases that count as truth, and sentences on where they come from."""
    accepted = [(case, case.annotation.origin) for case in cases if case.status == "accepted" and case.annotation]
    used = [(case, origin) for case, origin in accepted if include_proposals or origin != "proposal"]
    counts = Counter(origin for _, origin in used)
    notes = [f"Truth: {', '.join(f'{counts[origin]} {words}' for origin, words in ORIGINS.items())}."]  # type: ignore[index]
    if left_out := len(accepted) - len(used):
        notes.append(f"Left out: {left_out} accepted as proposed; --include-proposals counts them as truth.")
    if len(used) < 2:
        raise InputError(f"{project.path}: evaluation needs at least two accepted cases. {' '.join(notes)}")
    return [case for case, _ in used], notes


def _split(
    project: Project, groups: Array, folds: int | str, holdout: float | None, seed: int
) -> tuple[list[Array], str]:
    """Each fold's test cases, and the scheme in words."""
    n_groups = int(groups.max()) + 1
    if n_groups < 2:
        raise InputError(f"{project.path}: all cases are of one subject or image file, so none can be held out")
    cases = f"{len(groups)} cases" + (f" of {n_groups} subjects or image files" if n_groups < len(groups) else "")
    if holdout is not None:
        if not 0 < holdout < 1:
            raise InputError(f"holdout is the fraction of cases to test on, between 0 and 1, not {holdout}")
        test = hold_out(groups, holdout, seed)
        return [test], f"Hold-out test on {len(test)} of {cases}"
    if folds != "loo" and not (str(folds).isdecimal() and int(folds) >= 2):
        raise InputError(f"folds is a number from 2, or loo to leave one out, not {folds}")
    tests = k_folds(groups, n_groups if folds == "loo" else int(folds), seed)
    return tests, f"{'Leave-one-out' if len(tests) == n_groups else f'{len(tests)}-fold'} cross-validation on {cases}"


@dataclass(frozen=True, eq=False)
class _Study:
    """The cases and folds on which trials are run and scored."""

    project: Project
    cases: Sequence[Case]
    data: TrainingSet
    runner: TrialRunner
    tests: Sequence[Array]
    scheduler: str | None
    seed: int

    def compare(self, variants: Sequence[Variant], progress: Progress) -> list[Series]:
        """A series for each variant, then one for each shape model that differs from the earlier ones."""
        runs = self._run([self._trials(variant) for variant in variants], progress)
        series = [Series(variant.label, "method", fits) for variant, (fits, _) in zip(variants, runs, strict=True)]
        seen: list[Array] = []
        for variant, (_, bounds) in zip(variants, runs, strict=True):
            shapes = np.array([outcome.shape for outcome in bounds])
            if not any(np.allclose(shapes, earlier) for earlier in seen):
                seen.append(shapes)
                series.append(Series(f"shape model of {variant.label}, fitted to the truth", "shape model", bounds))
        return series

    def observers(self, include_proposals: bool) -> Iterator[Series]:
        """Every other observer's finished outlines of the tested cases, against the main observer's."""
        outcomes: dict[str, list[CaseScore]] = {}
        for index in np.sort(np.concatenate(self.tests)):
            for observer, annotation in self.cases[index].annotations.items():
                if observer != MAIN_OBSERVER and (include_proposals or annotation.origin != "proposal"):
                    with suppress(InputError):
                        if present(shape := annotation.shape(self.data.template)).any():
                            outcomes.setdefault(observer, []).append(self._outcome(index, shape))
        return (Series(f"observer {name}", "observer", own) for name, own in outcomes.items())

    def curve(self, result: Evaluation, progress: Progress) -> list[CurvePoint]:
        """The best variant trained on nested parts of each fold's training cases, and tested as before."""
        full = self._trials(result.best)
        n_full = float(np.mean([len(trial.train) for trial in full]))
        fewest = min(len(trial.train) for trial in full)
        sizes = sorted({size for part in CURVE_FRACTIONS if 2 <= (size := round(part * n_full)) < fewest})
        orders = [self._complete_first(trial) for trial in full]
        smaller = [[replace(t, train=np.sort(o[:size])) for t, o in zip(full, orders, strict=True)] for size in sizes]
        runs = zip(sizes, self._run(smaller, progress), strict=True)
        points = [CurvePoint(size, Series(result.best.label, "method", fits)) for size, (fits, _) in runs]
        return [*points, CurvePoint(n_full, result.best_series)]

    def _complete_first(self, trial: Trial) -> Array:
        """The training cases at random, but led by the fullest, so that even a few have every landmark."""
        order = np.random.default_rng([self.seed, trial.fold]).permutation(trial.train)
        return np.roll(order, -self.data.visible[order].sum(axis=1).argmax())

    def _trials(self, variant: Variant) -> list[Trial]:
        everything = np.arange(len(self.cases))
        return [Trial(variant, fold, np.setdiff1d(everything, test), test) for fold, test in enumerate(self.tests)]

    def _run(
        self, rounds: Sequence[Sequence[Trial]], progress: Progress
    ) -> list[tuple[list[CaseScore], list[CaseScore]]]:
        """For each round of folds: its fits and its shape models' fits to the truth, in the cases' order."""
        trials = [trial for folds in rounds for trial in folds]
        scored: list[Future[list[tuple[CaseScore, CaseScore]]]] = []

        def waiting(message: str, _: float) -> None:
            progress(message, len(scored) / len(trials))

        if self.scheduler is None:
            results = run_here(self.runner, trials, progress)
        else:
            results = run_on_cluster(self.runner, trials, self.scheduler, self.project.path / INDEX, waiting)
        with closing(results), ThreadPoolExecutor(1) as scorer:  # a fold is scored while the next one trains
            for trial, predictions in zip(trials, results, strict=True):
                scored.append(scorer.submit(self._score, trial, predictions))
        runs = []
        for start in range(0, len(scored), len(self.tests)):
            pairs = [pair for fold in scored[start : start + len(self.tests)] for pair in fold.result()]
            pairs.sort(key=lambda pair: pair[0].index)
            runs.append(([fit for fit, _ in pairs], [bound for _, bound in pairs]))
        return runs

    def _score(self, trial: Trial, predictions: Sequence[Prediction]) -> list[tuple[CaseScore, CaseScore]]:
        return [
            (
                replace(self._outcome(index, found.landmarks, trial.fold), confidence=found.confidence),
                self._outcome(index, found.shape_model_fit, trial.fold),
            )
            for index, found in zip(trial.test.tolist(), predictions, strict=True)
        ]

    def _outcome(self, index: int, shape: Array, fold: int | None = None) -> CaseScore:
        truth = self.data.examples[index].shape
        return CaseScore(index, shape, measure_case(self.data.template, self.cases[index], shape, truth), fold)
