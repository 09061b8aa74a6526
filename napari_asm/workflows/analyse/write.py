"""Writing an analysis as tables and figures."""

from pathlib import Path

from napari_asm.core.progress import Progress, silent
from napari_asm.io.batch_folder import BatchFolder
from napari_asm.io.files import PathLike, check_writable, explained
from napari_asm.io.tables.write import write_table
from napari_asm.workflows.analyse.results import Analysis

JOB = "analyse"
TABLES = {
    "shape_measurements.csv": Analysis.rows,
    "shape_coordinates.csv": Analysis.coordinate_rows,
    "shape_group_means.csv": Analysis.group_rows,
    "shape_modes.csv": Analysis.mode_rows,
    "shape_tests.csv": Analysis.test_rows,
}


def check_output(folder: Path, overwrite: bool) -> None:
    """Refuse at once a folder that is not writable, or where a table of the user's would be replaced."""
    BatchFolder(folder, overwrite).check_ours(JOB, *TABLES)
    check_writable(folder)


def write_analysis(
    analysis: Analysis, output: PathLike, progress: Progress = silent, *, overwrite: bool = False
) -> None:
    """Write the CSV tables, and each figure as PNG and SVG: all of them, or none if one would replace the user's."""
    from napari_asm.workflows.figures import FIGURES

    folder = BatchFolder(Path(output), overwrite)
    with folder.claimed(), folder.replacing(JOB) as staged, explained(folder.path, "write"):
        for name, make_rows in TABLES.items():
            if rows := list(make_rows(analysis)):
                write_table(staged / name, rows)
        for number, (title, draw) in enumerate(FIGURES.items()):
            progress("Drawing", number / len(FIGURES))
            figure = draw(analysis)
            for kind in ("png", "svg"):
                figure.savefig(staged / f"shape_{title.lower().replace(' ', '_')}.{kind}", dpi=200)
                figure.set_layout_engine("none")  # laying it out takes as long as drawing it
