"""Shape analysis of a project: measurements, modes, groups, the model's quality and suspect cases."""

import io
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.core.scoring.cross_validation import k_folds, linked_groups
from napari_asm.core.shapes.measurements import angle, distance, measure, physical, unit_name
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.model_quality import model_quality
from napari_asm.core.stats.shape_space import shape_space
from napari_asm.core.stats.suspects import find_suspects
from napari_asm.core.threads import serial_blas
from napari_asm.io.files import PathLike, check_writable, explained, write_atomic
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project
from napari_asm.io.tables.case_table import read_case_table
from napari_asm.io.tables.write import write_table
from napari_asm.workflows.analyse.results import NO_GROUP, Analysis, Row, Suspect
from napari_asm.workflows.train import project_training_set

Landmarks = Sequence[str | int]
TABLES = {
    "shape_measurements.csv": (Analysis.rows, b"case,"),
    "shape_coordinates.csv": (Analysis.coordinate_rows, b"case,"),
    "shape_group_means.csv": (Analysis.group_rows, b"group,n_cases,"),
    "shape_modes.csv": (Analysis.mode_rows, b"mode,variance,"),
}
"""Each table's rows, and how its file begins."""
MOST_FIXED_FOR_ALL_PAIRS = 12
MOST_LEFT_OUT_SINGLY, N_FOLDS = 100, 5


