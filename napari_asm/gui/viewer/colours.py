"""The colours on the canvas. They stand out on grey, and stay apart for colour-blind eyes."""

OUTLINE = "#29d3ffff"
ACCEPTED = "#3ddc84ff"
LANDMARK = "#ffffffff"
NAME = "#ffe14dff"
UNCERTAIN = "#ff8c1aff"
PIN = "#ff4fd8ff"
SEARCH_LINE = "#ffe14d66"


def rgba(colour: str) -> list[float]:
    return [channel / 255 for channel in bytes.fromhex(colour[1:])]
