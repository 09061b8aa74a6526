"""The Project menu, and the forms for what goes into and out of the open project."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from magicgui.widgets import CheckBox, ComboBox
from qtpy.QtWidgets import QMenu

from napari_asm.editing import import_export
from napari_asm.editing.project.session import Session
from napari_asm.gui.docks.kit.forms import ask_file, ask_folder, ask_new_name, choice_field, folder_field, given_path
from napari_asm.gui.docks.kit.panel import ProjectPanel
from napari_asm.gui.docks.kit.widgets import add_item
from napari_asm.gui.docks.workbench.starting import Starts, other_images
from napari_asm.gui.viewer.layer_cases import selected_labels
from napari_asm.io.annotations import FORMATS

TABLES = "CSV table (*.csv);;Excel workbook (*.xlsx)"


def fill_project_menu(panel: ProjectPanel, starts: Starts, menu: QMenu) -> None:
    """Fill the menu for the panel's project."""
    bench, view = panel.bench, panel.bench.view
    add_item(menu, "Export measurements…", partial(export_measurements, panel))
    add_item(menu, "Export outlines…", partial(_ask_export, panel))
    menu.addSeparator()
    actions: dict[str, Callable[[Session], object]] = {
        "Add a folder of images…": partial(_with_folder, panel, "Images to add", import_export.add_folder),
        "Add the open layers": lambda s: import_export.add_open_images(s, other_images(bench)),
        "Import the selected Labels layer": lambda s: import_export.import_labels(bench, s, selected_labels(view)),
        "Import a table of cases…": partial(_import_table, panel),
        "Find moved images…": partial(_with_folder, panel, "Where the images are now", import_export.relink),
    }
    for text, action in actions.items():
        add_item(menu, text, panel.acting(action))
    menu.addSeparator()
    for text, (_, start) in starts.choices.items():
        add_item(menu, text, start)
    recent = menu.addMenu("Recent projects")
    for path, reopen in starts.recent():
        add_item(recent, str(path), reopen)
    menu.addSeparator()
    add_item(menu, "Close the project", partial(bench.jobs.attempt, bench.close))


def export_measurements(panel: ProjectPanel) -> None:
    """Ask for a file, and write every case's measurements to it."""
    if path := ask_new_name(panel, "Export measurements", beside(panel.session, "-measurements.csv"), TABLES):
        panel.front.act(lambda session: import_export.export_measurements(session, path))


def beside(session: Session, ending: str) -> Path:
    """A name to suggest for something made from the project: its own, with that ending."""
    return session.project.path.with_name(session.project.path.name + ending)


def format_field(ndim: int) -> ComboBox:
    """The formats in which outlines of so many dimensions can be written."""
    return choice_field("kind", "Format", {kind.title: kind.name for kind in FORMATS if ndim in kind.writes})


def _ask_export(panel: ProjectPanel) -> None:
    def export(kind: str, folder: Path | None, proposed: bool) -> None:
        import_export.export_to(panel.session, given_path(folder, "a folder"), kind, proposed=proposed)

    folder = folder_field("folder", "Into", beside(panel.session, "-export"))
    proposed = CheckBox(name="proposed", text="Include outlines that are not accepted")
    panel.ask("Export outlines", "Export", [format_field(panel.session.case.ndim), folder, proposed], export)


def _import_table(panel: ProjectPanel, session: Session) -> None:
    if path := ask_file(panel, "Subjects, groups and pixel sizes by case", "Tables (*.csv *.tsv *.txt *.xlsx)"):
        import_export.import_case_table(session, path)


def _with_folder(panel: ProjectPanel, title: str, action: Callable[[Session, Path], object], session: Session) -> None:
    if folder := ask_folder(panel, title):
        action(session, folder)