def analyse(
    project: Project,
    output: PathLike | None = None,
    *,
    group: str | None = None,
    cases: PathLike | None = None,
    distances: Sequence[Landmarks] | None = None,
    angles: Sequence[Landmarks] = (),
    include_proposals: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Analysis:
    """Analyse the accepted cases, and with `output` write the tables and figures there. No image is read.

    `group` names an attribute, or `subject`; by default the attribute `group`, if there is one. `cases` is a table
    of cases whose columns are used as well, without changing the project. `distances` lists pairs of landmarks, by
    default all pairs of up to twelve fixed ones, and `angles` triples with the vertex in the middle.
    """
    chosen = _chosen_cases(project, include_proposals, portion(progress, 0, 0.3))
    chosen = chosen if cases is None else _described_by(Path(cases), chosen)
    data = project_training_set(project, chosen)
    template, shapes = data.template, [example.shape for example in data.examples]
    if few := [case.id for case, seen in zip(chosen, data.visible, strict=True) if seen.sum() < 2]:
        raise InputError(f"{project.path}: case {few[0]!r} has one landmark, and a shape needs two or more")
    group_by, groups = _groups(project, chosen, group)
    pairs = _all_pairs(template) if distances is None else _indices(template, distances, 2, "a distance")
    triples = _indices(template, angles, 3, "an angle")
    if output is not None:
        _check_folder(Path(output))
    facts = [_facts(template, case, shape, pairs, triples) for case, shape in zip(chosen, shapes, strict=True)]
    with serial_blas:
        space = shape_space(data.shapes)
        quality = model_quality(space, _folds(chosen, seed), seed, portion(progress, 0.3, 0.6))
        progress("Looking for mislabelled cases", 0.6)
        reasons = find_suspects(template, np.where(data.visible[..., None], data.shapes, np.nan))
    names, suspects = [case.id for case in chosen], [Suspect(chosen[i].id, why) for i, why in reasons.items()]
    analysis = Analysis(template, names, group_by, groups, facts, data.visible, space, quality, suspects)
    if output is not None:
        write_analysis(analysis, output, portion(progress, 0.8, 1))
    return analysis


def write_analysis(analysis: Analysis, output: PathLike, progress: Progress = silent) -> None:
    """Write the CSV tables, and each figure as PNG and SVG."""
    from napari_asm.workflows.figures import FIGURES

    folder = Path(output)
    _check_folder(folder)
    for name, (make_rows, _) in TABLES.items():
        if rows := list(make_rows(analysis)):
            write_table(folder / name, rows)
        else:
            (folder / name).unlink(missing_ok=True)
    for number, (title, draw) in enumerate(FIGURES.items()):
        progress("Drawing", number / len(FIGURES))
        figure = draw(analysis)
        for kind in ("png", "svg"):
            figure.savefig(content := io.BytesIO(), format=kind, dpi=200)
            write_atomic(folder / f"shape_{title.lower().replace(' ', '_')}.{kind}", content.getvalue(), durable=False)


def _check_folder(folder: Path) -> None:
    """Refuse a folder that is not writable, or where a table of the user's would be replaced."""
    for name, (_, start) in TABLES.items():
        if (folder / name).exists():
            with explained(folder / name, "read"), (folder / name).open("rb") as file:
                if file.read(len(start)) != start:
                    raise InputError(f"{folder / name}: exists and is not from an analysis; choose another folder")
    check_writable(folder)


def _chosen_cases(project: Project, include_proposals: bool, progress: Progress) -> list[Case]:
    chosen = []
    for number, case in enumerate(project.cases()):
        progress("Reading the cases", number / len(project))
        if case.annotation and (case.status == "accepted" or (include_proposals and case.status == "proposed")):
            chosen.append(case)
    if len(chosen) < 2:
        hint = "" if include_proposals else "; accept more, or include the proposals"
        raise InputError(f"{project.path}: shape analysis needs two outlined cases, and there are {len(chosen)}{hint}")
    return chosen


def _described_by(path: Path, cases: Sequence[Case]) -> list[Case]:
    """The cases with the subject, pixel size and attributes that a table gives them."""
    table = read_case_table(path)
    found = [table.find(case.id, case.image.relative) for case in cases]
    if not any(found):
        raise InputError(f"{path}: names none of the cases, such as {cases[0].id!r}")
    described = []
    for case, facts in zip(cases, found, strict=True):
        if facts:
            case = replace(
                case, subject=facts.subject or case.subject, attributes={**case.attributes, **facts.attributes}
            )
        if facts and facts.pixel_size:
            case = replace(case, pixel_size=facts.pixel_size, unit=facts.unit)
        described.append(case)
    return described


def _groups(project: Project, cases: Sequence[Case], wanted: str | None) -> tuple[str | None, list[str]]:
    """The attribute that groups the cases, and each one's group. Letter case and outer spaces do not count."""
    known = [{**({"subject": case.subject} if case.subject else {}), **case.attributes} for case in cases]
    key = (wanted or "group").strip().casefold()
    values = [{name.strip().casefold(): value.strip() for name, value in own.items()}.get(key) for own in known]
    if any(values):
        spelling = {value.casefold(): value for value in reversed(values) if value}
        return wanted or "group", [spelling[value.casefold()] if value else NO_GROUP for value in values]
    if wanted:
        names = ", ".join(sorted({name for own in known for name in own})) or "none; give a table of cases"
        raise InputError(f"{project.path}: no case has the attribute {wanted!r}; there are: {names}")
    return None, ["all"] * len(cases)


def _all_pairs(template: Template) -> list[tuple[int, ...]]:
    fixed = np.flatnonzero(template.is_fixed).tolist()
    return list(combinations(fixed, 2)) if len(fixed) <= MOST_FIXED_FOR_ALL_PAIRS else []


def _indices(template: Template, requests: Sequence[Landmarks], count: int, what: str) -> list[tuple[int, ...]]:
    for names in requests:
        if isinstance(names, str | int) or len(names) != count:
            raise InputError(f"{what} needs {count} landmarks, not {names!r}")
    return [tuple(map(template.index, names)) for names in requests]


def _facts(
    template: Template, case: Case, shape: Array, pairs: Sequence[tuple[int, ...]], triples: Sequence[tuple[int, ...]]
) -> Row:
    """A case's origin and measurements."""
    scaled, unit = physical(shape, case.pixel_size), unit_name(case.pixel_size, case.unit)

    def named(indices: tuple[int, ...]) -> str:
        return "_".join(template.landmark_names[index] for index in indices)

    return {
        "status": case.status,
        "origin": case.summary.origin,
        "missing_landmarks": int((~present(shape)).sum()),
        **measure(template, shape, case.pixel_size, case.unit),
        **{f"distance_{named(pair)}_{unit}": distance(scaled, *pair) for pair in pairs},
        **{f"angle_{named(triple)}_deg": angle(scaled, *triple) for triple in triples},
    }


def _folds(cases: Sequence[Case], seed: int) -> list[Array]:
    """Leave one subject or stack out, or with many of them, a fifth."""
    groups = linked_groups([[case.image.fingerprint, ("subject", case.subject or (case.id,))] for case in cases])
    return k_folds(groups, len(cases) if groups.max() < MOST_LEFT_OUT_SINGLY else N_FOLDS, seed)
