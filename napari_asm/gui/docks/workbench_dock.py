"""The Workbench dock."""

from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QSizePolicy, QTabWidget, QWidget

from napari_asm.gui.docks.canvas_widget import CanvasWidget
from napari_asm.gui.docks.cases_tab import CasesTab
from napari_asm.gui.docks.import_dialog import show_summary
from napari_asm.gui.docks.job_bar import JobBar
from napari_asm.gui.docks.model_tab import ModelTab
from napari_asm.gui.docks.project_menu import ProjectMenu
from napari_asm.gui.docks.results_tab import ResultsTab
from napari_asm.gui.docks.search_tab import SearchTab
from napari_asm.gui.docks.step_panel import StepPanel
from napari_asm.gui.docks.template_tab import TemplateTab
from napari_asm.gui.docks.timers import keep_refreshing, keep_ticking
from napari_asm.gui.docks.widgets import button, column, label, panel, row, scrolling
from napari_asm.gui.workbench import Workbench


class WorkbenchDock(QWidget):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        bench = self.bench = Workbench.of(napari_viewer)
        self.menu, self.title, self.job_bar = ProjectMenu(bench, self), label(wrap=True), JobBar(bench.jobs)
        opener = button("Project", "New, open, import and export.", lambda: None)
        opener.setMenu(self.menu)
        self.step, self.tabs = StepPanel(bench), QTabWidget()
        self.pages = {
            "Cases": CasesTab(bench),
            "Template": TemplateTab(bench),
            "Search": SearchTab(bench),
            "Model": ModelTab(bench),
            "Results": ResultsTab(bench),
        }
        for name, page in self.pages.items():
            page.layout().setContentsMargins(3, 4, 3, 3)
            self.tabs.addTab(scrolling(page), name)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.currentChanged.connect(lambda _: self.refresh())
        self.welcome, self.working = self.menu.welcome(), panel(column(row(self.title, opener), self.step, self.tabs))
        self.working.layout().itemAt(0).layout().setStretch(0, 1)
        self.working.layout().setStretch(2, 1)
        self.setLayout(column(self.welcome, self.working, self.job_bar))
        self.layout().setContentsMargins(6, 2, 6, 4)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumWidth(360)
        keep_ticking(bench.tick)
        keep_refreshing(self)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.bench.take_keyboard = CanvasWidget(self.bench.viewer, self).take_keyboard

    def refresh(self) -> None:
        session = self.bench.session
        self.welcome.setVisible(session is None)
        self.working.setVisible(session is not None)
        self.job_bar.refresh()
        if (summary := self.bench.imported) is not None:
            self.bench.imported = None
            show_summary(self, summary.text(), summary.contact_sheet)
        if session is not None:
            self.title.setText(f"{session.project.path.name}: {session.editor.case.id}")
            self.step.refresh(session)
            self.tabs.currentWidget().widget().refresh(session)
