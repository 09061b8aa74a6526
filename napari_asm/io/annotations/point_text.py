"""Lines of `x y`, and the `.pts` layout around them, which several formats share."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.io.files import write_atomic
from napari_asm.io.names import output_path
from napari_asm.io.tables.read import parse_numbers, read_text

_COUNT = re.compile(r"^[ \t]*n_points[ \t]*:[ \t]*(\d+)", re.IGNORECASE | re.MULTILINE)


def split_point(line: str) -> list[str]:
    """The cells of a line. A comma separates only if nothing else does, so that decimal commas survive."""
    line = line.strip(" \t;|,")
    for separator in (r"[;|\t]", r",\s|\s,", r"\s", r'","', ","):
        if len(cells := re.split(separator, line)) > 1:
            return [cell.strip(' "') for cell in cells if cell.strip()]
    return [line]


def read_points(rows: Sequence[tuple[int, str]]) -> Array:
    """Numbered lines as (n, 2) in the order written."""
    cells = []
    for number, line in rows:
        if len(pair := split_point(line)) != 2:
            raise InputError(f"line {number}: expected the x and y of a 2-D point, not {line[:40]!r}")
        cells += pair
    points = parse_numbers(cells, lambda index: f"line {rows[index // 2][0]}").reshape(-1, 2)
    if (halves := np.isnan(points).sum(axis=1) == 1).any():
        raise InputError(f"line {rows[halves.argmax()][0]} has only one of a point's two coordinates")
    return points


def point_line(xy: Array) -> str:
    return f"{xy[0]:.5f} {xy[1]:.5f}"


def is_pts(path: Path, start: str) -> bool:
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


def write_pts(folder: Path, name: str, points: Array) -> Path:
    """The inverse of `read_pts`. The format has no missing points, so those are written as `nan nan`."""
    lines = ["version: 1", f"n_points: {len(points)}", "{", *map(point_line, points[:, ::-1]), "}", ""]
    write_atomic(path := output_path(folder, name, ".pts"), "\n".join(lines), durable=False)
    return path
