"""Measuring how well methods outline a project's cases that they were not trained on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.methods import DEFAULT_METHOD
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.core.scoring.cross_validation import hold_out, k_folds
from napari_asm.core.search.training_set import TrainingSet
from napari_asm.core.shapes.template import Template
from napari_asm.io.batch_folder import BatchFolder
from napari_asm.io.files import PathLike
from napari_asm.io.project.case import MAIN_OBSERVER, Case
from napari_asm.io.project.store import INDEX, Project, as_project
from napari_asm.workflows.evaluate.folds import TrialRunner
from napari_asm.workflows.evaluate.readers import compare_readers, not_compared
from napari_asm.workflows.evaluate.report import check_report_folder, write_report
from napari_asm.workflows.evaluate.results import Evaluation
from napari_asm.workflows.evaluate.scores import Series
from napari_asm.workflows.evaluate.study import Study
from napari_asm.workflows.evaluate.subjects import subject_groups
from napari_asm.workflows.evaluate.variants import Variant, expand_variants
from napari_asm.workflows.propose import Objects, wants_all
from napari_asm.workflows.train import by_plane, check_model_output, finished_shape, project_training_set, train_project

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
    objects: Objects | None = None,
    unlabelled: bool = True,
    include_proposals: bool = False,
    learning_curve: bool = False,
    choose: PathLike | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Evaluation:
    """Score methods on a project's accepted cases by cross-validation.

    Cases of one subject, patient or file stay in one fold, as do copies of one image. Training never sees them
    while they are tested, not even as unlabelled images.

    Parameters
    ----------
    project : Project or path
        Where the cases are.
    output : path, optional
        A folder for the report and its tables.
    methods : sequence of str or Variant, optional
        What to compare; by default the default method.
    vary : mapping of str to sequence, optional
        The values to try of each setting, in every combination.
    folds : int or "loo", default 5
        The number of folds, or "loo" to leave one subject out at a time.
    holdout : float, optional
        Test once, on this fraction of the cases, instead.
    objects : {"one", "all"}, optional
        With "all", every object is looked for and counted as found, missed or false. That is the default if an
        image has several accepted specimens.
    unlabelled : bool, default True
        Whether training learns from the project's unlabelled cases too.
    include_proposals : bool, default False
        Count proposals that were accepted unchanged as truth, though they are a model's own output.
    learning_curve : bool, default False
        Also train the best variant on fewer cases.
    choose : path, optional
        A model file for the best variant, trained on all accepted cases.
    seed : int, default 0
        That of the split and of the training.
    scheduler : str, optional
        The address of a Dask cluster whose workers see the same files.
    overwrite : bool, default False
        Also replace files in `output` that the user made or changed.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    Evaluation

    Raises
    ------
    InputError
        If there are not two subjects to split, an option or image cannot be used, or a user's file is in the way.
    """
    project = as_project(project)
    everything = list(project.cases())
    cases, notes = _truth(project, everything, include_proposals)
    data = project_training_set(project, cases, unlabelled=unlabelled)
    variants = expand_variants([methods] if isinstance(methods, str) else methods, vary or {}, seed, data.ndim)
    runner = _runner(data, cases, everything, objects, notes)
    folder = None if output is None else BatchFolder(Path(output), overwrite)
    if folder:
        check_report_folder(folder)
    if choose is not None:
        check_model_output(choose)
    seen = [*cases, *(project.described(image.name) for image in (*data.unlabelled, *data.absent))]
    groups = subject_groups(project, seen, len(cases), portion(progress, 0, 0.02))
    tests, scheme = _split(project, groups[: len(cases)], folds, holdout, seed)
    by_id = {case.id: int(group) for case, group in zip(seen, groups, strict=True)}
    study = Study(runner, tests, by_id, seed, scheduler, project.path / INDEX)
    end = 0.95 if choose is None else 0.8
    middle = end * len(variants) / (len(variants) + (2 if learning_curve else 0))
    series = study.compare(variants, portion(progress, 0.02, middle))
    series += _observers(project, data.template, cases, everything, include_proposals, notes)
    truths = [example.shape for example in data.examples]
    result = Evaluation(data.template, cases, truths, groups[: len(cases)], scheme, notes, variants, series)
    if learning_curve:
        result = replace(result, curve=study.curve(result, portion(progress, middle, end)))
    if folder:
        progress("Writing the report", end)
        result = replace(result, report=write_report(result, project, folder))
    if choose is not None:
        train_project(project, choose, result.best.method, result.best.settings, unlabelled, portion(progress, end, 1))
    return result


def _truth(project: Project, cases: Sequence[Case], include_proposals: bool) -> tuple[list[Case], list[str]]:
    """The cases that count as truth, and sentences on where they come from."""
    accepted = [case for case in cases if case.status == "accepted" and case.summary.origin]
    used = [case for case in accepted if include_proposals or case.is_truth]
    counts = Counter(str(case.summary.origin) for case in used)
    notes = [f"Truth: {', '.join(f'{counts[origin]} {words}' for origin, words in ORIGINS.items())}."]
    if left_out := len(accepted) - len(used):
        notes.append(f"Left out: {left_out} accepted as proposed, which are a model's own output.")
    if len(used) < 2:
        message = f"{project.path}: evaluation needs at least two accepted cases. {' '.join(notes)}"
        raise InputError(message, option="include_proposals" if left_out else None)
    return used, notes


def _runner(
    data: TrainingSet, cases: Sequence[Case], everything: Sequence[Case], objects: Objects | None, notes: list[str]
) -> TrialRunner:
    """The task of the trials. How it treats several specimens on one image is added to the `notes`."""
    truths = set(cases)
    unscored = {
        place: [
            shape
            for case in plane
            if case not in truths and case.status != "absent" and not case.replaceable
            if (shape := finished_shape(data.template, case.annotation)) is not None
        ]
        for place, plane in by_plane(everything).items()
        if len(plane) > 1
    }
    find_all = wants_all(any(example.siblings for example in data.examples), objects)
    if find_all:
        notes.append("Every object was looked for. A missed one has an overlap of 0, and no distances.")
    elif n_shared := sum(case.place in unscored for case in cases):
        notes.append(f"{n_shared} cases share their image with another, so their search began at their centre.")
    return TrialRunner(data, [case.info for case in cases], unscored, find_all)


def _observers(
    project: Project,
    template: Template,
    cases: Sequence[Case],
    everything: Sequence[Case],
    include_proposals: bool,
    notes: list[str],
) -> list[Series]:
    """Every other observer against the truth. The readings that cannot be compared are named in the `notes`."""
    series, truths = [], set(cases)
    for name in project.observers[1:]:
        read = compare_readers(project, template, cases, MAIN_OBSERVER, name, silent)
        own = [
            one for one in read.second if include_proposals or cases[one.index].summary_of(name).origin != "proposal"
        ]
        no_truth = [case.id for case in everything if case not in truths and case.status_of(name) == "accepted"]
        proposed = [cases[one.index].id for one in read.second if one not in own]
        left_out = {f"{name} read them, but they are no truth": no_truth, f"{name} accepted a proposal": proposed}
        notes += [*read.notes, *(not_compared(ids, cause) for cause, ids in left_out.items() if ids)]
        series += [Series(f"observer {name}", "observer", own)] if own else []
    return series


def _split(
    project: Project, groups: Array, folds: int | str, holdout: float | None, seed: int
) -> tuple[list[Array], str]:
    """Each fold's test cases, and the scheme in words."""
    n_groups = int(groups.max()) + 1
    if n_groups < 2:
        raise InputError(
            f"{project.path}: all cases are of one subject, or of one image and its copies, so none can be held out"
        )
    cases = f"{len(groups)} cases" + (f" of {n_groups} subjects or images" if n_groups < len(groups) else "")
    if holdout is not None:
        if not 0 < holdout < 1:
            raise InputError(f"holdout is the fraction of cases to test on, between 0 and 1, not {holdout}")
        test = hold_out(groups, holdout, seed)
        return [test], f"Hold-out test on {len(test)} of {cases}"
    if folds != "loo" and not (str(folds).isdecimal() and int(folds) >= 2):
        raise InputError(f"folds is a number from 2, or loo to leave one out, not {folds}")
    tests = k_folds(groups, n_groups if folds == "loo" else int(folds), seed)
    return tests, f"{'Leave-one-out' if len(tests) == n_groups else f'{len(tests)}-fold'} cross-validation on {cases}"
