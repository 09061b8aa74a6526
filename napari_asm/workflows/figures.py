"""Figures of shapes and models. Each draws into the figure that it is given, such as a dock's, or into a new one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.search.model import Model
from napari_asm.core.shapes.contours import path_of
from napari_asm.core.shapes.template import Template
from napari_asm.workflows.analyse.results import Analysis

MARKERS = "os^Dv"
MOST_IN_LEGEND = 12
DEVIATIONS = 2


def modes_figure(analysis: Analysis, figure: Figure | None = None, *, n_modes: int = 4) -> Figure:
    """The mean shape with each of the first modes two standard deviations either way."""
    model, figure = analysis.shape_model, _blank(figure, 7, 7)
    n_modes = min(n_modes, model.n_modes)
    n_columns = int(np.ceil(np.sqrt(max(n_modes, 1))))
    for mode in range(max(n_modes, 1)):
        axes = figure.add_subplot(-(-max(n_modes, 1) // n_columns), n_columns, mode + 1)
        lines, labels = [_draw_shape(axes, analysis.template, model.mean, "0.6")], ["mean"]
        for sign, colour in ((-1, "C0"), (1, "C1")) if n_modes else ():
            shape = model.mean + sign * DEVIATIONS * np.sqrt(model.variances[mode]) * model.modes[mode]
            lines.append(_draw_shape(axes, analysis.template, shape, colour))
            labels.append(f"{sign * DEVIATIONS:+} SD")
        axes.set_title(_mode_label(analysis, mode), fontsize="medium")
    _legend(figure, lines, labels)
    return figure


def scores_figure(analysis: Analysis, figure: Figure | None = None, *, modes: tuple[int, int] = (0, 1)) -> Figure:
    """Each case's scores on two modes, counted from 0, by group, with suspects ringed. See `picked_case`."""
    figure = _blank(figure, 6, 5)
    axes, members, dots = figure.subplots(), analysis.members(), []
    n_cases, n_modes = analysis.scores.shape
    across, up = (analysis.scores[:, mode] if mode < n_modes else np.zeros(n_cases) for mode in modes)
    size = 30 if n_cases < 200 else 10
    for number, cases in enumerate(members.values()):
        style: dict[str, Any] = {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)], "linewidths": 0}
        dots.append(axes.scatter(across[cases], up[cases], s=size, alpha=0.8, picker=_picker(analysis, cases), **style))
    ringed = np.flatnonzero(np.isin(analysis.names, [suspect.case for suspect in analysis.suspects]))
    rings = axes.scatter(across[ringed], up[ringed], s=4 * size, facecolors="none", edgecolors="C3")
    axes.set(xlabel=_mode_label(analysis, modes[0]), ylabel=_mode_label(analysis, modes[1]))
    axes.set_aspect("equal", "datalim")
    axes.locator_params(nbins=5)
    lines, labels = (dots, _group_labels(analysis)) if analysis.group_by else ([], [])
    _legend(figure, *(([*lines, rings], [*labels, "looks mislabelled"]) if len(ringed) else (lines, labels)))
    return figure


def picked_case(event: Any) -> str | None:
    """The case that a `pick_event` in `scores_figure` names."""
    return getattr(event, "case", None)


def group_means_figure(analysis: Analysis, figure: Figure | None = None) -> Figure:
    """Each group's mean shape, without position, size and angle."""
    figure = _blank(figure, 5, 5)
    axes, means = figure.subplots(), analysis.group_means().values()
    lines = [_draw_shape(axes, analysis.template, mean, f"C{number}") for number, mean in enumerate(means)]
    _legend(figure, lines, _group_labels(analysis))
    return figure


def quality_figure(analysis: Analysis, figure: Figure | None = None) -> Figure:
    """Compactness, generalisation and specificity by the number of modes."""
    figure, quality = _blank(figure, 6, 6), analysis.quality
    share, error = figure.subplots(2, sharex=True)
    counts = np.arange(len(quality.compactness)) + 1
    lines = share.plot(counts, 100 * quality.compactness, "C0.-")
    lines += error.plot(counts, quality.generalisation, "C1.-", counts, quality.specificity, "C2.-")
    share.set(ylabel="Variance explained (%)", ylim=(0, 102))
    error.set(xlabel="Modes", ylabel="Procrustes distance", ylim=(0, None))
    error.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend(figure, lines, ["compactness", "generalisation", "specificity"])
    return figure


def appearance_figure(model: Model, landmark: str | int, figure: Figure | None = None) -> Figure:
    """What each level of one of the papers' methods expects at a landmark: its profile and its selected features."""
    index = model.template.index(landmark)
    levels = [stage for stage in model.stages if hasattr(stage, "learned")]
    if not levels:
        raise InputError(f"method {model.method} has no profiles or selected features to show")
    learned = [level.learned(model.template, index) for level in levels]
    figure = _blank(figure, 6 * len(learned[0]), 1.7 * len(levels))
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


FIGURES: dict[str, Callable[..., Figure]] = {
    "Scores": scores_figure,
    "Modes": modes_figure,
    "Group means": group_means_figure,
    "Quality": quality_figure,
}


def _blank(figure: Figure | None, width: float, height: float) -> Figure:
    figure = figure or Figure((width, height))
    figure.clear()
    figure.set_layout_engine("constrained")
    return figure


def _draw_shape(axes: Axes, template: Template, shape: Array, colour: str) -> Artist:
    """The shape as on the image, with rows running down, and dots on its fixed landmarks."""
    for part, span in template.spans("closed", "open"):
        axes.plot(*path_of(shape[span], part.kind == "closed").T[::-1], color=colour, linewidth=1.2)
    axes.set_aspect("equal")
    axes.yaxis.set_inverted(True)
    axes.set_axis_off()
    return axes.plot(*shape[template.is_fixed].T[::-1], "o", color=colour, markersize=4)[0]


def _mode_label(analysis: Analysis, mode: int) -> str:
    return f"Mode {mode + 1} ({100 * analysis.shares[mode] if mode < len(analysis.shares) else 0:.0f} %)"


def _group_labels(analysis: Analysis) -> list[str]:
    return [f"{group[:30]} ({len(cases)})" for group, cases in analysis.members().items()]


def _legend(figure: Figure, lines: Sequence[Artist], labels: Sequence[str]) -> None:
    """Labels may be the user's text, so they are set afterwards, where `$` and a leading `_` mean nothing."""
    if 0 < len(lines) <= MOST_IN_LEGEND:
        legend = figure.legend(lines, ["x"] * len(lines), loc="outside lower center", ncols=3, frameon=False)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=False)


def _picker(analysis: Analysis, cases: Sequence[int]) -> Callable[[Any, Any], tuple[bool, dict[str, Any]]]:
    """Picks a group's dot only if it is the nearest of all, so that one click names one case."""

    def pick(dots: Any, click: Any) -> tuple[bool, dict[str, Any]]:
        def distances(artist: Any) -> Array:
            return np.hypot(*(dots.axes.transData.transform(artist.get_offsets()) - (click.x, click.y)).T)

        own = distances(dots)
        nearest = min((other for other in dots.axes.collections if other.pickable()), key=lambda a: distances(a).min())
        return nearest is dots and own.min() < dots.figure.dpi / 10, {"case": analysis.names[cases[int(own.argmin())]]}

    return pick
