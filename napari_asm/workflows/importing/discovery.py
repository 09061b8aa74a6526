"""Finding the images and annotation files of an import, and telling masks from images in a shared folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.io.annotations import SUFFIXES, Format, detect_format, get_format
from napari_asm.io.annotations.formats.mask import looks_like_mask
from napari_asm.io.annotations.records import AmbiguousFormat, ReadOptions, Record, naming
from napari_asm.io.images.read import CONTACT_SHEET, read_info
from napari_asm.io.names import image_names, walk
from napari_asm.io.project.store import INDEX
from napari_asm.workflows.importing.pairing import Pairer, Picture
from napari_asm.workflows.importing.summary import Entry

SUMMARY_TABLE = "import-summary.csv"


@dataclass(frozen=True, eq=False)
class Source:
    path: Path
    format: Format
    records: Sequence[Record]


def open_pictures(paths: Sequence[Path], entries: list[Entry], progress: Progress) -> list[Picture]:
    """The images whose headers can be read. The others are entered as skipped."""
    infos = {}
    for number, path in enumerate(paths):
        progress(f"Opening {path.name}", number / len(paths))
        try:
            infos[path] = read_info(path)
        except InputError as error:
            entries.append(Entry.skipped(path, error))
    return _named([Picture(path, "", info) for path, info in infos.items()])


def find_annotation_files(paths: Sequence[Path], format_name: str | None) -> list[Path]:
    """The given files, and those in the given folders that have a format's suffix and are not a project's own."""
    suffixes = get_format(format_name).suffixes if format_name else SUFFIXES
    found: list[Path] = []
    for path in paths:
        found += [] if path.is_dir() else [path]
        for folder, files in walk(path):
            if not (folder.name in ("cases", "conflicts") and (folder.parent / INDEX).exists()):
                own = (file for file in files if file.name not in (INDEX, SUMMARY_TABLE, CONTACT_SHEET))
                found += (file for file in own if file.name.lower().endswith(suffixes))
    return list(dict.fromkeys(found))


def separate_masks(pictures: Sequence[Picture], files: Sequence[Path]) -> tuple[list[Picture], list[Path]]:
    """A file found as both image and annotation is a mask if it is named after another image and looks like one."""
    annotations = {file.absolute() for file in files}
    shared = [picture for picture in pictures if picture.path.absolute() in annotations]
    pairer = Pairer(pictures if shared else [])
    masks = {picture for picture in shared if pairer.candidates(picture.path)[0] and looks_like_mask(picture.path)}
    images = {picture.path.absolute() for picture in pictures if picture not in masks}
    kept = _named([picture for picture in pictures if picture not in masks]) if masks else list(pictures)
    return kept, [file for file in files if file.absolute() not in images]


def read_sources(
    files: Sequence[Path], format_name: str | None, options: ReadOptions, entries: list[Entry], progress: Progress
) -> Iterator[Source]:
    for number, path in enumerate(files):
        progress(f"Reading {path.name}", number / len(files))
        try:
            with naming(path):
                chosen = get_format(format_name) if format_name else detect_format(path)
                if not (records := chosen.read(path, options)):
                    raise InputError("holds no annotation")
            yield Source(path, chosen, records)
        except AmbiguousFormat:
            raise
        except InputError as error:
            entries.append(Entry.skipped(path, error))


def _named(pictures: Sequence[Picture]) -> list[Picture]:
    names = image_names([picture.path for picture in pictures])
    return [Picture(picture.path, name, picture.info) for picture, name in zip(pictures, names, strict=True)]
