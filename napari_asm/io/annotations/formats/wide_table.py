"""One table with a row a case and a column a coordinate, as we, R, MorphoJ and spreadsheets write it."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import rows_by
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.template import Kind, Template
from napari_asm.io.annotations.formats.long_table import IMAGE_COLUMNS
from napari_asm.io.annotations.marks import ORIGIN_COLUMNS, origin_fields, with_mark
from napari_asm.io.annotations.records import NO_IMAGE, OutlinedImage, ReadOptions, Record, each_case, point_part
from napari_asm.io.annotations.space import listed_coordinates, listed_record
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.names import unused_name
from napari_asm.io.tables.case_table import NAME_COLUMNS, read_facts
from napari_asm.io.tables.read import TOTALS, Table, has_header, read_table
from napari_asm.io.tables.write import write_table

_OURS = re.compile(r"(?P<part>.+)\.(?P<kind>[cops])(?P<point>\d+)(?P<fixed>f?)\.(?P<axis>[xyz])", re.I | re.S)
"""`lung.c12f.x` is x of the twelfth landmark of the closed part `lung`, which is fixed."""
_OTHERS = (
    re.compile(r"(?P<axis>[xyz])[ ._-]?(?P<point>\d+)", re.I),
    re.compile(r"(?P<point>.+)[ ._-](?P<axis>[xyz])", re.I),
    re.compile(r"(?P<point>.*\d)(?P<axis>[xyz])", re.I),
)
_RUNS = ("rawcoord", "proccoord", "v")
"""MorphoJ and R number the coordinates straight through, without their axes."""
_KINDS: dict[str, Kind] = {"c": "closed", "o": "open", "p": "points", "s": "points"}
DECISIVE = 0.5
"""One count of axes must leave under this share of the variance that the other does."""
Titles = list[dict[str, str]]


def recognises(path: Path, start: str) -> bool:
    return has_header(start, _is_header)


def read(path: Path, options: ReadOptions) -> list[Record]:
    table = read_table(path, _is_header)
    if table is None:
        raise InputError("has no header with a column case or image and pairs of columns such as x1, y1")
    table = table.without_summary(TOTALS)
    run = _run_columns(table)
    titles, columns = ([], run) if run else _landmark_columns(table.titles)
    image, case = table.find(*IMAGE_COLUMNS), table.find(*NAME_COLUMNS)
    case = table.keys.index("") if case is None else case  # R's row names have no title
    specimen = table.find("specimenid", "specimen", "id")
    specimen = None if specimen == case and image is None else specimen  # then it names the image
    origin_columns, marks = origin_fields(table)
    facts = read_facts(table, [*columns, image, case, specimen, *origin_columns])
    values = table.numbers(run) if run else table.points(columns, len(columns) // len(titles))
    parts = rows_by(title.get("part", "") for title in titles)
    images, cases, ids = (table.texts(column) for column in (image, case, specimen))
    guessed = _n_axes(values) if run else None

    def record(row: int) -> Record:
        def place(info: ImageInfo) -> list[Specimen]:
            if run:
                n_axes = guessed if info is NO_IMAGE else 3 if options.volumes else 2
                traces: tuple[Trace, ...] = (Trace(_split(table, row, run, n_axes), "points"),)
            else:
                traces = tuple(_trace(part, [titles[i] for i in own], values[row, own]) for part, own in parts.items())
            own = with_mark(facts[row].apply(Specimen(traces, id=ids[row])), marks[row])
            return listed_record(own, options).place(info)

        return Record(place, images[row] or cases[row], cases[row])

    return [record(row) for row in range(len(table.rows))]


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Write one table of all cases. 2-D coordinates are in pixels, and the pixel size stands beside them."""
    coordinates = [
        f"{part.name}.{part.kind[0]}{index + 1}{'f' if index in part.fixed and not part.is_loose else ''}.{axis}"
        for part in template.parts
        for index in range(part.n_landmarks)
        for axis in "xyz"[: template.ndim]
    ]
    cases = [outlined for _, outlined in each_case(images)]
    sizes = ["pixel_width", "pixel_height", "pixel_depth"][: template.ndim]
    facts = ["case", "image", "subject", *sizes, "unit"]
    facts += ["specimen_id"] if any(one.case.specimen_id for one in cases) else []
    facts += ORIGIN_COLUMNS if any(one.origin != "imported" for one in cases) else []
    taken = {*facts, *map(str.casefold, coordinates)}
    attributes = {
        name: unused_name(name, taken) for name in dict.fromkeys(k for one in cases for k in one.case.attributes)
    }
    rows = (
        {"case": one.case.id, "image": image.file_name, "subject": one.case.subject, "unit": one.case.unit}
        | {"specimen_id": one.case.specimen_id, "origin": one.origin, "confidence": one.confidence}
        | dict(zip(sizes, (one.case.pixel_size or ())[::-1], strict=False))
        | {title: one.case.attributes.get(name) for name, title in attributes.items()}
        | dict(zip(coordinates, listed_coordinates(image, one).ravel().tolist(), strict=True))
        for image, one in each_case(images)
    )
    write_table(path := folder / "landmarks.csv", rows, [*facts, *attributes.values(), *coordinates])
    return [path]


