"""How well two readers agree on the outlines and on each measurement. Nothing is trained."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.agreement import bland_altman, icc
from napari_asm.io.batch_folder import BatchFolder
from napari_asm.io.files import PathLike, safe_name
from napari_asm.io.names import unused_name
from napari_asm.io.project.case import MAIN_OBSERVER, Case
from napari_asm.io.project.store import Project, as_project
from napari_asm.io.tables.write import Row, write_table
from napari_asm.workflows.analyse.groups import subjects_of
from napari_asm.workflows.evaluate.readers import compare_readers
from napari_asm.workflows.evaluate.scores import Series, describe, figures, headline, measures_of, parts_of
from napari_asm.workflows.measure import measure_cases


@dataclass(frozen=True, eq=False)
class Agreement:
    """What `agreement` found.

    Attributes
    ----------
    template : Template
        What was outlined.
    first, second : str
        The readers. Differences are the second's value less the first's.
    cases : sequence of Case
        Those that both have accepted.
    outlines : Series
        The second reader's outlines of them, scored against the first's.
    readings : mapping of str to (ndarray, ndarray)
        Each measurement's values by the first and by the second reader, one for each case.
    notes : sequence of str
        Which cases were left out, and what else limits the figures.
    """

    template: Template
    first: str
    second: str
    cases: Sequence[Case]
    outlines: Series
    readings: Mapping[str, tuple[Array, Array]]
    notes: Sequence[str]

    def case_rows(self) -> list[Row]:
        """One row for each case and part, with the overlap and the distances.

        Returns
        -------
        list of dict
        """
        return [
            {"case": case.id, "part": part, **outcome.measures[part]}
            for case, outcome in zip(self.cases, self.outlines.outcomes, strict=True)
            for part in parts_of(self.template)
        ]

    def outline_rows(self) -> list[Row]:
        """One row for each part and measure of the outlines, with its statistics over the cases.

        Returns
        -------
        list of dict
        """
        return [
            {"part": part, "measure": measure, **statistics}
            for part in parts_of(self.template)
            for measure in measures_of([self.outlines])
            if (statistics := describe(self.outlines.values(measure, part)))
        ]

    def measurement_rows(self) -> list[Row]:
        """One row for each measurement: ICC(2,1) with its 95 % interval, and Bland and Altman's bias and limits.

        Returns
        -------
        list of dict
        """
        rows: list[Row] = []
        for name, pair in self.readings.items():
            found = icc(np.stack(pair, axis=1))
            correlation = {"n": found.n, "icc": found.value, "icc_low": found.low, "icc_high": found.high}
            rows.append({"measurement": name, **correlation, **asdict(bland_altman(*pair))})
        return rows

    def reading_rows(self) -> list[Row]:
        """One row for each case and measurement, with both readers' values.

        Returns
        -------
        list of dict
        """
        return [
            {"case": case.id, "measurement": name, "first": one, "second": other, "difference": other - one}
            for name, pair in self.readings.items()
            for case, one, other in zip(self.cases, *pair, strict=True)
        ]

    def summary(self) -> str:
        """The main figures as a few lines of text.

        Returns
        -------
        str
        """
        outlines = figures(self.outlines, headline(self.template, [self.outlines]))
        lines = [f"{self.second} against {self.first} on {len(self.cases)} cases: {outlines}", *self.notes]
        line = "{measurement}: ICC {icc:.3f} ({icc_low:.3f} to {icc_high:.3f}), bias {bias:+.4g}"
        line += ", limits of agreement {lower_limit:+.4g} to {upper_limit:+.4g}"
        return "\n".join([*lines, *(line.format(**row) for row in self.measurement_rows() if len(self.cases) > 1)])


def agreement(
    project: Project | PathLike,
    first: str = MAIN_OBSERVER,
    second: str | None = None,
    output: PathLike | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Agreement:
    """Compare two readers on the cases that both have accepted.

    Parameters
    ----------
    project : Project or path
        Where their outlines are.
    first : str, default "main"
        The observer whose outlines are the reference.
    second : str, optional
        The other observer. It need not be named if there is only one.
    output : path, optional
        A folder for the tables and the Bland-Altman plots.
    overwrite : bool, default False
        Also replace files there that the user made or changed.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    Agreement

    Raises
    ------
    InputError
        If there are no two such observers, they share no accepted case, or a file of the user's is in the way.
    """
    project = as_project(project)
    template, second = project.template, _second_reader(project, first, second)
    everything = list(project.cases())
    read = template and compare_readers(project, template, everything, first, second, portion(progress, 0, 0.5))
    if template is None or not read or not read.second:
        raise InputError(
            f"{project.path}: {first} and {second} share no accepted case. {' '.join(read.notes if read else ())}"
        )
    cases = [everything[outcome.index] for outcome in read.second]
    shapes = [*read.first, *(outcome.shape for outcome in read.second)]
    values = measure_cases(
        template, cases * 2, shapes, [c.annotations[name] for name in (first, second) for c in cases]
    )
    columns = {name: np.array([own.get(name, np.nan) for own in values]) for name in {k: 0 for v in values for k in v}}
    readings = {name: (both[: len(cases)], both[len(cases) :]) for name, both in columns.items()}
    notes = [*read.notes, *_caveats(project, cases, first, second)]
    result = Agreement(template, first, second, cases, Series(second, "observer", read.second), readings, notes)
    if output is not None:
        write_agreement(result, output, overwrite=overwrite, progress=portion(progress, 0.5, 1))
    return result


def write_agreement(
    result: Agreement, folder: PathLike, *, overwrite: bool = False, progress: Progress = silent
) -> None:
    """Write the tables, the summary, and a Bland-Altman plot for each measurement."""
    from napari_asm.workflows.figures import bland_altman_figure

    output, taken = BatchFolder(Path(folder), overwrite), set[str]()
    with output.claimed(), output.replacing("agreement") as staged:
        write_table(staged / "agreement.csv", result.measurement_rows())
        write_table(staged / "readings.csv", result.reading_rows())
        write_table(staged / "outlines.csv", result.case_rows())
        write_table(staged / "outlines_summary.csv", result.outline_rows())
        (staged / "agreement.txt").write_text(result.summary() + "\n", "utf-8", "backslashreplace")
        for number, (name, pair) in enumerate(result.readings.items()):
            progress("Drawing the plots", number / len(result.readings))
            figure = bland_altman_figure(*pair, name)
            figure.savefig(staged / f"bland_altman_{unused_name(safe_name(name), taken)}.png", dpi=150)


def _second_reader(project: Project, first: str, second: str | None) -> str:
    observers = project.observers
    others = [name for name in observers if name != first]
    if first not in observers or not (second in others or (second is None and len(others) == 1)):
        advice = "name two of them" if observers[1:] else "add a second reading in the workbench, or import one"
        raise InputError(f"{project.path}: its observers are {', '.join(observers)}; {advice}")
    return second or others[0]


def _caveats(project: Project, cases: Sequence[Case], *readers: str) -> list[str]:
    """What makes the readers or the cases less independent than the statistics take them to be."""
    notes = [
        f"{count} of {name}'s outlines are a model's proposals, accepted unchanged."
        for name in readers
        if (count := sum(case.annotations[name].origin == "proposal" for case in cases))
    ]
    if (n_subjects := len(set(subjects_of(cases, project)))) < len(cases):
        notes.append(f"The cases are of {n_subjects} subjects, but the intervals take each as independent.")
    return notes
