"""The docks' colours and style sheet, which follow napari's theme."""

from functools import cache
from importlib.resources import files

from napari.settings import get_settings
from napari.utils.theme import get_theme, template
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractButton, QWidget

from napari_asm.gui.docks.kit.icons import icon

OWN_COLOURS = {
    "dark": {"accent": "#7f9bff", "alarm": "#ff8078", "good": "#3ddc84", "doubt": "#ffa347", "draft": "#ff7ae2"},
    "light": {"accent": "#3352c4", "alarm": "#b3261e", "good": "#13773f", "doubt": "#a85400", "draft": "#a8228a"},
}
"""What napari's themes lack, dark enough or light enough to be read as text on their background."""
STATE_COLOURS = {"accepted": "good", "proposed": "accent", "review": "doubt", "draft": "draft"}
"""A case in any other state is grey."""


def colour(name: str) -> QColor:
    """A colour of the current theme: one of napari's, such as `text`, one of `OWN_COLOURS`, or `quiet`."""
    return QColor(_colours(get_settings().appearance.theme)[name])


def state_colour(state: str) -> QColor:
    """The colour that marks a case's state wherever it is shown."""
    return colour(STATE_COLOURS.get(state, "quiet"))


def set_icon(button: QAbstractButton, name: str) -> None:
    """Give the button an icon that `apply_theme` will draw again."""
    button.setProperty("icon_name", name)
    button.setIcon(icon(name, colour("icon").name()))


def apply_theme(dock: QWidget) -> None:
    """Style the dock, and all that is in it, for the current theme."""
    appearance = get_settings().appearance
    theme = get_theme(appearance.theme)
    values = theme.to_rgb_dict() | OWN_COLOURS[theme.type] | {"font_size": f"{appearance.font_size}pt"}
    dock.setStyleSheet(template(files(__package__).joinpath("style.qss").read_text("utf-8"), **values))
    for button in dock.findChildren(QAbstractButton):
        if name := button.property("icon_name"):
            set_icon(button, name)


@cache
def _colours(theme_id: str) -> dict[str, str]:
    theme = get_theme(theme_id)
    names = "background", "foreground", "primary", "secondary", "text", "icon", "current"
    own = {name: getattr(theme, name).as_hex() for name in names}
    return own | OWN_COLOURS[theme.type] | {"quiet": "#9aa0aa" if theme.type == "dark" else "#66686d"}
