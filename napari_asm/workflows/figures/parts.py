"""What the figures share."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from napari_asm.workflows.analyse.results import Analysis

MOST_IN_LEGEND = 12
"""More entries would crowd out the plot."""


def blank(figure: Figure | None, width: float, height: float) -> Figure:
    """The figure cleared, or a new one of that size in inches."""
    figure = figure or Figure((width, height))
    figure.clear()
    figure.set_layout_engine("constrained")
    return figure


def mode_label(analysis: Analysis, mode: int) -> str:
    """A mode's number and share of the variance."""
    return f"Mode {mode + 1} ({100 * analysis.shares[mode] if mode < len(analysis.shares) else 0:.0f} %)"


def group_labels(analysis: Analysis) -> list[str]:
    """Each group's name and size."""
    return [f"{group[:30]} ({len(cases)})" for group, cases in analysis.members().items()]


def add_legend(figure: Figure, lines: Sequence[Artist], labels: Sequence[str]) -> None:
    """Put a legend below. Labels may be the user's text, so they are set later, when `$` and `_` mean nothing."""
    if 0 < len(lines) <= MOST_IN_LEGEND:
        legend = figure.legend(lines, ["x"] * len(lines), loc="outside lower center", ncols=3, frameon=False)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=False)
