"""Which cases a name in a user's table means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from pathlib import Path, PureWindowsPath

from napari_asm.core.errors import InputError
from napari_asm.io.images.discovery import IMAGE_SUFFIXES
from napari_asm.io.names import image_stem
from napari_asm.io.tables.text import fold

Key = tuple[str, object]
Target = tuple[str, str]
"""What a row describes: ("image", its path), ("specimen", its identifier) or ("case", its id)."""


@dataclass(frozen=True)
class CaseNames:
    """All that a table may call a case. `path` is its image's absolute path."""

    id: str
    image_name: str
    path: str
    specimen_id: str | None = None


def rows_of_cases(rows: Sequence[str], cases: Sequence[CaseNames]) -> list[list[str]]:
    """The rows that describe each case: its image's, then its specimen's, then its own.

    A row goes to the one image that it names best, and an image takes the one row that names it best. A row that
    fits two images equally is refused.
    """
    index: dict[Key, dict[Target, None]] = {}
    for case in cases:
        for key, target in _case_keys(case):
            index.setdefault(key, {})[target] = None
    chosen = _choose(rows, index, 0) or _choose(rows, index, _foreign_folders(rows))
    # A number may be an image's name or a digitiser's counter, so the table as a whole says which.
    specimens = {("specimen", fold(case.specimen_id or "")) for case in cases}
    by_specimen = {target: row for row in rows if (target := ("specimen", fold(row))) in specimens}
    if len(by_specimen) > len(chosen):
        chosen = {target: row for target, row in chosen.items() if ("specimen", fold(row)) not in by_specimen}
    named = set(chosen.values())
    chosen |= {key: row for key, row in by_specimen.items() if row not in named and not (named and row.isdecimal())}
    ids, found = {fold(case.id) for case in cases}, []
    for case in cases:
        image = chosen.get(("image", case.path))
        own = [chosen[key] for key in (("specimen", fold(case.specimen_id or "")), ("case", case.id)) if key in chosen]
        is_a_siblings = own and image and fold(image) in ids  # an image's first specimen has the image's name
        found.append([image, *own] if image and not is_a_siblings else own)
    return found


def _choose(rows: Sequence[str], index: dict[Key, dict[Target, None]], n_dropped: int) -> dict[Target, str]:
    claims: dict[Target, list[tuple[int, str]]] = {}
    for row in rows:
        for rank, key in enumerate(_row_keys(row, n_dropped)):
            if len(targets := list(index.get(key, ()))) > 1:
                raise InputError(f"{row!r} fits both {targets[0][1]} and {targets[1][1]}; add its folder and suffix")
            if targets:
                claims.setdefault(targets[0], []).append((rank, row))
                break
    for (_, name), own in claims.items():
        own.sort()
        if len(own) > 1 and own[0][0] == own[1][0]:
            raise InputError(f"{own[0][1]!r} and {own[1][1]!r} both name {name}; keep one")
    return {target: own[0][1] for target, own in claims.items()}


def _case_keys(case: CaseNames) -> Iterator[tuple[Key, Target]]:
    image, path = ("image", case.path), PureWindowsPath(fold(case.path))
    yield ("exact", PureWindowsPath(case.path).name), image
    yield ("name", fold(case.image_name)), image
    if fold(case.id) != fold(case.image_name):
        yield ("id", fold(case.id)), ("case", case.id)
    stem = image_stem(path)
    for start in range(len(path.parts)):
        yield ("file", path.parts[start:]), image
        yield ("stem", (*path.parts[start:-1], stem)), image
    if stem.isdecimal():
        yield ("number", stem.lstrip("0")), image


def _row_keys(row: str, n_dropped: int) -> list[Key]:
    """From the surest reading to the loosest. A spreadsheet drops the leading zeros of a bare number only."""
    *folders, name = _parts(row)[n_dropped:]
    stem = image_stem(PureWindowsPath(name)) if name.endswith(IMAGE_SUFFIXES) else name
    named = "/".join([*folders, name])
    keys: list[Key] = [("name", named), ("id", named), ("exact", row), ("file", (*folders, name))]
    return [*keys, ("stem", (*folders, stem)), ("number", named.lstrip("0"))]


def _parts(row: str) -> list[str]:
    return [part for part in PureWindowsPath(fold(row)).parts if part != ".."] or [row]


def _foreign_folders(rows: Sequence[str]) -> int:
    """How many folders all rows share, if they are absolute paths of another computer or of data that has moved."""
    if not all(PureWindowsPath(row).anchor for row in rows) or any(
        Path(row).parent.is_dir() for row in rows if "/" in row
    ):
        return 0
    return len(commonprefix([_parts(row)[:-1] for row in rows]))  # noqa: RUF071 (lists of folders)
