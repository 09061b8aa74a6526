"""The report's pictures, as data URIs."""

import base64
import io
import textwrap

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_asm.core.arrays import Array, present
from napari_asm.core.imaging.prepared_image import PreparedImage, affine, transform
from napari_asm.core.shapes.template import Template
from napari_asm.workflows.evaluate.results import Evaluation, Series, title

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


def thumbnail(image: PreparedImage, shapes: Array) -> tuple[str, Array]:
    """A square crop around the (n_shapes, n, 2) shapes, black beyond the image, and the shapes in its pixels."""
    shapes = transform(image.from_input, shapes)
    low, high = np.nanmin(shapes, axis=(0, 1)), np.nanmax(shapes, axis=(0, 1))
    side = max(1.25 * (high - low).max(), 32.0)
    matrix = affine(complex(side / THUMBNAIL), complex(*((low + high - side) / 2)))
    crop = image.view(matrix, (THUMBNAIL, THUMBNAIL)).pixels
    rows, cols = (
        np.abs(matrix[n, n] * np.arange(THUMBNAIL) + matrix[n, 2] + 0.5 - size / 2) <= size / 2
        for n, size in enumerate(image.shape)
    )
    crop = crop * np.outer(rows, cols)
    jpeg = cv2.imencode(".jpg", (255 * crop.clip(0, 1)).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return _data_uri("image/jpeg", jpeg.tobytes()), transform(np.linalg.inv(matrix), shapes)


def svg_path(template: Template, shape: Array) -> str:
    """The `d` of an SVG path: contours broken where landmarks are missing, and a small cross on each loose point."""
    commands = []
    for part, span in template.spans():
        points = np.concatenate([shape[span], shape[span][:1]]) if part.kind == "closed" else shape[span]
        seen = present(points)
        for number in np.flatnonzero(seen):
            place = f"{points[number, 1] + 0.5:.1f} {points[number, 0] + 0.5:.1f}"
            if part.kind == "points":
                commands.append(f"M{place}m-4 0h8m-4 -4v8")
            else:
                commands.append(f"{'L' if number and seen[number - 1] else 'M'}{place}")
    return "".join(commands)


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
