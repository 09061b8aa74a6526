"""The report's pictures, as data URIs."""

import base64
import io
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.template import Template
from napari_asm.io.project.case import CaseInfo
from napari_asm.workflows.evaluate.results import Evaluation
from napari_asm.workflows.evaluate.scores import Series, title
from napari_asm.workflows.thumbnails import jpeg, thumbnail

BLUE = "#0072b2"
THUMBNAIL = 320


def distribution_plot(result: Evaluation) -> str:
    """Every case's score, over a box for each series."""
    axes = _axes(8, 0.9 + 0.55 * len(result.series))
    values = [series.values(result.measure) for series in result.series]
    for row, own in enumerate(values):
        axes.plot(own, row + np.random.default_rng(0).uniform(-0.15, 0.15, len(own)), ".", color=BLUE, alpha=0.5)
        if len(known := own[~np.isnan(own)]):
            low, median, high = np.quantile(known, [0.25, 0.5, 0.75])
            axes.barh(row, high - low, 0.55, low, color="#e3e8ee", edgecolor="#556").patches[0].sticky_edges.x.clear()
            axes.vlines(median, row - 0.275, row + 0.275, color="black")
    axes.set_yticks(range(len(values)), [_wrapped(series.label) for series in result.series], parse_math=False)
    axes.set_ylim(len(values) - 0.5, -0.5)
    axes.set_xlabel(title(result.measure))
    return _svg(axes)


def scatter_plot(result: Evaluation, first: Series, second: Series) -> str:
    """One series against another, case by case (van Ginneken 2002, Fig. 2)."""
    axes = _axes(4, 4.1)
    values = result.paired(first, second, result.measure)
    axes.plot(*values, "o", color=BLUE, alpha=0.6, markersize=4)
    limits = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot(limits, limits, color="#889", linewidth=0.8)
    axes.set(xlim=limits, ylim=limits, aspect="equal")
    axes.set_xlabel(_wrapped(first.label), parse_math=False)
    axes.set_ylabel(_wrapped(second.label), parse_math=False)
    axes.set_title(f"{title(result.measure)}, p = {result.test(first, second, result.measure).p:.2g}", size=10)
    return _svg(axes)


def curve_plot(result: Evaluation) -> str:
    """The mean score and its standard error against the number of training cases."""
    axes, rows = _axes(6, 3.2), result.curve_rows()
    sizes, errors = [row["n_train"] for row in rows], [row["sd"] / np.sqrt(row["n"]) for row in rows]
    axes.errorbar(sizes, [row["mean"] for row in rows], errors, fmt="o-", color=BLUE, capsize=3)
    axes.set(xlabel="training cases", ylabel=title(result.measure), xticks=np.round(sizes))
    return _svg(axes)


def overlay(image: Array, case: CaseInfo, template: Template, truth: Array, fit: Array) -> str:
    """The truth and the fit on the image around them."""
    picture = thumbnail(image, template, [truth, fit], case.pixel_size, THUMBNAIL).drawn(("#56d4ff", "#ffa000"))
    return _data_uri("image/jpeg", jpeg(picture))


def _axes(width: float, height: float) -> Axes:
    axes = Figure((width, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _wrapped(label: str) -> str:
    return textwrap.fill(label, 34)


def _svg(axes: Axes) -> str:
    buffer = io.BytesIO()
    axes.figure.figure.savefig(buffer, format="svg", metadata={"Date": None})
    return _data_uri("image/svg+xml", buffer.getvalue())


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
