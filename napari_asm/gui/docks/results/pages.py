"""The tables and plots of a project's results. The workflows are imported only once they have run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from napari_asm.editing.project.session import Session
from napari_asm.gui.docks.kit.tables import RowsTable, cell_text
from napari_asm.gui.docks.kit.wording import column_title, method_title

Pages = Iterator[tuple[str, "ResultPage"]]


@dataclass(frozen=True, eq=False)
class ResultPage:
    """One way to look at `source`, which is the `result` of that name if it is one of the session's results.

    `make` gives a `RowsTable`, or a function that draws into `figure`. It takes one of the `details` if there are any.
    """

    source: object
    make: Callable[..., object]
    caption: str = ""
    result: str = ""
    details: Sequence[str] = ()


def pages_of(session: Session) -> dict[str, ResultPage]:
    """All that there is to show, by title. Each result's main page comes first."""
    results, model, curve = session.results, session.model, session.stack.curve
    pages: dict[str, ResultPage] = {}
    if curve is not None:
        pages["This series over time"] = ResultPage(
            curve, partial(_curve, curve), "A click on a point opens its frame."
        )
    for found, listed in ((results.evaluation, _accuracy), (results.analysis, _shapes), (results.agreement, _readers)):
        pages.update(listed(found) if found is not None else ())
    if model is not None and any(hasattr(stage, "learned") for stage in model.stages):
        names = model.template.landmark_names
        pages["Model: a landmark"] = ResultPage(
            model, partial(_appearance, model), "What the model expects there.", "", names
        )
    return pages


def _accuracy(evaluation: Any) -> Pages:
    from napari_asm.workflows.evaluate.scores import title

    page = partial(ResultPage, evaluation, result="evaluation")
    several, measures = len(evaluation.methods) > 1, evaluation.headline

    def summary() -> RowsTable:
        rows = [
            [title(row["measure"]), row["mean"], row["sd"], row["part"], method_title(row["method"])]
            for row in evaluation.summary_rows()
            if row["measure"] in measures and row["kind"] == "method"
        ]
        for series in evaluation.methods:
            for name, count in series.objects.items():
                rows.append(["F1" if name == "f1" else f"objects {name}", count, None, "", method_title(series.label)])
        return RowsTable(["Measure", "Mean", "SD", "Part", *["Method"] * several], rows)

    def cases() -> RowsTable:
        rows = [[r["case"], *map(r.get, measures), method_title(r["method"])] for r in evaluation.case_rows()]
        return RowsTable(["Case", *map(title, measures), *["Method"] * several], rows)

    def objects() -> RowsTable:
        rows = [[r["case"], r["found"], r["missed"], r["false"], r["method"]] for r in evaluation.object_rows()]
        return RowsTable(["Case", "Found", "Missed", "False", *["Method"] * several], rows)

    def learning() -> RowsTable:
        rows = [[round(row["n_train"]), row["mean"], row["sd"]] for row in evaluation.curve_rows()]
        return RowsTable(["Examples", title(evaluation.measure), "SD"], rows)

    yield "Accuracy: summary", page(summary, " ".join([f"{evaluation.scheme}.", *evaluation.notes]))
    yield "Accuracy: worst cases first", page(cases, "A click on a row opens its case.")
    if evaluation.methods[0].counts:
        yield "Accuracy: objects found", page(objects, "A click on a row opens its image.")
    if evaluation.curve:
        yield "Accuracy: more examples?", page(learning, evaluation.advice())


def _shapes(analysis: Any) -> Pages:
    from napari_asm.workflows.figures import FIGURES

    page = partial(ResultPage, analysis, result="analysis")

    def tests() -> RowsTable:
        rows = [[test.term.replace("_", " "), 100 * test.r2, test.f, test.p] for test in analysis.tests]
        return RowsTable(["Shape by", "Variance (%)", "F", "p"], rows)

    def suspects() -> RowsTable:
        return RowsTable(
            ["Case", "Looks mislabelled"], [[suspect.case, suspect.reason] for suspect in analysis.suspects]
        )

    opening = " ".join([analysis.summary().partition("\n")[0], *analysis.notes])
    for name, draw in FIGURES.items():
        yield f"Shapes: {name.lower()}", page(lambda draw=draw: partial(draw, analysis), opening)
    yield "Shapes: tests", page(tests, " ".join(["Procrustes ANOVA, by permutation.", *analysis.notes]))
    if analysis.suspects:
        yield "Shapes: cases to check", page(suspects, "A click on a row opens its case.")


def _readers(agreement: Any) -> Pages:
    from napari_asm.workflows.evaluate.scores import headline, title
    from napari_asm.workflows.figures import bland_altman_figure

    page = partial(ResultPage, agreement, result="agreement")
    measures = headline(agreement.template, [agreement.outlines])
    readings = {column_title(name): pair for name, pair in agreement.readings.items()}

    def measurements() -> RowsTable:
        rows = []
        for name, row in zip(readings, agreement.measurement_rows(), strict=True):
            interval = "{icc_low:.2f} to {icc_high:.2f}".format(**row) * bool(cell_text(row["icc_low"]))
            limits = " to ".join(filter(None, map(cell_text, (row["lower_limit"], row["upper_limit"]))))
            rows.append([name, row["icc"], row["bias"], interval, limits])
        return RowsTable(["Measurement", "ICC", "Bias", "ICC's 95 % interval", "Limits of agreement"], rows)

    def outlines() -> RowsTable:
        rows = [[title(row["measure"]), row["mean"], row["sd"], row["part"]] for row in agreement.outline_rows()]
        return RowsTable(["Measure", "Mean", "SD", "Part"], rows)

    def cases() -> RowsTable:
        values = zip(agreement.cases, *map(agreement.outlines.values, measures), strict=True)
        return RowsTable(["Case", *map(title, measures)], [[case.id, *own] for case, *own in values])

    def plot(name: str) -> object:
        return partial(bland_altman_figure, readings[name][0], readings[name][1], name)

    caption = " ".join([f"{len(agreement.cases)} cases that both have accepted.", *agreement.notes])
    yield "Readers: measurements", page(measurements, caption)
    yield "Readers: Bland-Altman", page(plot, caption, details=list(readings))
    yield "Readers: outlines", page(outlines, caption)
    yield "Readers: cases", page(cases, "A click on a row opens its case.")


def _appearance(model: Any, landmark: str) -> object:
    from napari_asm.workflows.figures import appearance_figure

    return partial(appearance_figure, model, landmark)


def _curve(curve: Any) -> object:
    def pick(line: Any, click: Any) -> tuple[bool, dict[str, object]]:
        hit, found = line.contains(click)
        return hit, {"case": curve.case_ids[found["ind"][0]]} if hit else {}

    def draw(figure: Any) -> None:
        figure.set_layout_engine("constrained")
        axes = figure.subplots()
        lines = [axes.plot(curve.x, values, "o-", markersize=4, picker=pick)[0] for values in curve.series.values()]
        axes.set(xlabel=curve.x_label, ylabel=curve.y_label)
        legend = axes.legend(lines, ["x"] * len(lines), frameon=False)
        for text, name in zip(legend.get_texts(), curve.series, strict=True):
            text.set(text=name, parse_math=False)

    return draw
