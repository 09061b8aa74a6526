"""The Results tab. A case's row in a table, or its point in a plot, opens the case."""

from functools import partial
from typing import TYPE_CHECKING, Any

from magicgui.widgets import CheckBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QStackedLayout

from napari_asm.editing.project.results import SCHEMES
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.kit.forms import ask_folder, choice_field, open_outside
from napari_asm.gui.docks.kit.panel import ProjectPanel
from napari_asm.gui.docks.kit.tables import RowsTable, TableView
from napari_asm.gui.docks.kit.theme import colour
from napari_asm.gui.docks.kit.widgets import (
    Text,
    button,
    choice,
    column,
    icon_button,
    label,
    offer,
    row,
    scrolling,
    set_role,
)
from napari_asm.gui.docks.results.pages import ResultPage, pages_of
from napari_asm.gui.docks.workbench.header import reader_title

if TYPE_CHECKING:
    from napari_asm.gui.docks.kit.plots import Plot

NOTHING_YET = (
    "Accuracy: how well the model outlines cases that it has not seen.\n\n"
    "Shapes: how the shapes vary, and whether groups differ.\n\n"
    "Readers: how well two readers agree."
)
OUT_OF_DATE = "Cases have changed since this was computed."


class ResultsTab(ProjectPanel):
    """Three ways to compute something, and one place that shows the table or plot chosen from all there are."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.compare = button("Readers…", "Agreement between two readers.", self._ask_readers, "small")
        accuracy = button("Accuracy…", "Test the model on cases that it has not seen.", self._ask_evaluation, "small")
        shapes = button("Shapes…", "Modes of variation, and tests between groups.", self._ask_analysis, "small")
        self.chooser = choice("What to show", lambda _: self.refresh())
        self.detail = choice("Of which", lambda _: self.refresh())
        self.save = icon_button("export", "Save these results", "With all their tables and figures.", self._save)
        self.report = icon_button("report", "Open the report", "Its tables are in its folder.", self._report)
        self.table, self.caption = TableView(self._open), Text("quiet", lines=2)
        self.plot: Plot | None = None
        self.nothing = label(NOTHING_YET, "quiet", wrap=True)
        self.nothing.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.nothing.setMargin(6)
        self.shown = QStackedLayout()
        self.shown.addWidget(self.nothing)
        self.shown.addWidget(self.table)
        self._drawn: tuple[object, ...] = ()
        self._listed: list[object] = []
        choosers = row(self.chooser, self.detail, self.save, self.report, gap=4, grow=self.chooser)
        self.detail.setMinimumContentsLength(12)
        actions = row(accuracy, shapes, self.compare, gap=4)
        self.setLayout(column(actions, choosers, self.shown, self.caption, gap=4, grow=self.shown))

    def refresh(self) -> None:
        pages = pages_of(self.session)
        offer(self.chooser, dict.fromkeys(pages))
        for title, page in reversed(pages.items()):
            if page.result and not any(page.source is source for source in self._listed):
                self.chooser.setCurrentText(title)  # a result that has just come is shown at once
        self._listed = [page.source for page in pages.values()]
        self.compare.setEnabled(len(self.session.readers.names) > 1)
        self.chooser.setVisible(bool(pages))
        self._show(pages.get(self.chooser.currentText()))

    def _show(self, page: ResultPage | None) -> None:
        offer(self.detail, {text: text for text in (page.details if page else ())})
        self.detail.setVisible(self.detail.count() > 0)
        self.save.setVisible(page is not None and page.result in ("analysis", "agreement"))
        self.report.setVisible(page is not None and page.result == "evaluation")
        stale = bool(page and page.result and self.session.results.is_stale(page.result))
        set_role(self.caption, "error" if stale else "quiet")
        self.caption.say(OUT_OF_DATE if stale else page.caption if page else "")
        if page is None:
            self.shown.setCurrentWidget(self.nothing)
            return
        wanted = self.chooser.currentText(), self.detail.currentText(), id(page.source), colour("text")
        if wanted != self._drawn[:-1]:
            self._drawn = *wanted, page.source  # kept, so that no other result takes its id
            self._draw(page.make(*[self.detail.currentText()] * bool(page.details)))

    def _draw(self, content: Any) -> None:
        if isinstance(content, RowsTable):
            self.table.show_table(content)
            self.shown.setCurrentWidget(self.table)
            return
        if self.plot is None:
            from napari_asm.gui.docks.kit.plots import Plot

            self.plot = Plot(self._picked)
            self.shown.addWidget(scrolling(self.plot))
        self.plot.show_figure(content)
        self.shown.setCurrentIndex(self.shown.count() - 1)

    def _picked(self, event: Any) -> None:
        from napari_asm.workflows.figures import picked_case

        if case_id := picked_case(event):
            self._open(case_id)

    def _open(self, case_id: str) -> None:
        self.front.act(lambda session: session.open(case_id))

    def _report(self) -> None:
        open_outside(self.session.results.evaluation.report)

    def _save(self) -> None:
        results, result = self.session.results, pages_of(self.session)[self.chooser.currentText()].result
        if folder := ask_folder(self, "Save the results in"):
            self.front.jobs.attempt(
                partial(results.save_analysis if result == "analysis" else results.save_agreement, folder)
            )

    def _ask_evaluation(self) -> None:
        fields = [
            choice_field("scheme", "Test by", {scheme: scheme for scheme in SCHEMES}),
            CheckBox(name="learning_curve", text="Find out whether more examples would help"),
            CheckBox(name="compare", text="Compare with the published methods", enabled=not self.session.case.volume),
            CheckBox(name="unchanged_proposals", text="Count proposals that were accepted unchanged"),
        ]
        about = "Each accepted case is outlined by a model trained without it, or any other case of its subject."
        self.ask("Accuracy", "Evaluate", fields, self.session.results.evaluate, about=about)

    def _ask_analysis(self) -> None:
        groups = {name: name for name in self.session.results.groups}
        group = choice_field("group", "Compare by", groups if "group" in groups else {"Nothing": None} | groups)
        unaccepted = CheckBox(name="unaccepted", text="Include outlines that are not accepted")
        about = "Groups are the columns of a table of cases, which the Project menu imports."
        self.ask("Shapes", "Analyse", [group, unaccepted], self.session.results.analyse, about=about)

    def _ask_readers(self) -> None:
        names = self.session.readers.names
        readers = {reader_title(name): name for name in names}
        fields = choice_field("first", "Compare", readers), choice_field("second", "With", readers, value=names[1])
        about = "On the cases that both have accepted."
        self.ask("Readers", "Compare", fields, self.session.results.compare_readers, about=about)
