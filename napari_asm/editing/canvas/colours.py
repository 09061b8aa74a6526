"""The colours on the canvas, as #rrggbbaa. Lines are saturated and of middle brightness, to read on white and black."""

from napari_asm.workflows.thumbnails import PART_COLOURS

PARTS = tuple(f"{colour}ff" for colour in PART_COLOURS)
ACCEPTED = "#3ddc84ff"
LANDMARK = "#ffffffff"
UNCERTAIN = "#ff8c1aff"
PIN = "#ff4fd8ff"
MEASUREMENT = "#ffb300ff"
SEARCH_LINE = "#ffb30066"
OTHER_READER = "#ff6f91ff"
SET_ASIDE = "#8c8c8cff"
HALO = "#000000ff"
STATUS = {
    "empty": "#808080ff",
    "proposed": PARTS[0],
    "draft": PIN,
    "accepted": ACCEPTED,
    "absent": PARTS[2],
    "excluded": "#555555ff",
}


def part_colour(number: int) -> str:
    return PARTS[number % len(PARTS)]


def faded(colour: str) -> str:
    """The colour with some of the image showing through."""
    return f"{colour[:7]}b8"


def rgba(colour: str) -> list[float]:
    return [channel / 255 for channel in bytes.fromhex(colour[1:])]
