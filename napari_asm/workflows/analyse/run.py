"""Shape analysis: measurements, modes, tests between groups, the model's quality and suspect cases."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.core.scoring.cross_validation import k_folds
from napari_asm.core.shapes.measurements import angle, distance, to_physical, unit_name
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.imputation import complete_shapes
from napari_asm.core.stats.model_quality import model_quality
from napari_asm.core.stats.shape_space import shape_space
from napari_asm.core.stats.suspects import find_suspects
from napari_asm.core.threads import serial_blas
from napari_asm.io.files import PathLike
from napari_asm.io.project.case import Case
from napari_asm.workflows.analyse.groups import groups_of, shape_tests, subjects_of
from napari_asm.workflows.analyse.results import Analysis, Row, Suspect
from napari_asm.workflows.analyse.sources import Source, read_shapes
from napari_asm.workflows.analyse.write import check_output, write_analysis
from napari_asm.workflows.measure.cases import readings_of

Landmarks = Sequence[str | int]
MOST_FIXED_FOR_ALL_PAIRS = 12
"""Their 66 distances are as many columns as a table can bear unasked."""
MOST_LEFT_OUT_SINGLY, N_FOLDS = 100, 5
"""Past this many subjects, leaving out a fifth at a time gives nearly the same curve at a fixed cost."""


def analyse(
    project: Source,
    output: PathLike | None = None,
    *,
    group: str | None = None,
    cases: PathLike | None = None,
    distances: Sequence[Landmarks] | None = None,
    angles: Sequence[Landmarks] = (),
    include_proposals: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Analysis:
    """Find how shapes vary in 2-D or 3-D, test groups and size, and name the cases that look mislabelled.

    Parameters
    ----------
    project : Project, path or sequence of paths
        A project, whose accepted cases count; the results of `segment`, where the fits that are `ok` count too; or
        landmark files or folders of them, which need no images.
    output : path, optional
        A folder for the tables and figures.
    group : str, optional
        The attribute that groups the cases, or "subject". By default the attribute `group`, if there is one.
    cases : path, optional
        A table of cases whose columns are used as well. The project is not changed.
    distances : sequence of pairs of landmarks, optional
        By name or index. By default all pairs of fixed landmarks, if there are at most twelve.
    angles : sequence of triples of landmarks, optional
        With the vertex in the middle.
    include_proposals : bool
        Whether to use every proposal that nobody has accepted.
    seed : int
        For the permutations and the random shapes.
    overwrite : bool
        Whether to replace files in `output` that the user has made or changed.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    Analysis

    Raises
    ------
    InputError
        If there are fewer than two shapes, the group or a landmark is unknown, or a file in `output` is the user's.
    """
    if output is not None:
        check_output(Path(output), overwrite)
    data = read_shapes(project, cases, include_proposals, portion(progress, 0, 0.3))
    template, chosen = data.template, data.cases
    pairs = _all_pairs(template) if distances is None else _indices(template, distances, 2, "a distance")
    triples = _indices(template, angles, 3, "an angle")
    views = [to_physical(template.ndim, case.pixel_size, case.direction) for case in chosen]
    given = np.array([shape @ view for shape, view in zip(data.shapes, views, strict=True)])
    with serial_blas:
        try:
            group_by, groups = groups_of(chosen, group)
            shapes = complete_shapes(template, given)
        except InputError as error:
            raise error.about(data.name) from None
        facts = [_facts(template, *own, pairs, triples) for own in zip(chosen, given, strict=True)]
        space, subjects = shape_space(shapes), subjects_of(chosen, data.project)
        folds = k_folds(subjects, len(chosen) if subjects.max() < MOST_LEFT_OUT_SINGLY else N_FOLDS, seed)
        quality = model_quality(space, folds, seed, portion(progress, 0.3, 0.5))
        progress("Testing groups and size", 0.5)
        tests, notes = shape_tests(chosen, shapes, space.scores, group_by, groups, subjects, seed)
        progress("Looking for mislabelled cases", 0.7)
        suspects = [Suspect(chosen[index].id, reason) for index, reason in find_suspects(template, given).items()]
    analysis = Analysis(
        template=template,
        names=[case.id for case in chosen],
        group_by=group_by,
        groups=groups,
        facts=facts,
        visible=present(given),
        space=space,
        quality=quality,
        suspects=suspects,
        tests=tests,
        notes=[*data.notes, *notes],
    )
    if output is not None:
        write_analysis(analysis, output, portion(progress, 0.8, 1), overwrite=overwrite)
    return analysis


def _all_pairs(template: Template) -> list[tuple[int, ...]]:
    fixed = np.flatnonzero(template.is_fixed).tolist()
    return list(combinations(fixed, 2)) if len(fixed) <= MOST_FIXED_FOR_ALL_PAIRS else []


def _indices(template: Template, requests: Sequence[Landmarks], count: int, what: str) -> list[tuple[int, ...]]:
    for names in requests:
        if isinstance(names, str | int) or len(names) != count:
            raise InputError(f"{what} needs {count} landmarks, not {names!r}")
    return [tuple(map(template.index, names)) for names in requests]


def _facts(
    template: Template,
    case: Case,
    scaled: Array,
    pairs: Sequence[tuple[int, ...]],
    triples: Sequence[tuple[int, ...]],
) -> Row:
    """A case's origin and measurements, given its shape in physical units."""
    unit = unit_name(case.pixel_size, case.unit)

    def named(indices: tuple[int, ...]) -> str:
        return "_".join(template.landmark_names[index] for index in indices)

    return {
        "status": case.status,
        "origin": case.summary.origin,
        "confidence": case.summary.confidence,
        "missing_landmarks": int((~present(scaled)).sum()),
        **{reading.column: reading.value for reading in readings_of(template, case)},
        **{f"distance_{named(pair)}_{unit}": distance(scaled, *pair) for pair in pairs},
        **{f"angle_{named(triple)}_deg": angle(scaled, *triple) for triple in triples},
    }
