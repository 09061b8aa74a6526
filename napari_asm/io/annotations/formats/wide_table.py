"""One table with a row a case and two columns a landmark, for R or a spreadsheet."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.template import Kind, Template
from napari_asm.io.annotations.records import OutlinedImage, ReadOptions, Record, each_case, point_part, rows_by
from napari_asm.io.names import unused_name
from napari_asm.io.tables.case_table import NAME_COLUMNS, read_facts
from napari_asm.io.tables.read import has_header, read_table
from napari_asm.io.tables.write import table_writer

FACTS = ("case", "image", "subject", "pixel_width", "pixel_height", "unit")
_OURS = re.compile(r"(?P<part>.+)\.(?P<kind>[cop])(?P<point>\d+)(?P<fixed>f?)\.(?P<axis>[xy])", re.I | re.S)
"""`lung.c12f.x` is x of the twelfth landmark of the closed part `lung`, which is fixed."""
_OTHERS = (
    re.compile(r"(?P<axis>[xy])[ ._-]?(?P<point>\d+)", re.I),
    re.compile(r"(?P<point>.+)[ ._-](?P<axis>[xy])", re.I),
)
_KINDS: dict[str, Kind] = {"c": "closed", "o": "open", "p": "points"}


def recognises(path: Path, start: str) -> bool:
    return has_header(start, _is_header)


def read(path: Path, options: ReadOptions) -> list[Record]:
    table = read_table(path, _is_header)
    if table is None:
        raise InputError("has no header with a column case or image and pairs of columns such as x1, y1")
    points, columns = _landmark_columns(table.titles)
    values = table.points(columns)
    image, case = table.find("image", "file", "filename"), table.find(*NAME_COLUMNS)
    facts = read_facts(table, [*columns, image, case])
    parts = rows_by(point.get("part", "") for point in points)
    records = []
    for shape, fact, name, own_id in zip(values, facts, table.texts(image), table.texts(case), strict=True):
        traces = tuple(_trace(part, [points[i] for i in indices], shape[indices]) for part, indices in parts.items())
        specimen = Specimen(traces, None, fact.pixel_size, fact.unit, fact.subject, fact.attributes)
        records.append(Record.of(specimen, image=name or own_id, id=own_id))
    return records


def write(folder: Path, template: Template, images: Sequence[OutlinedImage]) -> list[Path]:
    """Coordinates are in pixels, and the pixel size stands beside them."""
    coordinates = [
        f"{part.name}.{part.kind[0]}{index + 1}{'f' if index in part.fixed and part.kind != 'points' else ''}.{axis}"
        for part in template.parts
        for index in range(part.n_landmarks)
        for axis in "xy"
    ]
    attributes = list(dict.fromkeys(name for _, case in each_case(images) for name in case.attributes))
    taken = {*FACTS, *map(str.casefold, coordinates)}
    path = folder / "landmarks.csv"
    with table_writer(path, [*FACTS, *(unused_name(name, taken) for name in attributes), *coordinates]) as write_row:
        for image, case in each_case(images):
            facts = case.name, image.file_name, case.subject, *(case.pixel_size or (None, None))[::-1], case.unit
            write_row([*facts, *map(case.attributes.get, attributes), *case.shape[:, ::-1].ravel().tolist()])
    return [path]


def _is_header(keys: Sequence[str]) -> bool:
    names = set(keys) - {"x", "y"}
    partners = (
        partner
        for key in names
        for partner in (re.sub("x$", "y", key), re.sub(r"^x(?=\d+$)", "y", key))
        if partner != key
    )
    return not names.isdisjoint(NAME_COLUMNS) and not names.isdisjoint(partners)


def _landmark_columns(titles: Sequence[str]) -> tuple[list[dict[str, str]], list[int]]:
    """What each landmark's title says, and the columns of their y and x in turn."""
    for pattern in (_OURS, *_OTHERS):
        found = {index: match.groupdict() for index, title in enumerate(titles) if (match := pattern.fullmatch(title))}
        pairs: dict[tuple[str, str], dict[str, int]] = {}
        for index, groups in found.items():
            key = groups.get("part", "").casefold(), groups["point"].casefold()
            if pairs.setdefault(key, {}).setdefault(groups["axis"].lower(), index) != index:
                raise InputError(f"there are two columns {titles[index]!r}")
        if any(len(pair) == 2 for pair in pairs.values()):
            break
    if not pairs or any(len(pair) != 2 for pair in pairs.values()):
        raise InputError("each landmark needs a column for x and one for y")
    if any(re.fullmatch(r"z[ ._-]?\d+|.+[ ._-]z", title, re.I) for title in titles):
        raise InputError("its landmarks have a z, and only 2-D annotations can be imported")
    ordered = list(pairs.values())
    if all(key[1].isdecimal() and len(key[1]) < 9 for key in pairs):  # a sorted header reads 1, 10, 11, 2
        part_order = {part: rows[0] for part, rows in rows_by(key[0] for key in pairs).items()}
        ordered = [pairs[key] for key in sorted(pairs, key=lambda key: (part_order[key[0]], int(key[1])))]
    return [found[pair["x"]] for pair in ordered], [pair[axis] for pair in ordered for axis in "yx"]


def _trace(part: str, titles: Sequence[dict[str, str]], points: np.ndarray) -> Trace:
    if not part:
        return point_part([title["point"] for title in titles], points)
    fixed = tuple(index for index, title in enumerate(titles) if title["fixed"])
    return Trace(points, _KINDS[titles[0]["kind"].lower()], part, fixed)
