"""How the command line spells the API's keywords and values."""

import re

from napari_asm.core.errors import InputError, spell_options

OPTIONS = {
    *("accept_all", "cases", "coordinates", "correspond", "format", "group", "include_proposals", "instances", "jobs"),
    *("objects", "observer", "orientation", "overwrite", "pixel_size", "proposed", "replace", "scheduler"),
    *("slice_axis", "unit", "volumes"),
}
"""The keywords that have a flag of the same name."""


def with_flags(text: str) -> str:
    """A message with each keyword that it mentions as its flag."""

    def flag(option: str, value: str | None) -> str:
        if option == "kinds" and value:
            part, _, kind = value.rpartition(":")
            return f"--{kind} {part}"
        if option not in OPTIONS:
            return f"`{option}`" if value is None else f"`{option}={value}`"
        return "--" + option.replace("_", "-") + (f" {value}" if value else "")

    return spell_options(text, flag)


def parse_pixel_size(text: str | None) -> tuple[float, ...] | None:
    """One number, or one for each axis joined by x, with a decimal point or comma."""
    if text is None:
        return None
    words = re.split(r"\s*[x\u00d7]\s*", text.strip().lower())
    words = text.split(",") if len(words) == 1 and (text.count(",") == 2 or "." in text) else words
    try:
        return tuple(float(word.replace(",", ".")) for word in words)
    except ValueError:
        raise InputError(f"write the pixel size as 0.5 or 8x1.4x1.4, not {text!r}", "pixel_size") from None
