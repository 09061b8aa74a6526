"""Asking what to import, and showing what came of it."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLayout, QLineEdit, QPlainTextEdit, QWidget

from napari_asm.core.shapes.template import Kind
from napari_asm.gui.docks.widgets import ask_file, ask_folder, button, check_box, choice, column, open_outside, row
from napari_asm.gui.import_export import ImportRequest
from napari_asm.io.annotations import FORMATS
from napari_asm.io.project.case import MAIN_OBSERVER

COORDINATES = {"As the format says": None, "Pixels": "pixels", "Physical units": "physical"}


class ImportDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import annotations")
        self.images, self.annotations = QLineEdit(), QLineEdit()
        self.kinds: dict[Kind, QLineEdit] = {"open": QLineEdit(), "points": QLineEdit()}
        self.format = choice(["Detect from the files", *(kind.title for kind in FORMATS)])
        tip = "Even if all outlines have the same number of points. Masks always get this."
        self.correspond = check_box("Compute the correspondence", tip)
        self.instances = check_box("Each label of a mask is a specimen", "Otherwise each label is a part.")
        self.coordinates = choice(COORDINATES, "For formats that do not say.")
        self.observer = QLineEdit()
        self.observer.setPlaceholderText("Only for a second set of outlines, to compare with")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.ok = buttons.button(QDialogButtonBox.StandardButton.Ok)
        form = QFormLayout(self)
        form.addRow("Images", self._path_row(self.images))
        form.addRow("Annotations", self._path_row(self.annotations))
        form.addRow("Format", self.format)
        for title, line in zip(("Open contours", "Loose points"), self.kinds.values(), strict=True):
            line.setPlaceholderText("Names of parts, with commas between")
            form.addRow(title, line)
        form.addRow("Coordinates", self.coordinates)
        form.addRow("Observer", self.observer)
        form.addRow("", self.correspond)
        form.addRow("", self.instances)
        form.addRow(buttons)
        self.setMinimumWidth(520)
        self._check()

    def request(self) -> ImportRequest:
        images, annotations = (
            Path(line.text().strip().strip('"')).expanduser() for line in (self.images, self.annotations)
        )
        kinds = {n.strip(): kind for kind, line in self.kinds.items() for n in line.text().split(",") if n.strip()}
        name = FORMATS[self.format.currentIndex() - 1].name if self.format.currentIndex() else None
        options = {
            "format": name,
            "kinds": kinds,
            "coordinates": COORDINATES[self.coordinates.currentText()],
            "observer": self.observer.text().strip() or MAIN_OBSERVER,
            "correspond": self.correspond.isChecked(),
            "instances": self.instances.isChecked(),
        }
        return ImportRequest(images, annotations, options)

    def _path_row(self, line: QLineEdit) -> QLayout:
        def pick(ask: Callable[[], Path | None]) -> Callable[[], None]:
            return lambda: line.setText(str(ask() or line.text()))

        line.textChanged.connect(lambda _: self._check())
        folder = button("Folder…", "", pick(lambda: ask_folder(self, "Choose a folder")))
        return row(line, folder, button("File…", "", pick(lambda: ask_file(self, "Choose a file", ""))))

    def _check(self) -> None:
        self.ok.setEnabled(bool(self.images.text().strip() and self.annotations.text().strip()))


def ask_import(parent: QWidget) -> ImportRequest | None:
    dialog = ImportDialog(parent)
    request = dialog.request() if dialog.exec() else None
    dialog.deleteLater()
    return request


def show_summary(parent: QWidget, text: str, contact_sheet: Path | None) -> None:
    dialog, page = QDialog(parent), QPlainTextEdit(text)
    page.setReadOnly(True)
    sheets = [button("Open the contact sheet", "", lambda: open_outside(contact_sheet))] if contact_sheet else []
    dialog.setLayout(column(page, row(None, *sheets, button("Close", "", dialog.close))))
    dialog.layout().setContentsMargins(8, 8, 8, 8)
    dialog.setWindowTitle("Imported")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.resize(560, 320)
    dialog.show()
