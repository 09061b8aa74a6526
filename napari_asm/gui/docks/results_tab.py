"""Evaluation and shape analysis. A row of the table, or a point of the score plot, opens its case."""

from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QTableWidget, QTableWidgetItem

from napari_asm.core.methods import METHODS
from napari_asm.core.progress import Progress
from napari_asm.gui.docks.plots import PlotWindow, load_figures
from napari_asm.gui.docks.tab import Tab
from napari_asm.gui.docks.widgets import (
    ask_folder,
    button,
    check_box,
    choice,
    column,
    label,
    offer,
    open_outside,
    row,
    style_table,
    tooltip,
)
from napari_asm.gui.project_actions import run_batch
from napari_asm.gui.session import Session
from napari_asm.gui.workbench import Workbench

if TYPE_CHECKING:
    from napari_asm.workflows.analyse.results import Analysis
    from napari_asm.workflows.evaluate.results import Evaluation

SCHEMES: dict[str, dict[str, Any]] = {
    "5 folds": {"folds": 5},
    "10 folds": {"folds": 10},
    "Leave one out": {"folds": "loo"},
    "Hold out 30 %": {"holdout": 0.3},
}
NO_GROUP = "No groups"


class ResultsTab(Tab):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.scheme = choice(SCHEMES, "Cases of one subject or stack stay together.")
        self.compare = check_box("All methods", "Compare the three methods, with a paired t-test.")
        self.curve = check_box("Learning curve", "Would outlining more cases help?")
        self.proposals = check_box("Proposals", "Count proposals accepted unchanged, though a model made them.")
        evaluate = self.button("Evaluate", "Cross-validate the model's method and settings.", self._evaluate)
        self.report = button("Report", "Open the report in the browser. Its tables are beside it.", self._open_report)
        self.group = choice(tip="Colour the scores by this column of the table of cases.")
        analyse = self.button("Analyse shapes", "Modes, scores and measurements of the accepted cases.", self._analyse)
        self.save = self.button("Save…", "Write the analysis as tables and figures.", self._save)
        self.table, self.summary = QTableWidget(0, 1), label(wrap=True)
        style_table(self.table)
        self.table.setMinimumHeight(130)
        self.table.cellClicked.connect(lambda line, _: self._open(self.table.item(line, 0).text()))
        self.plot: PlotWindow | None = None
        self.evaluation: Evaluation | None = None
        self.analysis: Analysis | None = None
        self._session: Session | None = None
        options = row(self.compare, self.curve, self.proposals)
        actions = row(evaluate, self.scheme, self.report), options, row(analyse, self.group, self.save)
        self.setLayout(column(*actions, self.table, self.summary))

    def refresh(self, session: Session) -> None:
        if session is not self._session:
            self._session, self.evaluation, self.analysis = session, None, None
            self._show_rows(["Case"], [], "")
            if self.plot:
                self.plot.hide()
        names = session.project.attribute_names
        offer(
            self.group, [*sorted(names, key=lambda name: name != "group")] if "group" in names else [NO_GROUP, *names]
        )
        self.report.setEnabled(self.evaluation is not None)
        self.save.setEnabled(self.analysis is not None)

    def _evaluate(self, session: Session) -> None:
        options = {"include_proposals": self.proposals.isChecked(), "learning_curve": self.curve.isChecked()}
        options |= SCHEMES[self.scheme.currentText()]
        others = [name for name in METHODS if name != session.teacher.method and self.compare.isChecked()]
        method, settings, project = session.teacher.method, session.teacher.settings, session.project

        def work(progress: Progress) -> "Evaluation":
            from napari_asm.workflows.evaluate.run import evaluate
            from napari_asm.workflows.evaluate.variants import Variant

            methods = [Variant(method, settings), *map(Variant, others)]
            return evaluate(project, project.inside("evaluation", ""), methods=methods, progress=progress, **options)

        run_batch(session, "Evaluating", work, self._evaluated)

    def _evaluated(self, evaluation: "Evaluation") -> None:
        self.evaluation, several = evaluation, len(evaluation.methods) > 1
        rows = [
            [r["case"], *[r["method"]] * several, _number(r["overlap"], 3), _number(r["mean_boundary_error_px"], 2)]
            for r in evaluation.case_rows()
        ]
        self._show_rows(["Case", *["Method"] * several, "Overlap", "Error (px)"], rows, evaluation.summary())

    def _analyse(self, session: Session) -> None:
        group = None if self.group.currentText() == NO_GROUP else self.group.currentText()
        include = self.proposals.isChecked()

        def work(progress: Progress) -> tuple["Analysis", ModuleType]:
            from napari_asm.workflows.analyse.run import analyse

            return analyse(session.project, group=group, include_proposals=include, progress=progress), load_figures()

        run_batch(session, "Analysing", work, lambda result: self._analysed(*result))

    def _analysed(self, analysis: "Analysis", figures: ModuleType) -> None:
        self.analysis = analysis
        rows = [[suspect.case, suspect.reason] for suspect in analysis.suspects]
        self._show_rows(["Case", "Looks mislabelled"], rows, analysis.summary())
        self.plot = self.plot or PlotWindow(self, lambda event: self._open(figures.picked_case(event)))
        titles = sorted(figures.FIGURES, key=lambda title: figures.FIGURES[title] is not figures.scores_figure)
        self.plot.show_figures({title: partial(figures.FIGURES[title], analysis) for title in titles})

    def _save(self, session: Session) -> None:
        from napari_asm.workflows.analyse.run import write_analysis

        if self.analysis is not None and (folder := ask_folder(self, "Save the shape analysis")):
            work = partial(write_analysis, self.analysis, folder)
            run_batch(session, "Saving the analysis", work, lambda _: session.jobs.tell(f"Saved in {folder}"))

    def _show_rows(self, headings: list[str], rows: list[list[str]], summary: str) -> None:
        self.table.setColumnCount(len(headings))
        self.table.setHorizontalHeaderLabels(headings)
        self.table.setRowCount(len(rows))
        for line, cells in enumerate(rows):
            for place, text in enumerate(cells):
                self.table.setItem(line, place, item := QTableWidgetItem(text))
                item.setToolTip(tooltip(text))
        style_table(self.table)
        for place in range(1, len(headings)):
            self.table.setColumnWidth(place, 210 // (len(headings) - 1) if len(headings) != 3 else 80)
        self.summary.setText(summary)

    def _open(self, case_id: str) -> None:
        self.act(lambda session: session.open(case_id))

    def _open_report(self) -> None:
        if self.evaluation is not None and self.evaluation.report is not None:
            open_outside(self.evaluation.report)


def _number(value: float, decimals: int) -> str:
    return f"{value:.{decimals}f}" if value == value else ""