def _is_header(keys: Sequence[str]) -> bool:
    names = set(keys) - {"x", "y"}
    partners = {
        re.sub(pattern, "y", key) for key in names for pattern in ("x$", r"^x(?=\d+$)") if re.search(pattern, key)
    }
    has_run = any(f"{word}1" in names and f"{word}4" in names for word in _RUNS)
    is_named = not names.isdisjoint(NAME_COLUMNS) or "" in keys
    return is_named and not {"x", "y"} <= set(keys) and (has_run or not names.isdisjoint(partners))


def _run_columns(table: Table) -> list[int]:
    for word in _RUNS:
        numbers = {key: index for index, key in enumerate(table.keys) if re.fullmatch(rf"{word}\d+", key)}
        if len(numbers) >= 4:
            if missing := [f"{word}{n + 1}" for n in range(len(numbers)) if f"{word}{n + 1}" not in numbers]:
                raise InputError(f"has no column {missing[0]}, so the later coordinates are out of step")
            return [numbers[f"{word}{n + 1}"] for n in range(len(numbers))]
    return []


def _n_axes(values: Array) -> int | None:
    """Whether a run of coordinates is 2-D or 3-D: only the true axes shift together, or sum to 0 once aligned."""
    possible = [n for n in (2, 3) if values.shape[1] % n == 0]
    values = values[~np.isnan(values).any(axis=1)]
    if len(possible) < 2 or len(values) < 2:
        return possible[0] if len(possible) == 1 else None
    shapes = {n: values.reshape(len(values), -1, n) for n in possible}
    centres = {n: float(np.square(own.mean(axis=1)).mean()) for n, own in shapes.items()}
    scatters = {n: float((own - own.mean(axis=1, keepdims=True)).var(axis=0).mean()) for n, own in shapes.items()}
    aligned = (n for n in possible if centres[n] < 1e-4 * centres[5 - n])
    return next(aligned, None) or next((n for n in possible if scatters[n] < DECISIVE * scatters[5 - n]), None)


def _split(table: Table, row: int, run: Sequence[int], n_axes: int | None) -> Array:
    if n_axes is None or len(run) % n_axes:
        raise InputError(f"its {len(run)} coordinates do not show which are x, y or z; name them x1, y1, x2, ...")
    points = table.only([row]).points(run, n_axes)[0, :, ::-1]
    return np.where((points == 9999).all(axis=1, keepdims=True), np.nan, points)  # MorphoJ's missing point


def _landmark_columns(titles: Sequence[str]) -> tuple[Titles, list[int]]:
    """What each landmark's title says, and the columns of their z, y and x in turn."""
    for pattern in (_OURS, *_OTHERS):
        found = {index: match.groupdict() for index, title in enumerate(titles) if (match := pattern.fullmatch(title))}
        points: dict[tuple[str, str], dict[str, int]] = {}
        for index, groups in found.items():
            key = groups.get("part", "").casefold(), groups["point"].casefold()
            if points.setdefault(key, {}).setdefault(groups["axis"].lower(), index) != index:
                raise InputError(f"there are two columns {titles[index]!r}")
        if any(len(axes) > 1 for axes in points.values()):
            break
    wanted = "zyx" if any("z" in axes for axes in points.values()) else "yx"
    if not points or any(set(axes) != set(wanted) for axes in points.values()):
        raise InputError(f"each landmark needs a column for each of {', '.join(wanted[::-1])}")
    ordered = list(points.values())
    if all(key[1].isdecimal() and len(key[1]) < 9 for key in points):  # a sorted header reads 1, 10, 11, 2
        part_order = {part: rows[0] for part, rows in rows_by(key[0] for key in points).items()}
        ordered = [points[key] for key in sorted(points, key=lambda key: (part_order[key[0]], int(key[1])))]
    return [found[axes["x"]] for axes in ordered], [axes[axis] for axes in ordered for axis in wanted]


def _trace(part: str, titles: Titles, points: Array) -> Trace:
    if not part:
        return point_part([title["point"] for title in titles], points)
    fixed = tuple(index for index, title in enumerate(titles) if title["fixed"])
    return Trace(points, _KINDS[titles[0]["kind"].lower()], part, fixed)
