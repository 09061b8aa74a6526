"""Lines of `x y`, and the `.pts` layout around them, which several formats share."""

import re
from collections.abc import Sequence
from pathlib import Path

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.io.annotations.records import Outlined
from napari_asm.io.files import write_atomic
from napari_asm.io.names import output_path
from napari_asm.io.tables.read import check_whole, parse_numbers
from napari_asm.io.tables.text import read_text

_COUNT = re.compile(r"^[ \t]*n_points[ \t]*:[ \t]*(\d+)", re.IGNORECASE | re.MULTILINE)


def split_point(line: str) -> list[str]:
    """The cells of a line. A comma separates only if nothing else does, so that decimal commas survive."""
    line = line.strip(" \t;|,")
    for separator in (r"[;|\t]", r",\s|\s,", r"\s", r'","', ","):
        if len(cells := re.split(separator, line)) > 1:
            return [cell.strip(' "') for cell in cells if cell.strip()]
    return [line]


def read_points(rows: Sequence[tuple[int, str]], ndim: int = 2) -> Array:
    """Numbered lines as (n, ndim) in the order written."""
    cells = []
    for number, line in rows:
        if len(point := split_point(line)) != ndim:
            raise InputError(f"line {number}: expected the coordinates of a {ndim}-D point, not {line[:40]!r}")
        cells += point
    points = parse_numbers(cells, lambda index: f"line {rows[index // ndim][0]}").reshape(-1, ndim)
    check_whole(points, [number for number, _ in rows])
    return points


def point_line(point: Array) -> str:
    """A point's coordinates with spaces between them. Those of 3-D points are millimetres, even in a microscope."""
    return " ".join(f"{value:.{5 if len(point) == 2 else 9}f}" for value in point)


def is_pts(path: Path, start: str) -> bool:
    """Whether a file is laid out as `.pts`, of either flavour."""
    return path.suffix.lower() == ".pts" or bool(_COUNT.search(start))


def read_pts(path: Path) -> Array:
    """The points of a `.pts` file as (y, x): in braces under `n_points:`, or in the old form after a bare count."""
    text = re.sub(r"(//|#).*", "", read_text(path))
    count = _COUNT.search(text) or re.match(r"\s*+(\d++)[ \t]*\n", text)
    if count is None:
        raise InputError("has no line n_points:")
    start = text.find("{", count.end()) + 1 or count.end()
    lines = enumerate(text[start:].partition("}")[0].split("\n"), text.count("\n", 0, start) + 1)
    points = read_points([(number, line) for number, line in lines if line.strip()])
    if count[1].lstrip("0") != str(len(points) or ""):
        raise InputError(f"says that it has {count[1][:20]} points, but has {len(points)}")
    if "{" in text and "}" not in text:
        raise InputError("has no closing brace, so it may be cut short")
    return points[:, ::-1]


def write_pts(folder: Path, outlined: Outlined, points: Array, comment: str = "") -> Path:
    """The inverse of `read_pts`. The format has no missing points, so those are written as `nan nan`."""
    version = f"version: 1 // {comment}" if comment else "version: 1"  # other readers count the lines
    lines = [version, f"n_points: {len(points)}", "{", *map(point_line, points[:, ::-1]), "}", ""]
    write_atomic(path := output_path(folder, outlined.case.id, ".pts"), "\n".join(lines), durable=False)
    return path
