"""What we write into a file beside its outlines, where the format has no field for it: above all, who made them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args
from urllib.parse import parse_qsl, urlencode

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.annotation import Origin
from napari_asm.core.shapes.template import Part
from napari_asm.io.annotations.records import Outlined
from napari_asm.io.tables.read import Table

KEY = "napari-asm"
ORIGINS = get_args(Origin)
ORIGIN_COLUMNS = ("origin", "confidence")
Fields = Mapping[str, str]


def mark_of(outlined: Outlined | None, **others: object) -> str:
    """One line of ASCII with a case's origin and the other fields that are not None; empty if it would say nothing."""
    if outlined is not None and outlined.origin != "imported":
        others |= {"origin": outlined.origin, "confidence": outlined.confidence and round(outlined.confidence, 4)}
    fields = {key: value for key, value in others.items() if value is not None}
    return f"{KEY} {urlencode(fields, safe=',')}" if fields else ""


def read_mark(text: object) -> dict[str, str]:
    """The fields of the first mark in a text."""
    found = re.search(rf"{KEY} (\w+=[^\s|]*)", text) if isinstance(text, str) else None
    return dict(parse_qsl(found[1])) if found else {}


def with_mark(specimen: Specimen, fields: Fields) -> Specimen:
    """The specimen with the origin, confidence, plane and identifier that the fields give."""
    changes: dict[str, Any] = {"id": fields.get("id", specimen.id)}
    if fields.get("origin") in ORIGINS:
        sure = re.fullmatch(r"[01]([.,]\d+)?", fields.get("confidence", ""))
        changes |= {
            "origin": fields["origin"],
            "confidence": min(float(sure[0].replace(",", ".")), 1) if sure else None,
        }
    if specimen.plane is None and "plane" in fields:
        changes["plane"] = integers(fields["plane"])
    return replace(specimen, **changes)


def joined(numbers: Sequence[object]) -> str | None:
    """Numbers as one field, or None if there are none."""
    return ",".join(map(str, numbers)) or None


def integers(field: str) -> tuple[int, ...]:
    """The inverse of `joined`, for indices."""
    if not re.fullmatch(r"(\d{1,9}(,\d{1,9})*)?", field, re.ASCII):
        raise InputError(f"what napari-asm noted in it is damaged: {field[:40]!r}")
    return tuple(map(int, filter(None, field.split(","))))


def names_field(names: Sequence[str]) -> str:
    """Any names as one field."""
    return urlencode([("n", name) for name in names])


def part_fields(part: Part, points: Array) -> dict[str, str | None]:
    """What a list of a part's visible points does not show: which are fixed, their names, and which are missing."""
    missing = np.flatnonzero(np.isnan(points).any(axis=1)).tolist()
    names = names_field(part.names) or None
    return {
        "part": part.name,
        "n": str(len(points)),
        "fixed": joined(part.fixed),
        "names": names,
        "missing": joined(missing),
    }


def with_part_fields(trace: Trace, fields: Fields) -> Trace:
    """The inverse of `part_fields`. A trace that has gained or lost points since takes only the name."""
    fixed, missing = (integers(fields.get(key, "")) for key in ("fixed", "missing"))
    n_points = len(trace.points) + len(set(missing))
    if fields.get("n") != str(n_points) or max((*fixed, *missing, 0)) >= n_points:
        return replace(trace, name=fields.get("part", trace.name))
    points = np.full((n_points, 2), np.nan)
    points[np.setdiff1d(np.arange(n_points), missing)] = trace.points
    names = tuple(name for _, name in parse_qsl(fields.get("names", "")))
    return Trace(points, trace.kind, fields.get("part", ""), fixed, names if len(names) == len(fixed) else ())


def origin_fields(table: Table) -> tuple[list[int | None], list[Fields]]:
    """A table's `ORIGIN_COLUMNS`, and each row's fields. A column `origin` with other words in it is the user's own."""
    columns = [table.find(key) for key in ORIGIN_COLUMNS]
    origins, confidences = (table.texts(column) for column in columns)
    origins = [origin.casefold() for origin in origins]
    if not any(origins) or not set(origins) <= {*ORIGINS, ""}:
        return [], [{}] * len(origins)
    return columns, [dict(zip(ORIGIN_COLUMNS, row, strict=True)) for row in zip(origins, confidences, strict=True)]
