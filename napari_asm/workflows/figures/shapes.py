"""Drawings of shapes: the modes of variation on a deformation grid, and the groups' means."""

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.contours import path_of
from napari_asm.core.shapes.template import Template
from napari_asm.workflows.analyse.results import Analysis
from napari_asm.workflows.figures.parts import add_legend, blank, group_labels, mode_label

DEVIATIONS = 2
"""A mode is drawn this many standard deviations either way, which spans 95 % of the cases."""
N_CELLS, STEPS_PER_CELL = 12, 4
"""The grid's cells along the shape's longer side, and the straight pieces of each cell's edge."""
MOST_CONTROL_POINTS = 200
"""A spline costs the cube of its points, and a grid this coarse shows no more of them."""
MOST_NUMBERS, N_NUMBERS_UNFIXED = 60, 8
"""Past this many, numbers hide the shape. A contour with no fixed landmark gets a few, to show how it runs."""


def modes_figure(analysis: Analysis, figure: Figure | None = None, *, n_modes: int = 3) -> Figure:
    """A row for each of the first modes: the shape two standard deviations either way, on the grid that bends with it.

    A 3-D shape is seen from two sides, with the grid through its middle.
    """
    model, template = analysis.shape_model, analysis.template
    views, n_rows = _views(model.mean), max(min(n_modes, model.n_modes), 1)
    figure = blank(figure, 7 if len(views) == 1 else 11, 2.6 * n_rows)
    panels = figure.subplots(n_rows, 2 * len(views), squeeze=False, sharex=True, sharey=True).reshape(n_rows, -1, 2)
    for mode, row in enumerate(panels):
        change = DEVIATIONS * np.sqrt(model.variances[mode]) * model.modes[mode] if model.n_modes else 0 * model.mean
        for view, pair in zip(views, row, strict=True):
            lines, moves = deformation_grid(model.mean, change, view)
            for sign, colour, axes in zip((-1, 1), ("C0", "C1"), pair, strict=True):
                shape = (model.mean + sign * change) @ view
                grid = [(line + sign * move)[:, ::-1] for line, move in zip(lines, moves, strict=True)]
                axes.add_collection(LineCollection(grid, colors=rcParams["text.color"], alpha=0.25, linewidths=0.5))
                _draw_shape(axes, template, shape, colour)
                _number_landmarks(axes, template, shape)
                axes.set_title(f"{mode_label(analysis, mode)}, {sign * DEVIATIONS:+} SD", fontsize="medium")
    return figure


def group_means_figure(analysis: Analysis, figure: Figure | None = None) -> Figure:
    """Each group's mean shape, without position, size and angle."""
    views, means = _views(analysis.shape_model.mean), analysis.group_means().values()
    figure = blank(figure, 5 * len(views), 5)
    for view, axes in zip(views, figure.subplots(1, len(views), squeeze=False)[0], strict=True):
        lines = [_draw_shape(axes, analysis.template, mean @ view, f"C{number}") for number, mean in enumerate(means)]
        _number_landmarks(axes, analysis.template, analysis.shape_model.mean @ view)
    add_legend(figure, lines, group_labels(analysis))
    return figure


def deformation_grid(mean: Array, change: Array, view: Array) -> tuple[list[Array], list[Array]]:
    """The (n, 2) lines of a square grid over `mean @ view`, and how the thin-plate spline of `change` moves each.

    There are none if the landmarks do not span the space, as two in a plane do not.
    """
    from scipy.interpolate import RBFInterpolator

    controls = np.unique(np.linspace(0, len(mean) - 1, MOST_CONTROL_POINTS).round().astype(int))
    if np.linalg.matrix_rank(mean[controls] - mean[controls].mean(axis=0), tol=1e-6) < mean.shape[1]:
        return [], []
    low, high = (mean @ view).min(axis=0), (mean @ view).max(axis=0)
    cell = (high - low).max() / N_CELLS
    counts = np.ceil((high - low) / cell / 2 + 0.5).astype(int) * STEPS_PER_CELL
    offsets = np.moveaxis(np.mgrid[-counts[0] : counts[0] + 1, -counts[1] : counts[1] + 1], 0, -1)
    places = (low + high) / 2 + offsets * cell / STEPS_PER_CELL
    kernel = "thin_plate_spline" if mean.shape[1] == 2 else "linear"  # the latter bends least in 3-D
    spline = RBFInterpolator(mean[controls], change[controls] @ view, kernel=kernel, degree=1, smoothing=1e-9)
    moves = spline(places.reshape(-1, 2) @ view.T).reshape(places.shape)
    lines, shifts = ([*grid[::STEPS_PER_CELL], *grid.swapaxes(0, 1)[::STEPS_PER_CELL]] for grid in (places, moves))
    return lines, shifts


def _views(mean: Array) -> list[Array]:
    """(ndim, 2) projections to (down, across): a plane as it is, and a volume along its two shorter principal axes."""
    if mean.shape[1] == 2:
        return [np.eye(2)]
    axes = np.linalg.eigh(mean.T @ mean)[1].T
    leanings = (axes * (-1, 1, 1))[range(3), np.abs(axes).argmax(axis=1)]  # toward the feet, the back and the left
    shortest, middle, longest = axes * np.sign(leanings)[:, None]
    return [np.column_stack([middle, longest]), np.column_stack([shortest, longest])]


def _draw_shape(axes: Axes, template: Template, shape: Array, colour: str) -> Artist:
    """Draw an (n, 2) shape as on the image, with rows running down, and return the dots on its fixed landmarks."""
    for part, span in template.spans():
        if part.is_contour:
            axes.plot(*path_of(shape[span], part.is_closed).T[::-1], color=colour, linewidth=1.2)
        elif part.is_surface:
            axes.triplot(*shape[span].T[::-1], part.triangles, color=colour, linewidth=0.3, alpha=0.6, rasterized=True)
    axes.set_aspect("equal")
    axes.yaxis.set_inverted(True)
    axes.set_axis_off()
    return axes.plot(*shape[template.is_fixed].T[::-1], "o", color=colour, markersize=4)[0]


def _number_landmarks(axes: Axes, template: Template, shape: Array) -> None:
    """Write landmarks' numbers, from 1 in the order of the tables' columns."""
    chosen = np.flatnonzero(template.is_fixed)
    if not len(chosen):
        on_contour = np.flatnonzero(template.on_contour)
        chosen = on_contour[:: max(len(on_contour) // N_NUMBERS_UNFIXED, 1)]
        axes.plot(*shape[chosen].T[::-1], ".", color=rcParams["text.color"], markersize=3)
    for index in chosen[:: len(chosen) // MOST_NUMBERS + 1]:
        place = tuple(shape[index, ::-1])
        text = axes.annotate(str(index + 1), place, (3, 2), textcoords="offset points", fontsize="x-small")
        text.set_in_layout(False)
