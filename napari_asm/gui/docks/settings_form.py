"""A method's parameters as a form, generated from its settings class."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget
from superqt import QCollapsible

from napari_asm.core.errors import InputError
from napari_asm.core.methods import METHODS, make_settings
from napari_asm.gui.docks.widgets import check_box, choice, column, label, panel, tooltip

ABOVE_THE_FOLD = ("search",)
NONE = "none"


class SettingsForm(QWidget):
    """`values` holds only what the user has set, so that a preset can fill in the rest."""

    def __init__(self, method: str, values: Mapping[str, Any]) -> None:
        super().__init__()
        self.method, self.fields = method, {}
        self.values = dict(values)
        above, below = QFormLayout(), QFormLayout()
        below.setContentsMargins(0, 0, 0, 0)
        for name, field in METHODS[method].settings.model_fields.items():
            caption = label(_caption(name, field))
            self.fields[name] = self._widget(name, field)
            for widget in (caption, self.fields[name]):
                widget.setToolTip(tooltip(field.description or ""))
            (above if name in ABOVE_THE_FOLD else below).addRow(caption, self.fields[name])
        self.fold = QCollapsible("Parameters")
        self.fold.layout().setContentsMargins(0, 0, 0, 0)
        self.fold.addWidget(panel(below))
        self.setLayout(column(above, self.fold))
        self._show_values()

    def _widget(self, name: str, field: FieldInfo) -> QWidget:
        if field.annotation is bool:
            return check_box("", "", lambda on: self._set(name, on))
        if options := _options(field.annotation):
            box = choice([NONE] * (field.default is None) + options)
            box.textActivated.connect(lambda text: self._set(name, None if text == NONE else text))
            return box
        line = QLineEdit(_text(self.values.get(name)))
        line.textChanged.connect(lambda text: self._set(name, text.strip() or None))
        return line

    def _set(self, name: str, value: object) -> None:
        self.values = {key: given for key, given in {**self.values, name: value}.items() if given is not None}
        self._show_values()

    def _show_values(self) -> None:
        with suppress(InputError):  # half-typed text is reported when Train is pressed
            for name, value in make_settings(self.method, self.values).model_dump().items():
                widget = self.fields[name]
                if isinstance(widget, QCheckBox):
                    widget.setChecked(value)
                elif isinstance(widget, QComboBox):
                    widget.setCurrentText(value or NONE)
                else:
                    widget.setPlaceholderText(_text(value) or "automatic")


def _caption(name: str, field: FieldInfo) -> str:
    words = name.removeprefix("n_").replace("_", " ").capitalize()
    return f"{words} ({field.title})" if field.title and field.title != name else words


def _options(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [option for inner in get_args(annotation) for option in _options(inner)]


def _text(value: object) -> str:
    return "" if value is None else " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
