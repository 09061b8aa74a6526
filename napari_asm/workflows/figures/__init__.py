"""Figures of shapes and models.

Each draws into the figure that it is given, such as a dock's, or into a new one, in the colours of matplotlib's
present style, which is how a dock gives it its theme.
"""

from collections.abc import Callable

from matplotlib.figure import Figure

from napari_asm.workflows.figures.plots import (
    appearance_figure,
    bland_altman_figure,
    picked_case,
    quality_figure,
    scores_figure,
)
from napari_asm.workflows.figures.shapes import group_means_figure, modes_figure

__all__ = [
    "FIGURES",
    "appearance_figure",
    "bland_altman_figure",
    "group_means_figure",
    "modes_figure",
    "picked_case",
    "quality_figure",
    "scores_figure",
]

FIGURES: dict[str, Callable[..., Figure]] = {
    "Scores": scores_figure,
    "Modes": modes_figure,
    "Group means": group_means_figure,
    "Quality": quality_figure,
}
"""The figures of an analysis, by title."""
