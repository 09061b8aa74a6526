"""The Workbench dock."""

from typing import TYPE_CHECKING

from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QTabWidget, QWidget

from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.cases.tab import CasesTab
from napari_asm.gui.docks.kit.panel import Dock, ProjectPanel
from napari_asm.gui.docks.kit.widgets import column, holder, icon_button
from napari_asm.gui.docks.panels.status_line import StatusLine
from napari_asm.gui.docks.results.tab import ResultsTab
from napari_asm.gui.docks.workbench.card import Card
from napari_asm.gui.docks.workbench.header import ProjectHeader
from napari_asm.gui.docks.workbench.import_form import show_summary
from napari_asm.gui.docks.workbench.model_tab import ModelTab
from napari_asm.gui.docks.workbench.parts_tab import PartsTab
from napari_asm.gui.docks.workbench.starting import Starts, Welcome
from napari_asm.gui.docks.workbench.step import StepPanel
from napari_asm.gui.viewer.fronts import workbench_of

if TYPE_CHECKING:
    from napari_asm.workflows.importing.summary import ImportSummary


class WorkbenchDock(Dock):
    """The page of the open project, or else the welcome page, over the status line."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        self.bench = workbench_of(napari_viewer)
        super().__init__(self.bench, napari_viewer)
        self._starts = Starts(self.bench, self)
        self.page = self._new_page()
        self.status = StatusLine(self.bench)
        self.setLayout(column(self.page, self.status, gap=4, grow=self.page))
        self.layout().setContentsMargins(4, 2, 8, 0)
        self.follow(self.bench.imported, self._show_summary)

    def refresh(self) -> None:
        if self.bench.session is not self.page.outliner:
            old, self.page = self.page, self._new_page()
            self.layout().replaceWidget(old, self.page)
            old.hide()
            old.deleteLater()
            self.page.show()

    def _new_page(self) -> "Welcome | ProjectPage":
        return (Welcome if self.bench.session is None else ProjectPage)(self.bench, self._starts)

    def _show_summary(self, summary: "ImportSummary") -> None:
        show_summary(self, summary)


class ProjectPage(ProjectPanel):
    """The open case above, and the whole project in tabs below."""

    def __init__(self, bench: Workbench, starts: Starts) -> None:
        super().__init__(bench)
        self.header, self.step, self.card = ProjectHeader(bench, starts), StepPanel(bench), Card(bench)
        self.tabs = QTabWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name, kind in {"Cases": CasesTab, "Parts": PartsTab, "Model": ModelTab, "Results": ResultsTab}.items():
            tab: QWidget = kind(bench)
            tab.layout().setContentsMargins(0, 6, 0, 0)
            self.tabs.addTab(tab, name)
        upper = holder(column(self.step, self.card))
        tip = "Give the tabs the whole height, or bring the tools back."
        enlarge = icon_button("enlarge", "Enlarge", tip, lambda: upper.setHidden(enlarge.isChecked()))
        enlarge.setCheckable(True)
        self.tabs.setCornerWidget(enlarge)
        self.setLayout(column(self.header, upper, self.tabs, grow=self.tabs))
