"""Line icons on a grid of 24, drawn in any colour."""

from functools import cache

from qtpy.QtCore import QByteArray, Qt
from qtpy.QtGui import QIcon, QPainter, QPixmap
from qtpy.QtSvg import QSvgRenderer

PIXELS = 72
"""An icon's side: sharp on a screen of three device pixels to a point."""
DOT = "m-1.1 0a1.1 1.1 0 1 0 2.2 0a1.1 1.1 0 1 0 -2.2 0"
"""A dot at the pen's position."""
RING = "M3.5 12a8.5 8.5 0 1 0 17 0a8.5 8.5 0 1 0 -17 0"
FRAME = "M4 4h16v16H4z"
PATHS = {
    "edit": "M6 3.5v15l4.2-3.6 2.6 5.8 2.6-1.2-2.6-5.6 5.4-.4z",
    "polygon": f"M5 9 13 4l7 6-3 9H7zM5 9{DOT}M13 4{DOT}M20 10{DOT}M17 19{DOT}M7 19{DOT}",
    "lasso": "M8 15.5C1 13 2.5 4.5 12 4.5s11.5 10 1 11c-3 .3-4.5 0-5 0s-2 2 0 2.7 1 2.3-1 2.8",
    "path": f"M4 19 9 8l6 7 5-10M4 19{DOT}M9 8{DOT}M15 15{DOT}M20 5{DOT}",
    "move": "M12 3v18M3 12h18M9.5 5.5 12 3l2.5 2.5M9.5 18.5 12 21l2.5-2.5M5.5 9.5 3 12l2.5 2.5M18.5 9.5 21 12l-2.5 2.5",
    "start": f"M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M12 12{DOT}",
    "search": "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0 -13 0M15.2 15.2 20.5 20.5",
    "specimen": "M3 8a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0 -9 0M12 16.5a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0 -9 0M18 3v6M15 6h6",
    "contrast": f"{RING}M12 3.5v17M14.5 4.5v15M17 5.5v13",
    "undo": "M8.5 5 4 9.5 8.5 14M4 9.5h10.5a5 5 0 0 1 0 10H10",
    "redo": "M15.5 5 20 9.5 15.5 14M20 9.5H9.5a5 5 0 0 0 0 10H14",
    "previous": "M14.5 6l-6 6 6 6",
    "next": "M9.5 6l6 6-6 6",
    "down": "M6 9.5l6 6 6-6",
    "more": f"M5 12{DOT}M12 12{DOT}M19 12{DOT}",
    "menu": "M4 7h16M4 12h16M4 17h16",
    "add": "M12 5v14M5 12h14",
    "close": "M6 6l12 12M18 6 6 18",
    "list": "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
    "grid": "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z",
    "play": "M8 5v14l11-7z",
    "pause": "M8.5 5v14M15.5 5v14",
    "end": "M6 6v12l9-6zM18 6v12",
    "export": "M12 4v11M8 11l4 4 4-4M4 16v4h16v-4",
    "report": "M6 3h8l4 4v14H6zM9 12h6M9 16h6M9 8h2",
    "import": "M3 12h11M10 8l4 4-4 4M10 4h10v16H10",
    "folder": "M3 5.5h6l2 2.5h10v11H3z",
    "images": f"{FRAME}M4 17l5-5 4 4 2.5-2.5L20 18M15.5 8.5{DOT}",
    "layers": "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5 12 17l9-4.5M3 16.5 12 21l9-4.5",
    "sample": "M11 4l2 6 6 2-6 2-2 6-2-6-6-2 6-2zM19 3v4M17 5h4",
    "panels": f"{FRAME}M10 4v16",
    "reader": "M8.5 8a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0M5 20.5a7 6 0 0 1 14 0",
    "recent": f"{RING}M12 7v5l3.5 2",
    "enlarge": "M14 4h6v6M10 20H4v-6M20 4l-6.5 6.5M4 20l6.5-6.5",
}


@cache
def icon(name: str, colour: str) -> QIcon:
    """The icon of that name in `PATHS`, fainter where its button is disabled."""
    made = QIcon()
    for mode, opacity in ((QIcon.Mode.Normal, 1.0), (QIcon.Mode.Disabled, 0.3)):
        pen = f'fill="none" stroke="{colour}" stroke-width="1.7" stroke-linecap="round" stroke-linejoin="round"'
        svg = f'<svg viewBox="0 0 24 24"><path d="{PATHS[name]}" {pen} opacity="{opacity}"/></svg>'
        picture = QPixmap(PIXELS, PIXELS)
        picture.fill(Qt.GlobalColor.transparent)
        painter = QPainter(picture)
        QSvgRenderer(QByteArray(svg.encode())).render(painter)
        painter.end()
        made.addPixmap(picture, mode)
    return made
