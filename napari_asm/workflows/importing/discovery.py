"""Finding the images and annotation files of an import, and telling masks from images in a shared folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.io.annotations import Format, detect_format, get_format, is_annotation_file
from napari_asm.io.annotations.label_values import looks_like_mask
from napari_asm.io.annotations.records import AmbiguousFormat, ReadOptions, Record, naming
from napari_asm.io.files import PathLike
from napari_asm.io.images.discovery import CONTACT_SHEET, backend_of, discover_images, unread_kind
from napari_asm.io.images.read import read_info
from napari_asm.io.names import image_names, image_stem, walk
from napari_asm.io.project.store import INDEX, Project, create_project
from napari_asm.workflows.importing.pairing import InputImage, Pairer
from napari_asm.workflows.importing.summary import Entry

SUMMARY_TABLE = "import-summary.csv"
PROJECT_FOLDERS = ("cases", "conflicts", "removed")
NO_ANNOTATIONS = ("thumbs.db", "desktop.ini", "dicomdir", ".raw", ".zraw", ".raw.gz", ".asm")
"""What a system, an image's header or we ourselves put in a folder."""


@dataclass(frozen=True, eq=False)
class Source:
    """An annotation file and what it holds."""

    path: Path
    format: Format
    records: Sequence[Record]


def open_pictures(
    paths: PathLike | Sequence[PathLike], volumes: bool, entries: list[Entry], progress: Progress
) -> list[InputImage]:
    """The images whose headers can be read. The others, and what is not read of any, are entered as skipped."""
    found, pictures = discover_images(paths), []
    entries += (Entry.skipped(path, cause) for path, cause in found.skipped.items())
    for number, path in enumerate(found.images):
        progress(f"Opening {path.name}", number / len(found.images))
        try:
            info = read_info(path)
            if volumes:
                info.require_volume()
        except InputError as error:
            entries.append(Entry.skipped(path, error))
        else:
            pictures.append(InputImage(path, "", info))
            entries += (Entry.skipped(path, note) for note in info.notes)
    return _named(pictures)


def find_annotation_files(paths: Sequence[Path], format_name: str | None, entries: list[Entry]) -> list[Path]:
    """The given files, and those in the given folders that may be annotations and are not our own reports.

    Other files there are entered as skipped, unless they are images.
    """
    found: list[Path] = []
    for path in paths:
        found += [] if path.is_dir() else [path]
        unreadable: dict[Path, str] = {}
        for folder, files in walk(path, unreadable):
            if folder.name in PROJECT_FOLDERS and (folder.parent / INDEX).exists():
                continue
            for file in (file for file in files if file.name not in (INDEX, SUMMARY_TABLE, CONTACT_SHEET)):
                if is_annotation_file(file, format_name):
                    found.append(file)
                elif not (backend_of(file) or unread_kind(file) or file.name.lower().endswith(NO_ANNOTATIONS)):
                    unreadable[file] = f"is not {format_name or 'in any annotation format'}, going by its suffix"
        entries += (Entry.skipped(file, cause) for file, cause in unreadable.items())
    return list(dict.fromkeys(found))


def separate_masks(pictures: Sequence[InputImage], files: Sequence[Path]) -> tuple[list[InputImage], list[Path]]:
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
    """Each file that can be read. The others are entered as skipped."""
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


def with_embedded_images(
    folder: Path, project: Project | None, pictures: list[InputImage], sources: Sequence[Source]
) -> tuple[Project | None, list[InputImage]]:
    """The project and images after saving into it each image that exists only inside its annotation file."""
    embedding = [(source.path, record) for source in sources for record in source.records if record.embedded]
    pairer, added = Pairer(pictures if embedding else []), []
    for path, record in embedding:
        if record.embedded and not pairer.candidates(path)[0] and not pairer.named(record.image, path):
            pixels, project = record.embedded(), create_project(folder) if project is None else project
            stored = Path(project.store_image(pixels, image_stem(path), rgb=pixels.ndim == 3).absolute)
            added.append(InputImage(stored, image_stem(path), read_info(stored)))
    return project, pictures + added


def _named(pictures: Sequence[InputImage]) -> list[InputImage]:
    names = image_names([picture.path for picture in pictures])
    return [InputImage(picture.path, name, picture.info) for picture, name in zip(pictures, names, strict=True)]
