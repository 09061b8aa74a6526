"""The forms and words of the docks, with no viewer."""

import pytest
from qtpy.QtWidgets import QLabel

from napari_asm.core.errors import InputError, mention
from napari_asm.core.methods import METHODS, make_settings
from napari_asm.gui.docks.kit.forms import Form, folder_field, given_path
from napari_asm.gui.docks.kit.tables import cell_text
from napari_asm.gui.docks.kit.wording import column_title, plain
from napari_asm.gui.docks.workbench.settings_form import SettingsForm


@pytest.mark.parametrize("method", METHODS)
def test_the_form_has_every_setting_with_its_default_symbol_and_tooltip(method, qtbot):
    qtbot.addWidget(form := SettingsForm(method, {}))
    captions = " ".join(label.text() for label in form.findChildren(QLabel)).lower()
    captions += " ".join(field.label for field in form.fields.values()).lower()
    for name, field in METHODS[method].settings.model_fields.items():
        assert form.fields[name].tooltip and (field.title or "").lower().removesuffix("ment") in captions
        if isinstance(field.default, int | float | str):
            assert form.fields[name].value == field.default
    assert form.values == {}


@pytest.mark.parametrize("method", METHODS)
def test_a_number_stops_where_its_setting_does(method, qtbot):
    qtbot.addWidget(form := SettingsForm(method, {}))
    for name, field in form.fields.items():
        for bound in (field.min, field.max) if hasattr(field, "min") else ():
            assert getattr(make_settings(method, {name: bound}), name) == bound
        if hasattr(field, "min"):
            with pytest.raises(InputError):
                make_settings(method, {name: field.min - 1})


def test_a_preset_fills_only_what_the_user_has_not_set(qtbot):
    qtbot.addWidget(form := SettingsForm("profiles", {}))
    form.fields["max_deviations"].value = 2.5
    form.fields["preset"].value = "behiels"
    assert form.values == {"max_deviations": 2.5, "preset": "behiels"}
    assert form.fields["search"].value == "min-cost-path" and form.fields["max_deviations"].value == 2.5
    assert form.fields["explained_variance"].enabled and form.fields["explained_variance"].value == 0.9


def test_a_form_with_a_mistake_says_so_and_stays_open(qtbot):
    given = []
    form = Form(None, "", "Go", [folder_field("path", "Path")], lambda path: given.append(given_path(path, "a path")))
    form.main.click()
    assert form.isVisible() and form.error.text() == "Choose a path."
    form.fields["path"].line_edit.value = ' "some where" '
    form.main.click()
    assert not form.isVisible() and [path.name for path in given] == ["some where"]


def test_messages_and_tables_are_in_the_users_words():
    message = f"give {mention('accept_all')} or {mention('orientation', 'flip-y')}"
    assert plain(message) == "give “Accept doubtful outlines too” or “Read the points: with y counted from the bottom”"
    columns = "left_lung_area_mm2", "liver_volume_ml", "index_ratio"
    assert list(map(column_title, columns)) == ["left lung area (mm²)", "liver volume (mL)", "index"]
    assert list(map(cell_text, [0.91, 1234.5, 99.97, 3, float("nan"), None])) == ["0.910", "1,234", "100", "3", "", ""]
