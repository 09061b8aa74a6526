"""Plots of scores, of a shape model's quality, of a method's appearance model, and of two readers' values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.search.model import Model
from napari_asm.core.stats.agreement import bland_altman
from napari_asm.workflows.analyse.results import Analysis
from napari_asm.workflows.figures.parts import add_legend, blank, group_labels, mode_label

MARKERS = "os^Dv"
"""Groups differ in marker too, for print and for readers who do not see colours apart."""


def scores_figure(analysis: Analysis, figure: Figure | None = None, *, modes: tuple[int, int] = (0, 1)) -> Figure:
    """Plot each case's scores on two modes, by group, with the suspects ringed.

    Parameters
    ----------
    analysis : Analysis
        What `analyse` returned.
    figure : matplotlib.figure.Figure, optional
        One to clear and draw into.
    modes : pair of int
        The modes across and up, counted from 0.

    Returns
    -------
    matplotlib.figure.Figure
    """
    figure = blank(figure, 6, 5)
    axes, members, dots = figure.subplots(), analysis.members(), []
    n_cases, n_modes = analysis.scores.shape
    across, up = (analysis.scores[:, mode] if mode < n_modes else np.zeros(n_cases) for mode in modes)
    size = 30 if n_cases < 200 else 10
    for number, cases in enumerate(members.values()):
        style: dict[str, Any] = {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)], "linewidths": 0}
        dots.append(axes.scatter(across[cases], up[cases], s=size, alpha=0.8, picker=_picker(analysis, cases), **style))
    ringed = np.flatnonzero(np.isin(analysis.names, [suspect.case for suspect in analysis.suspects]))
    rings = axes.scatter(across[ringed], up[ringed], s=4 * size, facecolors="none", edgecolors="C3")
    axes.set(xlabel=mode_label(analysis, modes[0]), ylabel=mode_label(analysis, modes[1]))
    axes.set_aspect("equal", "datalim")
    axes.locator_params(nbins=5)
    entries = dict(zip(dots, group_labels(analysis), strict=True)) if analysis.group_by else {}
    entries |= {rings: "looks mislabelled"} if len(ringed) else {}
    add_legend(figure, list(entries), list(entries.values()))
    return figure


def picked_case(event: Any) -> str | None:
    """The case that a `pick_event` in `scores_figure` names."""
    return getattr(event, "case", None)


def quality_figure(analysis: Analysis, figure: Figure | None = None) -> Figure:
    """Compactness, generalisation and specificity by the number of modes."""
    figure, quality = blank(figure, 6, 6), analysis.quality
    share, error = figure.subplots(2, sharex=True)
    counts = np.arange(len(quality.compactness)) + 1
    lines = share.plot(counts, 100 * quality.compactness, "C0.-")
    lines += error.plot(counts, quality.generalisation, "C1.-", counts, quality.specificity, "C2.-")
    share.set(ylabel="Variance explained (%)", ylim=(0, 102))
    error.set(xlabel="Modes", ylabel="Procrustes distance", ylim=(0, None))
    error.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(figure, lines, ["compactness", "generalisation", "specificity"])
    return figure


def appearance_figure(model: Model, landmark: str | int, figure: Figure | None = None) -> Figure:
    """What each level of one of the papers' methods expects at a landmark: its profile and its selected features."""
    index = model.template.index(landmark)
    levels = [stage for stage in model.stages if hasattr(stage, "learned")]
    if not levels:
        raise InputError(f"method {model.method} has no profiles or selected features to show")
    learned = [level.learned(model.template, index) for level in levels]
    figure = blank(figure, 6 * len(learned[0]), 1.7 * len(levels))
    grid = figure.subplots(len(levels), len(learned[0]), sharex=True, squeeze=False)
    for level, row, found in zip(levels, grid, learned, strict=True):
        for axes, one, direction in zip(row, found, [""] if len(row) == 1 else [", down", ", across"], strict=True):
            axes.set_title(f"{level.name}{direction}: {one.quantity}", fontsize="small")
            axes.text(1.03, 1, "\n".join(one.features), transform=axes.transAxes, va="top", fontsize="x-small")
            if one.profile is not None:
                steps, spread = np.arange(len(one.profile)) - len(one.profile) // 2, one.spread
                axes.plot(steps, one.profile, ".-")
                if spread is not None:
                    axes.fill_between(steps, one.profile - spread, one.profile + spread, alpha=0.2)
    figure.suptitle(model.template.landmark_names[index], parse_math=False)
    figure.supxlabel("Steps from the landmark; inward on a closed contour", fontsize="small")
    return figure


def bland_altman_figure(first: ArrayLike, second: ArrayLike, label: str, figure: Figure | None = None) -> Figure:
    """Each pair's `second - first` against its mean, with the bias and the 95 % limits of agreement."""
    figure, found = blank(figure, 5, 4), bland_altman(first, second)
    axes = figure.subplots()
    axes.scatter(np.add(first, second) / 2, np.subtract(second, first), s=20, color="C0", alpha=0.8, linewidths=0)
    for name, value in {"+1.96 SD": found.upper_limit, "bias": found.bias, "-1.96 SD": found.lower_limit}.items():
        if np.isfinite(value):
            axes.axhline(value, color="C1", linewidth=1, linestyle="-" if name == "bias" else "--")
            axes.text(1, value, f"{name} {value:.3g}", transform=axes.get_yaxis_transform(), ha="right", va="bottom")
    axes.margins(y=0.12)
    axes.set_title(label, fontsize="medium", parse_math=False)
    axes.set(xlabel="Mean of the two", ylabel="Second minus first")
    return figure


def _picker(analysis: Analysis, cases: Sequence[int]) -> Callable[[Any, Any], tuple[bool, dict[str, Any]]]:
    """A picker that takes a group's dot only if it is the nearest of all, so that one click names one case."""

    def pick(dots: Any, click: Any) -> tuple[bool, dict[str, Any]]:
        def distances(artist: Any) -> Array:
            return np.hypot(*(dots.axes.transData.transform(artist.get_offsets()) - (click.x, click.y)).T)

        own = distances(dots)
        nearest = min((other for other in dots.axes.collections if other.pickable()), key=lambda a: distances(a).min())
        return nearest is dots and own.min() < dots.figure.dpi / 10, {"case": analysis.names[cases[int(own.argmin())]]}

    return pick
