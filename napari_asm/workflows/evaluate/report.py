"""An evaluation as CSV tables and one self-contained HTML page."""

import math
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from napari_asm import __version__
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import prepare
from napari_asm.io.files import check_writable, explained, write_atomic
from napari_asm.io.project.store import Project
from napari_asm.io.tables.write import write_table
from napari_asm.workflows.evaluate import plots
from napari_asm.workflows.evaluate.results import WHOLE, CaseScore, Evaluation, describe, title

REPORT = "report.html"
TABLES = {
    "scores.csv": Evaluation.score_rows,
    "summary.csv": Evaluation.summary_rows,
    "comparisons.csv": Evaluation.comparison_rows,
    "learning_curve.csv": Evaluation.curve_rows,
}
GALLERY_SIZE = 8
MOST_SCATTER_PLOTS = 6
_SIGNATURE = b'<meta name="generator" content="napari-asm evaluate'


def check_report_folder(folder: Path) -> None:
    """Refuse, before any training, a folder that is not writable or where a file of the user's would be replaced."""
    with explained(folder, "read"):
        ours = (folder / REPORT).is_file() and _SIGNATURE in (folder / REPORT).read_bytes()[:1000]
    for name in (REPORT, *TABLES):
        if not ours and (folder / name).exists():
            raise InputError(f"{folder / name}: exists and is not from an earlier evaluation; choose another folder")
    check_writable(folder)


def write_report(result: Evaluation, project: Project, folder: Path) -> Path:
    """Write the page and its tables, remove an earlier evaluation's other tables, and return the page's path."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"number": _number, "words": title}
    page = environment.from_string(files(__package__).joinpath("report.html.jinja").read_text("utf-8"))
    write_atomic(folder / REPORT, page.render(_content(result, project)).encode(errors="replace"))
    for name, make_rows in TABLES.items():
        if rows := make_rows(result):
            write_table(folder / name, rows)
        else:
            (folder / name).unlink(missing_ok=True)
    return folder / REPORT


def _content(result: Evaluation, project: Project) -> dict[str, Any]:
    measures = [name for name in result.measures if any(describe(s.values(name)) for s in result.series)]
    by_unit: dict[str, list[str]] = {}
    for name in measures:
        by_unit.setdefault(title(name).partition("(")[2] or "px)", []).append(name)
    with_best = [pair for pair in result.pairs if result.best_series in pair][:MOST_SCATTER_PLOTS]
    return {
        "version": __version__,
        "name": project.path.name,
        "result": result,
        "whole": WHOLE,
        "describe": describe,
        "measure_sets": list(by_unit.values()),
        "distribution": plots.distribution_plot(result),
        "scatters": [plots.scatter_plot(result, *pair) for pair in with_best],
        "curve": plots.curve_plot(result) if len(result.curve) > 1 else None,
        "gallery": [_picture(result, project, o) for o in result.worst_first(result.best_series)[:GALLERY_SIZE]],
        "side": plots.THUMBNAIL,
    }


def _picture(result: Evaluation, project: Project, outcome: CaseScore) -> dict[str, Any]:
    case = result.cases[outcome.index]
    image = prepare(project.load_plane(case), case.pixel_size)
    uri, shapes = plots.thumbnail(image, np.stack([result.truths[outcome.index], outcome.shape]))
    truth, fit = (plots.svg_path(result.template, shape) for shape in shapes)
    return {"case": case.id, "image": uri, "truth": truth, "fit": fit, "score": outcome.measures[WHOLE][result.measure]}


def _number(value: float | None, style: str = ".3f") -> str:
    """Three decimals, unless they would hide the value, as for distances in metres."""
    if value is None or math.isnan(value):
        return ""
    return format(value, style.replace("3f", "2g") if 1e-12 < abs(value) < 0.002 else style)
