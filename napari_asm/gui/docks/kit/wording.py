"""The user's words for what the workflows call by a keyword."""

import re

from napari_asm.core.errors import spell_options
from napari_asm.core.ingest.orientation import ORIENTATIONS

OPTIONS = {
    "format": "Format",
    "coordinates": "Coordinates",
    "orientation": "Read the points",
    "slice_axis": "Slice along",
    "pixel_size": "Pixel size",
    "unit": "Unit",
    "kinds": "Loose points",
    "observer": "Second reader",
    "volumes": "Outline stacks",
    "instances": "Each label of a mask is a specimen",
    "correspond": "Match up the contours' points",
    "replace": "Replace outlines that are there",
    "accept_all": "Accept doubtful outlines too",
}
"""The label of each option's field in the import form."""
STATES = {"empty": "To do", "review": "Check"}
"""The states of a case that are not simply shown by their name."""
METHODS = {
    "cascade": "Standard",
    "surface": "Standard",
    "optimal-features": "Optimal features (van Ginneken 2002)",
    "profiles": "Grey-level profiles",
}


def plain(message: str) -> str:
    """A workflow's message, with each option that it mentions called by its field's label."""

    def spell(option: str, value: str | None) -> str:
        words = OPTIONS.get(option, option.replace("_", " "))
        phrase = next((phrase for name, phrase in ORIENTATIONS.items() if name == value), value)
        return f"“{words}”" if value is None else f"“{words}: {phrase}”"

    return spell_options(message, spell)


def state_word(state: str) -> str:
    """A case's state as the user reads it."""
    return STATES.get(state, state.capitalize())


def method_title(label: str) -> str:
    """A method's name, alone or followed by its settings, as the user reads it."""
    name, gap, settings = label.partition(" ")
    return METHODS.get(name, name) + gap + settings


def column_title(column: str) -> str:
    """A measurement's column in words: `lung_area_mm2` is "lung area (mm²)"."""
    name, _, unit = column.rpartition("_")
    unit = re.sub("[23]$", lambda power: "²³"[power[0] == "3"], {"ml": "mL", "deg": "°"}.get(unit, unit))
    return name.replace("_", " ") + f" ({unit})" * (unit != "ratio")
