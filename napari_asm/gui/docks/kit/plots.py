"""matplotlib's figures in a dock, in the colours of the theme. Importing this takes a second."""

from collections.abc import Callable
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.rcsetup import cycler
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QWheelEvent

from napari_asm.gui.docks.kit.theme import colour

SERIES = "accent", "doubt", "good", "alarm", "draft", "quiet"
"""The theme's colours that stand for matplotlib's C0, C1 and so on."""
ROW_HEIGHT = 140


class Plot(FigureCanvasQTAgg):
    """A figure, with `picked` called for each of its `pick_event`s."""

    def __init__(self, picked: Callable[[Any], object]) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.mpl_connect("pick_event", picked)

    def show_figure(self, draw: Callable[..., object]) -> None:
        """Show what `draw(figure=...)` draws, tall enough for each of its rows of plots."""
        self.figure.clear()
        self.figure.set_facecolor(colour("foreground").name())
        with rc_context(_style()):
            draw(figure=self.figure)
        n_rows = max((grid.nrows for axes in self.figure.axes if (grid := axes.get_gridspec())), default=1)
        self.setMinimumHeight(ROW_HEIGHT * n_rows)
        self.draw_idle()

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Let the wheel scroll a tall figure."""
        event.ignore()

    def draw(self) -> None:
        """Paint. Ticks and colours such as C0 are only made now, so the style must hold again."""
        with rc_context(_style()):
            super().draw()


def _style() -> dict[Any, Any]:
    text, quiet, ground = (colour(name).name() for name in ("text", "quiet", "foreground"))
    return {
        "font.size": 8,
        "text.color": text,
        "axes.labelcolor": text,
        "axes.facecolor": ground,
        "axes.edgecolor": quiet,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=[colour(name).name() for name in SERIES]),
        "xtick.color": quiet,
        "ytick.color": quiet,
    }
