"""An evaluation as CSV tables and one self-contained HTML page."""

import math
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from napari_asm import __version__
from napari_asm.core.scoring.metrics import WHOLE
from napari_asm.io.batch_folder import BatchFolder
from napari_asm.io.files import check_writable, write_atomic
from napari_asm.io.project.store import Project
from napari_asm.io.tables.write import write_table
from napari_asm.workflows.evaluate import plots
from napari_asm.workflows.evaluate.results import Evaluation
from napari_asm.workflows.evaluate.scores import CaseScore, describe, title

REPORT = "report.html"
TABLES = {
    "scores.csv": Evaluation.score_rows,
    "summary.csv": Evaluation.summary_rows,
    "comparisons.csv": Evaluation.comparison_rows,
    "objects.csv": Evaluation.object_rows,
    "learning_curve.csv": Evaluation.curve_rows,
}
GALLERY_SIZE = 8
MOST_SCATTER_PLOTS = 6


def check_report_folder(folder: BatchFolder) -> None:
    """Refuse, before any training, a folder that is not writable or where a file of the user's would be replaced."""
    folder.check_ours("evaluate", REPORT, *TABLES)
    check_writable(folder.path)


def write_report(result: Evaluation, project: Project, folder: BatchFolder) -> Path:
    """Write the page and its tables, remove an earlier evaluation's other tables, and return the page's path."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"number": _number, "words": title}
    page = environment.from_string(files(__package__).joinpath("report.html.jinja").read_text("utf-8"))
    with folder.claimed(), folder.replacing("evaluate") as staged:
        write_atomic(staged / REPORT, page.render(_content(result, project)).encode(errors="replace"))
        for name, make_rows in TABLES.items():
            if rows := make_rows(result):
                write_table(staged / name, rows)
    return folder.path / REPORT


def _content(result: Evaluation, project: Project) -> dict[str, Any]:
    measures = [name for name in result.measures if any(describe(s.values(name)) for s in result.series)]
    by_unit: dict[str, list[str]] = {}
    for name in measures:
        unit = title(name).partition("(")[2] if result.template.ndim == 2 else ""
        by_unit.setdefault(unit or "px)", []).append(name)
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
    }


def _picture(result: Evaluation, project: Project, outcome: CaseScore) -> dict[str, Any]:
    case = result.cases[outcome.index]
    image = plots.overlay(project.load_plane(case), case, result.template, result.truths[outcome.index], outcome.shape)
    return {"case": case.id, "image": image, "score": outcome.measures[WHOLE].get(result.measure)}


def _number(value: float | None, style: str = ".3f") -> str:
    """Three decimals, unless they would hide the value, as for distances in metres."""
    if value is None or math.isnan(value):
        return ""
    return format(value, style.replace("3f", "2g") if 1e-12 < abs(value) < 0.002 else style)
