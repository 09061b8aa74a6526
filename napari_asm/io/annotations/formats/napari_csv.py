"""The CSV that napari saves for a Points or Shapes layer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import rows_by
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.io.annotations.records import ReadOptions, Record, ellipse, point_part
from napari_asm.io.tables.read import has_header, read_table

NOT_PLANAR = "does not lie on one plane"


def recognises(path: Path, start: str) -> bool:
    return has_header(start, _is_header)


def read(path: Path, options: ReadOptions) -> list[Record]:
    table = read_table(path, _is_header)
    if table is None:
        raise InputError("has no header with the columns axis-0 and axis-1")
    table, keys = table.without_summary(), set(table.keys)
    axes = [
        table.find(f"axis{axis}") for axis in range(next(n for n in range(len(keys) + 1) if f"axis{n}" not in keys))
    ]
    data = np.column_stack([table.numbers(axes[:-2]), table.points(axes[-2:])[:, 0]])
    if "index" in keys and np.isnan(index := table.numbers([table.find("index")])).any():
        raise InputError(f"line {table.lines[int(np.isnan(index).argmax())]} has no index")
    if not (np.abs(data[:, :-2]) < 1e9).all():
        raise InputError("a point has no slice")
    if (column := table.find("shapetype")) is None:
        return [
            Record.of(*point_specimens(data, table.texts(table.find("label", "name")), 3 if options.volumes else 2))
        ]
    types, shapes = table.texts(column), rows_by(table.texts(table.find("index"))).values()
    return [Record.of(*shape_specimens([(types[rows[0]], "", data[rows]) for rows in shapes]))]


def point_specimens(data: Array, names: Sequence[str], ndim: int = 2) -> list[Specimen]:
    """A Points layer's data as a specimen a plane, or a volume if `ndim` is 3."""
    planes = rows_by(_plane(point, ndim) for point in data)
    if len(planes) > 1 and np.median([len(rows) for rows in planes.values()]) < 3:
        raise InputError(f"its set of 3-D points {NOT_PLANAR}, so it belongs to a volume as one case", "volumes")
    return [
        Specimen((point_part([names[row] for row in rows], data[rows, -ndim:]),), plane or None)
        for plane, rows in planes.items()
    ]


def shape_specimens(shapes: Sequence[tuple[str, str, Array]]) -> list[Specimen]:
    """A Shapes layer's (type, name, vertices) as a specimen a plane."""
    planes: dict[tuple[int, ...], list[Trace]] = {}
    for shape_type, name, vertices in shapes:
        if len(own := set(map(_plane, vertices))) > 1:
            raise InputError(f"a {shape_type} {NOT_PLANAR}")
        planes.setdefault(own.pop(), []).append(_trace(shape_type.lower(), name, vertices[:, -2:]))
    return [Specimen(tuple(traces), plane or None) for plane, traces in planes.items()]


def _is_header(keys: Sequence[str]) -> bool:
    return {"axis0", "axis1"} <= set(keys)


def _plane(point: Array, ndim: int = 2) -> tuple[int, ...]:
    return tuple(round(value) for value in point[:-ndim].tolist())


def _trace(shape_type: str, name: str, points: Array) -> Trace:
    if shape_type == "ellipse" and len(points) == 4:  # the corners of its box
        first, second = (points[1] - points[0]) / 2, (points[3] - points[0]) / 2
        return Trace(ellipse(points.mean(axis=0), first, second), "closed", name, dense=True)
    if shape_type not in ("polygon", "rectangle", "path", "line"):
        raise InputError(f"there is no shape type {shape_type[:40]!r} with {len(points)} vertices")
    return Trace(points, "open" if shape_type in ("path", "line") else "closed", name)
