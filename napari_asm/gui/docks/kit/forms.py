"""Asking the user: forms of magicgui's widgets, and the system's file dialogs."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from magicgui.types import FileDialogMode
from magicgui.widgets import ComboBox, FileEdit, FloatSpinBox
from magicgui.widgets.bases import BaseValueWidget
from qtpy.QtCore import Qt, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QFormLayout, QLayout, QWidget

from napari_asm.core.errors import InputError
from napari_asm.gui.docks.kit.widgets import button, column, label, tooltip
from napari_asm.gui.docks.kit.wording import plain

Field = BaseValueWidget[Any]
MODEL_FILES = "Shape models (*.asm)"
UNITS = {"mm": "mm", "µm": "um", "cm": "cm", "nm": "nm"}


class Form(QDialog):
    """A dialog of magicgui `fields`, which opens at once and does not block.

    Its main button says `verb` and calls `done` with each field's value by name. If that raises an `InputError`, the
    form shows the message and stays open, with all that was typed.
    """

    def __init__(
        self,
        parent: QWidget | None,
        title: str,
        verb: str,
        fields: Iterable[Field],
        done: Callable[..., object],
        *,
        about: str = "",
        body: QWidget | None = None,
    ) -> None:
        super().__init__(parent)
        self.fields, self._done = {field.name: field for field in fields}, done
        self.error = label(role="error", wrap=True)
        self.error.setMinimumWidth(400)
        buttons = QDialogButtonBox()
        main = self.main = button(verb, "", self._submit, "primary")
        buttons.addButton(main, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.addButton(button("Cancel", "", self.reject, "tall"), QDialogButtonBox.ButtonRole.RejectRole)
        main.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        opening = [label(about, "quiet", wrap=True)] if about else []
        self.setLayout(column(*opening, body or form_layout(self.fields.values()), self.error, buttons, gap=10))
        self.layout().setContentsMargins(14, 14, 14, 14)
        main.setDefault(True)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.layout().setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.open()

    def _submit(self) -> None:
        try:
            self._done(**{name: field.value for name, field in self.fields.items()})
        except InputError as error:
            self.error.setText(plain(str(error)))
        else:
            self.accept()


def form_layout(fields: Iterable[Field]) -> QFormLayout:
    """The fields, each beside its label. A tick box carries its own."""
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for field in fields:
        caption = label("" if field.widget_type == "CheckBox" else field.label)
        caption.setToolTip(tooltip(field.tooltip or ""))
        layout.addRow(caption, field.native)
    return layout


def choice_field(name: str, caption: str, options: Mapping[str, Any], **more: Any) -> ComboBox:
    """A drop-down list of {text: value}."""
    return ComboBox(name=name, label=caption, choices=list(options.items()), **more)


def length_field(name: str, caption: str, value: float, unset: str = "") -> FloatSpinBox:
    """A positive length, with decimals enough for a microscope's pixel in millimetres.

    With `unset` it may also be 0, which is shown as those words.
    """
    field = FloatSpinBox(name=name, label=caption, step=1e-6, min=0 if unset else 1e-6, max=1e6, value=value)
    field.adaptive_step = True
    field.native.setSpecialValueText(unset)
    return field


def unit_field(unit: str | None) -> ComboBox:
    """A unit of length, starting at `unit`."""
    known = UNITS if not unit or unit in UNITS.values() else UNITS | {unit: unit}
    return choice_field("unit", "Unit", known, value=unit or "mm")


def folder_field(name: str, caption: str, value: Path | None = None) -> FileEdit:
    """A folder, typed or chosen."""
    field = FileEdit(mode=FileDialogMode.EXISTING_DIRECTORY, name=name, label=caption, value=value, nullable=True)
    field.choose_btn.text = "Folder…"
    field.choose_btn.native.setAutoDefault(False)
    field.line_edit.min_width = 220
    return field


def path_field(name: str, caption: str) -> FileEdit:
    """A folder or a file, typed or chosen with either of two buttons."""
    field = folder_field(name, caption)

    def choose_file() -> None:
        field.value = ask_file(field.native, caption, "") or field.value

    field.native.layout().addWidget(button("File…", "", choose_file))
    return field


def given_path(path: Path | None, what: str) -> Path:
    """A field's path, without the quotes that Windows puts around a copied one."""
    if not (text := str(path or "").strip().strip('"')):
        raise InputError(f"Choose {what}.")
    return Path(text).expanduser()


def ask_folder(parent: QWidget, title: str) -> Path | None:
    """An existing folder, or None if the user cancels."""
    chosen = QFileDialog.getExistingDirectory(parent, title)
    return Path(chosen) if chosen else None


def ask_file(parent: QWidget, title: str, kinds: str) -> Path | None:
    """An existing file of one of the `kinds`, or None if the user cancels."""
    chosen = QFileDialog.getOpenFileName(parent, title, "", kinds)[0]
    return Path(chosen) if chosen else None


def ask_new_name(parent: QWidget, title: str, suggestion: Path, kinds: str) -> Path | None:
    """A name to save under, or None if the user cancels. One typed without a suffix gets that of the chosen kind."""
    chosen, kind = QFileDialog.getSaveFileName(parent, title, str(suggestion), kinds)
    if not chosen or Path(chosen).suffix:
        return Path(chosen) if chosen else None
    whole = Path(chosen + kind.partition("*")[2].rstrip(")"))
    return ask_new_name(parent, title, whole, kinds) if whole.exists() else whole  # the dialog asks before replacing


def open_outside(path: Path) -> None:
    """Show a file in the program that the system has for it."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
