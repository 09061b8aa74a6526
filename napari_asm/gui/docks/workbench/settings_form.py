"""A method's parameters as a form, generated from its settings class."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from magicgui.widgets import CheckBox, Container, create_widget
from qtpy.QtWidgets import QWidget

from napari_asm.core.errors import InputError
from napari_asm.core.methods import METHODS, make_settings
from napari_asm.gui.docks.kit.forms import choice_field, form_layout

LARGEST = 10**9
"""For a number that its settings class does not bound."""
SMALLEST_STEP = 0.001
KINDS = {"boolean": bool, "integer": int, "number": float}


class SettingsForm(QWidget):
    """`values` holds only what the user has set, so that a preset can fill in the rest."""

    def __init__(self, method: str, values: Mapping[str, Any]) -> None:
        super().__init__()
        self.method, self.values = method, dict(values)
        self.fields: dict[str, Any] = {}
        self._automatic: dict[str, CheckBox] = {}
        self.setLayout(form_layout(self._rows()))
        self._show_values()

    def _rows(self) -> Iterator[Any]:
        settings = METHODS[self.method].settings
        for name, schema in settings.model_json_schema()["properties"].items():
            words, symbol = name.removeprefix("n_").replace("_", " ").capitalize(), settings.model_fields[name].title
            caption = f"{words} ({symbol})" if symbol and not symbol.startswith(name) else words
            shown = self.fields[name] = _field(name, caption, schema)
            shown.changed.connect(partial(self._set, name))
            if schema.get("default") is None and hasattr(shown, "min"):
                automatic = self._automatic[name] = CheckBox(text="Automatic")
                automatic.changed.connect(
                    lambda on, name=name: self._set(name, None if on else self.fields[name].value)
                )
                shown = Container(widgets=[shown, automatic], layout="horizontal", labels=False, label=caption)
                shown.margins = 0, 0, 0, 0
            shown.tooltip = self.fields[name].tooltip = schema["description"]
            yield shown

    def _set(self, name: str, value: object) -> None:
        self.values = {key: given for key, given in {**self.values, name: value}.items() if given is not None}
        self._show_values(but=name if value is not None and name not in self._automatic else "")

    def _show_values(self, but: str = "") -> None:
        with suppress(InputError):  # half-typed text is reported when Train is pressed
            for name, value in make_settings(self.method, self.values).model_dump().items():
                field = self.fields[name]
                if (automatic := self._automatic.get(name)) is not None:
                    with automatic.changed.blocked():
                        automatic.value = value is None
                    field.enabled = value is not None
                if name != but and field.value != value and (automatic is None or value is not None):
                    with field.changed.blocked():
                        field.value = " ".join(map(str, value)) if isinstance(value, tuple) else value


def _field(name: str, caption: str, schema: dict[str, Any]) -> Any:
    """The widget for one property of a JSON schema: a list of choices, a tick box, a bounded number or text."""
    forms = schema.get("anyOf", [schema])
    allowed = [word for form in forms for word in form.get("enum", [form.get("const")])]
    if words := [word for word in allowed if isinstance(word, str)]:
        none = {"none": None} if schema.get("default") is None else {}
        return choice_field(name, caption, none | {word: word for word in words})
    form, options = forms[0], {}
    kind = KINDS.get(form["type"], str)
    if kind in (int, float):
        step = 1 if kind is int else SMALLEST_STEP
        low = form.get("minimum", form.get("exclusiveMinimum", -LARGEST) + step)
        high = form.get("maximum", form.get("exclusiveMaximum", LARGEST) - step)
        options = {"min": low, "max": high, "step": step, "value": min(max(low, 1), high)}
    field: Any = create_widget(annotation=kind, name=name, label=caption, options=options)
    field.enabled = "const" not in form
    if kind is float:
        field.adaptive_step = True
    return field
