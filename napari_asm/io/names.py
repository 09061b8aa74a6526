"""How images and cases are named, and how folders are searched."""

import glob
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from napari_asm.core.errors import InputError
from napari_asm.io.files import PathLike, safe_name

_SUFFIX = re.compile(r"(\.(nii\.gz|(seg|mrk)\.[a-z]+|ome\.tiff?|[a-z][a-z0-9]{1,4}))$", re.IGNORECASE)
_CASE_ENDING = re.compile(r"(?:_plane(\d{1,9}(?:-\d{1,9}){0,8}))?(?:_specimen(\d{1,9}))?$", re.IGNORECASE)


def image_stem(path: PurePath) -> str:
    """The name without its suffix, which may be double, as in `.nii.gz`, or absent, as in a DICOM's `1.2.840.7`."""
    return _SUFFIX.sub("", path.name) or path.name


def image_names(paths: Sequence[Path]) -> list[str]:
    """A name for each path that differs from the others' even where letter case does not count.

    It is the stem. Paths that share one keep their subfolder, and then their suffix.
    """
    paths = [Path(os.path.normpath(path.absolute())) for path in paths]
    names = [image_stem(path) for path in paths]
    for group in _clashes(names):
        roots = {paths[index].anchor for index in group}
        shared = len(Path(os.path.commonpath([paths[index].parent for index in group])).parts) if len(roots) == 1 else 0
        for index in group:
            names[index] = "/".join([*map(safe_name, paths[index].parent.parts[shared:]), names[index]])
    for group in _clashes(names):
        for index in group:
            names[index] += paths[index].name.removeprefix(image_stem(paths[index])).replace(".", "_")
    taken: set[str] = set()
    return [unused_name(name, taken) for name in names]


def name_key(name: str) -> str:
    """What two names share if some file system would give them one file: it has no letter case, for a start."""
    return "/".join(map(safe_name, unicodedata.normalize("NFC", name).casefold().split("/")))


def unused_name(name: str, taken: set[str]) -> str:
    """`name`, numbered if need be so that it is not among the `name_key`s in `taken`, to which it is added."""
    candidate, number = name, 1
    while name_key(candidate) in taken:
        number += 1
        candidate = f"{name} ({number})"
    taken.add(name_key(candidate))
    return candidate


def case_name(image_name: str, plane: tuple[int, ...] = (), specimen: int = 0) -> str:
    """A case's id: `heart`, `heart_plane3` on a stack, and `heart_specimen2` for an image's second specimen."""
    on_plane = f"_plane{'-'.join(map(str, plane))}" if plane else ""
    return image_name + on_plane + (f"_specimen{specimen + 1}" if specimen else "")


def split_case_name(name: str) -> tuple[str, tuple[int, ...] | None, int]:
    """The inverse of `case_name` for an annotation file's name, with None if it gives no plane. A case has fields."""
    ending = _CASE_ENDING.search(name)
    assert ending is not None
    plane = tuple(map(int, ending[1].split("-"))) if ending[1] else None
    return name[: ending.start()], plane, max(int(ending[2] or 1) - 1, 0)


def output_path(folder: Path, name: str, suffix: str = "") -> Path:
    """The file for a case or image name, whose slashes become subfolders. It is always inside `folder`."""
    *parents, last = map(safe_name, name.split("/"))
    return folder.joinpath(*parents, last + suffix)


def expand(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    """The given files and folders, with patterns such as `*_mask.tif` expanded, which Windows' shells do not do."""
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        matches = [path] if os.path.lexists(path) else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not matches:
            raise InputError(f"{path}: no such file or folder")
        found += matches
    return found


def walk(folder: Path, unreadable: dict[Path, str] | None = None) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder under `folder` with its files, in a stable order and without what is hidden.

    A folder that cannot be listed is entered in `unreadable` with the cause.
    """

    def report(error: OSError) -> None:
        if unreadable is not None and Path(error.filename).is_dir():
            unreadable[Path(error.filename)] = f"cannot read the folder: {error.strerror}"

    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=report, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield Path(parent), [Path(parent, name) for name in sorted(names) if not name.startswith(".")]


def _clashes(names: Sequence[str]) -> list[list[int]]:
    """The indices of each group of names that have one key."""
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        groups.setdefault(name_key(name), []).append(index)
    return [group for group in groups.values() if len(group) > 1]
